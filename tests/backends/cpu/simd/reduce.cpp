// Reductions and searches, in each type.
#include "check.hpp"

namespace opdock::cpu::test {
namespace {

template <class T>
T plain_step(Reduction kind, T x, T y) {
  if (kind == Reduction::sum) {
    return x + y;
  }
  if (std::isnan(y)) {
    return y;
  }
  return kind == Reduction::max ? std::max(x, y) : std::min(x, y);
}

/// Of `count` elements that are `stride` apart.
template <class T>
Total<T> plain_reduction(std::size_t kind, Total<T> start, const T* x, Index count, Index stride) {
  for (Index index = 0; index < count; ++index) {
    start = plain_step<Total<T>>(static_cast<Reduction>(kind), start, x[index * stride]);
  }
  return start;
}

/// Floats are multiples of a quarter, which add up exactly, and one of them is NaN.
template <class T>
void expect_reductions(const Kernels& kernels, Index rows, Index width) {
  Array<T> x = noise<T>(rows * width);
  if constexpr (std::is_floating_point_v<T>) {
    std::ranges::transform(x, x.begin(), [](T value) { return std::round(400 * value) / 4; });
    x[width + (width / 2)] = std::numeric_limits<T>::quiet_NaN();
  }
  for (std::size_t kind = 0; kind < reduction_count; ++kind) {
    const auto neutral = neutral_of<Total<T>>(static_cast<Reduction>(kind));
    Array<Total<T>> across(rows);
    entry(kernels.of<T>().rows[kind])(x.data(), rows, width, across.data());
    expect_each(across, [&](Index row) {
      return plain_reduction(kind, neutral, &x[row * width], width, 1);
    });

    Array<Total<T>> down(width, 3);
    entry(kernels.of<T>().columns[kind])(x.data(), rows, width, width, down.data());
    expect_each(down,
                [&](Index column) { return plain_reduction(kind, 3, &x[column], rows, width); });
  }
}

template <class T>
void expect_searches(const Kernels& kernels, Index width) {
  Array<T> x = noise<T>(4 * width);
  std::copy_n(&x[2 * width], width, &x[3 * width]);
  Array<T> values(width);
  Array<T> found(width);
  for (Index column = 0; column < width; ++column) {
    values[column] = x[(column % 3 * width) + column];
    found[column] = entry(kernels.of<T>().find)(x.data(), std::ssize(x), values[column]);
  }
  expect_each(found, [&](Index column) { return (column % 3 * width) + column; });
  entry(kernels.of<T>().find_in_columns)(x.data(), 4, width, width, values.data(), found.data());
  expect_each(found, [](Index column) { return column % 3; });
}

template <class T>
void expect_element_kernels(const Kernels& kernels) {
  expect_reductions<T>(kernels, 3, 1100);
  for (const Index width : lengths(kernels)) {
    expect_reductions<T>(kernels, 19, width);
  }
  if constexpr (std::is_floating_point_v<T>) {
    for (const Index width : lengths(kernels)) {
      expect_searches<T>(kernels, width);
    }
  }
}

SIMD_CHECK(float32) { expect_element_kernels<float>(kernels); }
SIMD_CHECK(float64) { expect_element_kernels<double>(kernels); }
SIMD_CHECK(int32) { expect_element_kernels<std::int32_t>(kernels); }
SIMD_CHECK(int64) { expect_element_kernels<std::int64_t>(kernels); }

}  // namespace
}  // namespace opdock::cpu::test
