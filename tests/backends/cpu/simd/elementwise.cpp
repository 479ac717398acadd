// Elementwise functions, reductions and searches, in each type.
#include <numbers>

#include "check.hpp"

namespace opdock::cpu::test {
namespace {

double plain_unary(Unary function, double x, double parameter) {
  constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  switch (function) {
    case Unary::abs:
      return std::abs(x);
    case Unary::neg:
      return -x;
    case Unary::sqrt:
      return std::sqrt(x);
    case Unary::reciprocal:
      return 1 / x;
    case Unary::floor:
      return std::floor(x);
    case Unary::ceil:
      return std::ceil(x);
    case Unary::relu:
      return x < parameter ? parameter : x;
    case Unary::leakyrelu:
      return x < 0 ? x * parameter : x;
    case Unary::exp:
      return std::exp(x);
    case Unary::log:
      return std::log(x);
    case Unary::sin:
      return std::sin(x);
    case Unary::cos:
      return std::cos(x);
    case Unary::tanh:
      return std::tanh(x);
    case Unary::sigmoid:
      return 1 / (1 + std::exp(-x));
    case Unary::silu:
      return x / (1 + std::exp(-x));
    case Unary::hardswish:
      return x * std::clamp((x / 6) + 0.5, 0.0, 1.0);
    case Unary::erf:
      return std::erf(x);
    case Unary::gelu:
      return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case Unary::gelu_tanh:
      return x / 2 * (1 + std::tanh(slope * (x + (0.044715 * x * x * x))));
  }
  return 0;
}

template <class T>
T plain_binary(Binary function, T x, T y) {
  switch (function) {
    case Binary::add:
      return x + y;
    case Binary::sub:
      return x - y;
    case Binary::mul:
      return x * y;
    case Binary::div:
      return x / y;
    case Binary::maximum:
      return std::isnan(y) ? y : std::max(x, y);
    case Binary::minimum:
      return std::isnan(y) ? y : std::min(x, y);
  }
  return 0;
}

/// Of `count` elements that are `stride` apart.
template <class T>
Total<T> plain_reduction(std::size_t kind, Total<T> start, const T* x, Index count, Index stride) {
  constexpr std::array steps{Binary::add, Binary::maximum, Binary::minimum};
  for (Index index = 0; index < count; ++index) {
    start = plain_binary<Total<T>>(steps.at(kind), start, x[index * stride]);
  }
  return start;
}

/// Noise of each length, then a sweep, and then extremes.
template <class T>
std::vector<Array<T>> operands(const Kernels& kernels) {
  using Limits = std::numeric_limits<T>;
  std::vector<Array<T>> arrays;
  for (const Index length : lengths(kernels)) {
    arrays.push_back(noise<T>(length));
  }
  if constexpr (std::is_integral_v<T>) {
    arrays.push_back({0, -1, Limits::max(), Limits::min(), 1});
  } else {
    Array<T>& sweep = arrays.emplace_back(481);
    std::ranges::generate(sweep, [step = -240]() mutable { return static_cast<T>(step++) / 8; });
    arrays.push_back({0, Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), 88, -88, 104,
                      -104, 1000, -1000, 1e10, -1e10, Limits::min(), Limits::denorm_min(), 0.5});
  }
  return arrays;
}

template <class T>
void expect_unary(const Kernels& kernels) {
  constexpr T parameter = 0.25;
  for (const Array<T>& x : operands<T>(kernels)) {
    for (std::size_t function = 0; function < unary_count; ++function) {
      if (const auto& kernel = kernels.of<T>().unary[function]) {
        Array<T> y = x;
        entry(kernel)(y.data(), y.data(), std::ssize(y), parameter);
        expect_each(
            y, [&](Index i) { return plain_unary(static_cast<Unary>(function), x[i], parameter); });
      }
    }
  }
}

template <class T>
void expect_binary(const Kernels& kernels, ScalarOperand scalar_operand) {
  const Index x_step = scalar_operand == ScalarOperand::first ? 0 : 1;
  const Index y_step = scalar_operand == ScalarOperand::second ? 0 : 1;
  for (const Array<T>& values : operands<T>(kernels)) {
    const Array<T> x = x_step == 0 ? noise<T>(1) : values;
    const Array<T> y = y_step == 0 ? noise<T>(1) : Array<T>(values.rbegin(), values.rend());
    Array<T> z = values;
    for (std::size_t function = 0; function < binary_count; ++function) {
      if (const auto& kernel = kernels.of<T>().binary[function][static_cast<int>(scalar_operand)]) {
        entry(kernel)(x.data(), y.data(), z.data(), std::ssize(z));
        expect_each(z, [&](Index i) {
          return plain_binary(static_cast<Binary>(function), x[i * x_step], y[i * y_step]);
        });
      }
    }
  }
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
  for (const ScalarOperand scalar_operand :
       {ScalarOperand::neither, ScalarOperand::first, ScalarOperand::second}) {
    expect_binary<T>(kernels, scalar_operand);
  }
  expect_reductions<T>(kernels, 3, 1100);
  for (const Index width : lengths(kernels)) {
    expect_reductions<T>(kernels, 19, width);
  }
  if constexpr (std::is_floating_point_v<T>) {
    expect_unary<T>(kernels);
    for (const Index width : lengths(kernels)) {
      expect_searches<T>(kernels, width);
    }
  }
}

SIMD_CHECK(float32) { expect_element_kernels<float>(kernels); }
SIMD_CHECK(float64) { expect_element_kernels<double>(kernels); }
SIMD_CHECK(int32) { expect_element_kernels<std::int32_t>(kernels); }
SIMD_CHECK(int64) { expect_element_kernels<std::int64_t>(kernels); }

SIMD_CHECK(activations) {
  for (const Index columns : lengths(kernels)) {
    const Index stride = columns + 1;
    const Array<float> x = noise((3 * stride) - 1);
    for (std::size_t function = 0; function < unary_count; ++function) {
      if (const auto& kernel = kernels.activations[function]) {
        Array<float> y = x;
        entry(kernel)(y.data(), offsets(3, stride).data(), 3, columns);
        expect_each(y, [&](Index i) {
          return i % stride < columns ? plain_unary(static_cast<Unary>(function), x[i], 0) : x[i];
        });
      }
    }
  }
}

}  // namespace
}  // namespace opdock::cpu::test
