// Softmax and the normalisation layers.
#include "check.hpp"

namespace opdock::cpu::test {
namespace {

SIMD_CHECK(softmax) {
  for (const Index length : lengths(kernels)) {
    const Array<float> x = noise(length);
    Array<float> mask = noise(length);
    mask.back() = length > 1 ? -std::numeric_limits<float>::infinity() : 0;
    for (const bool masks : {false, true}) {
      Array<float> y = x;
      entry(kernels.softmax)(y.data(), masks ? mask.data() : nullptr, 4, length, y.data());
      const auto weight = [&](Index i) { return std::exp((4.0 * x[i]) + (masks ? mask[i] : 0)); };
      const double total = sum_over(length, weight);
      expect_each(y, [&](Index i) { return weight(i) / total; });
    }
    Array<float> y = x;
    y.back() = std::numeric_limits<float>::quiet_NaN();
    entry(kernels.softmax)(y.data(), nullptr, 1, length, y.data());
    expect_each(y, [](Index) { return std::numeric_limits<float>::quiet_NaN(); });
  }
}

SIMD_CHECK(layer_norm) {
  constexpr float epsilon = 1e-3F;
  for (const Index length : lengths(kernels)) {
    const Array<float> scale = noise(length);
    const Array<float> bias = noise(length);
    for (const float shift : {0.0F, 1e4F}) {
      Array<float> x = noise(length);
      std::ranges::transform(x, x.begin(), [&](float value) { return value + shift; });
      const auto count = static_cast<double>(length);
      const double mean = sum_over(length, [&](Index i) { return x[i]; }) / count;
      const double squares = sum_over(length, [&](Index i) { return std::pow(x[i] - mean, 2); });
      const auto plain = [&](Index i) {
        return (x[i] - mean) / std::sqrt((squares / count) + epsilon);
      };
      Array<float> y = x;
      kernels.norms.layer_norm_rows({y.data(), y.data(), 1, length, nullptr, nullptr, epsilon});
      expect_each(y, plain);
      kernels.norms.layer_norm_rows(
          {x.data(), y.data(), 1, length, scale.data(), bias.data(), epsilon});
      expect_each(y, [&](Index i) { return (plain(i) * scale[i]) + bias[i]; });
    }
  }
}

/// Of `lines` lines of `length` elements that are `step` apart. The first line has a NaN.
template <class Softmax>
void check_softmax_lines(Index lines, Index length, Index step, const Softmax& softmax) {
  Array<float> x = noise(lines * length);
  x.front() = lines > 1 ? std::numeric_limits<float>::quiet_NaN() : 1;
  x.back() = length > 1 ? -std::numeric_limits<float>::infinity() : 1;
  const auto line_of = [&](Index i) { return step == 1 ? i / length : i % step; };
  std::vector<double> totals(lines);
  for (Index i = 0; i < std::ssize(x); ++i) {
    totals[line_of(i)] += std::exp(x[i]);
  }
  Array<float> y = x;
  softmax(false, y.data());
  std::ranges::transform(y, y.begin(), [&](float value) { return value * length; });
  expect_each(y, [&](Index i) { return std::exp(x[i]) / totals[line_of(i)] * length; });
  y = x;
  softmax(true, y.data());
  expect_each(y, [&](Index i) { return x[i] - std::log(totals[line_of(i)]); });
}

SIMD_CHECK(softmax_rows) {
  std::vector<Index> all = lengths(kernels);
  all.insert(all.end(), {2048, 2049, 2100});
  for (const Index length : all) {
    const Index rows = length < 2048 ? 19 : 3;
    check_softmax_lines(rows, length, 1, [&](bool logarithm, float* y) {
      entry(kernels.norms.softmax_rows)(y, rows, length, logarithm, y);
    });
  }
}

SIMD_CHECK(softmax_columns) {
  for (const Index width : {Index{2}, Index{3}, kernels.lanes, (2 * kernels.lanes) + 1}) {
    for (const Index rows : {1, 5, 67, 401}) {
      check_softmax_lines(width, rows, width, [&](bool logarithm, float* y) {
        entry(kernels.norms.softmax_columns)(y, rows, width, width, logarithm, y);
      });
    }
  }
}

SIMD_CHECK(norm_rows) {
  constexpr Index rows = 19;
  constexpr float epsilon = 1e-3F;
  for (const Index length : lengths(kernels)) {
    const Array<float> scale = noise(length);
    const Array<float> bias = noise(length);
    Array<float> x = noise(rows * length);
    std::transform(x.begin(), x.begin() + length, x.begin(), [](float v) { return v + 1e4F; });
    const auto mean_of = [&](Index i, const auto& term) {
      return sum_over(length, [&](Index j) { return term(x[(i / length * length) + j]); }) / length;
    };
    Array<float> y = x;
    entry(kernels.norms.layer_norm_rows)(
        {y.data(), y.data(), rows, length, scale.data(), bias.data(), epsilon});
    expect_each(y, [&](Index i) {
      const double mean = mean_of(i, [](double v) { return v; });
      const double variance = mean_of(i, [&](double v) { return (v - mean) * (v - mean); });
      return ((x[i] - mean) / std::sqrt(variance + epsilon) * scale[i % length]) + bias[i % length];
    });
    entry(kernels.norms.rms_norm_rows)(
        {x.data(), y.data(), rows, length, scale.data(), nullptr, epsilon});
    expect_each(y, [&](Index i) {
      return x[i] * scale[i % length] /
             std::sqrt(mean_of(i, [](double v) { return v * v; }) + epsilon);
    });
  }
}

SIMD_CHECK(deviations) {
  constexpr Index rows = 11;
  for (const Index length : lengths(kernels)) {
    const Array<float> x = noise(rows * length);
    const Array<float> origins = noise(length);
    const Deviations row = entry(kernels.norms.row_deviations)(x.data(), rows * length, 0.5F);
    expect_each(Array<double>{row.sum, row.squares}, [&](Index power) {
      return sum_over(rows * length, [&](Index i) { return std::pow(x[i] - 0.5, power + 1); });
    });
    std::array sums{Array<double>(length, 1), Array<double>(length, 1)};
    entry(kernels.norms.column_deviations)(x.data(), rows, length, origins.data(), sums[0].data(),
                                           sums[1].data());
    for (const int power : {1, 2}) {
      expect_each(sums[power - 1], [&](Index column) {
        return 1 + sum_over(rows, [&](Index i) {
                 return std::pow(double{x[(i * length) + column]} - origins[column], power);
               });
      });
    }
  }
}

SIMD_CHECK(affine) {
  constexpr Index rows = 3;
  for (const Index length : lengths(kernels)) {
    for (const bool by_row : {false, true}) {
      const Index count = by_row ? rows : length;
      const std::array maps{noise(count), noise(count), noise(count)};
      const Array<float> x = noise(rows * length);
      Array<float> y = x;
      entry(by_row ? kernels.norms.affine_by_row : kernels.norms.affine_by_column)(
          {y.data(), y.data(), rows, length, maps[0].data(), maps[1].data(), maps[2].data()});
      expect_each(y, [&](Index i) {
        const Index own = by_row ? i / length : i % length;
        return ((x[i] - maps[0][own]) * maps[1][own]) + maps[2][own];
      });
    }
  }
}

}  // namespace
}  // namespace opdock::cpu::test
