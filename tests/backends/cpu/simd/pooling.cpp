// Max and average pooling.
#include "check.hpp"

namespace opdock::cpu::test {
namespace {

/// Two lines of windows of 2 slices and 3 columns, which are 2 apart. One line has 1 row and the
/// other 2. Each row has one pixel of padding at both ends.
void check_band(const Kernels& kernels, Index channels, Index pixels, Index stride) {
  const Index width = ((pixels - 1) * stride) + 3;
  const Index row = width * channels;
  Array<float> input = noise(4 * row);
  input[row] = std::numeric_limits<float>::quiet_NaN();
  const std::array<WindowTaps, 2> rows{{{0, 1}, {0, 2}}};
  const Index pitch = ((width + 2) * channels) + (2 * kernels.lanes);
  Array<float> scratch = noise(2 * pitch);
  const Array<float> row_divisors{1, 2};
  Array<float> pixel_divisors(pixels, 3);
  pixel_divisors.back() = 5;
  Array<float> y = noise(2 * pixels * channels);
  const PoolBand band{input.data(),
                      2,
                      2 * row,
                      rows.data(),
                      row,
                      2,
                      channels,
                      row,
                      channels,
                      scratch.data(),
                      pitch,
                      channels,
                      pixels,
                      stride,
                      3,
                      2 * channels,
                      2,
                      row_divisors.data(),
                      pixel_divisors.data(),
                      y.data(),
                      pixels * channels};
  const auto window = [&](Index i) {
    std::vector<float> values;
    for (Index tap = 0; tap < 2 * (1 + (i / channels / pixels)) * 3; ++tap) {
      const Index column = (i / channels % pixels * stride) + (tap % 3 * 2) - 1;
      if (column >= 0 && column < width) {
        const Index line = (tap / 3 % 2 * 2) + (tap / 6);
        values.push_back(input[(line * row) + (column * channels) + (i % channels)]);
      }
    }
    return values;
  };
  entry(kernels.average_pool)(band);
  expect_each(y, [&](Index i) {
    const std::vector<float> values = window(i);
    return sum_over(std::ssize(values), [&](Index tap) { return values[tap]; }) / 2 /
           row_divisors[i / channels / pixels] / pixel_divisors[i / channels % pixels];
  });
  entry(kernels.max_pool)(band);
  expect_each(y, [&](Index i) {
    float best = -std::numeric_limits<float>::infinity();
    for (const float value : window(i)) {
      best = value > best || std::isnan(value) ? value : best;
    }
    return best;
  });
}

SIMD_CHECK(pooling) {
  for (const Index length : lengths(kernels)) {
    for (const Index stride : {1, 2, 3, 17}) {
      check_band(kernels, 1, length, stride);
      check_band(kernels, length, 3, stride);
    }
  }
}

}  // namespace
}  // namespace opdock::cpu::test
