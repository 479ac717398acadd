// Softmax and layer normalisation.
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
      entry(kernels.layer_norm)(y.data(), nullptr, nullptr, epsilon, length, y.data());
      expect_each(y, plain);
      entry(kernels.layer_norm)(x.data(), scale.data(), bias.data(), epsilon, length, y.data());
      expect_each(y, [&](Index i) { return (plain(i) * scale[i]) + bias[i]; });
    }
  }
}

}  // namespace
}  // namespace opdock::cpu::test
