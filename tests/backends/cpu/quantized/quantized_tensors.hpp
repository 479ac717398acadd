// Quantised tensors for tests.
#pragma once

#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {

/// Integers from `lowest` to `highest`. Half of them are one of those two.
inline Tensor integer_noise(DType dtype, const Shape& shape, float lowest, float highest) {
  const auto seed = static_cast<std::uint32_t>(element_count(shape) + highest);
  const float margin = (highest - lowest) / 2;
  const Tensor numbers = noise(shape, seed, lowest - margin, highest + margin);
  for (float& number : numbers.values<float>()) {
    number = std::clamp(std::round(number), lowest, highest);
  }
  return numbers.cast(dtype);
}

/// From the whole range of int8 or uint8.
inline Tensor int8_noise(DType dtype, const Shape& shape) {
  const float lowest = dtype == DType::int8 ? -128 : 0;
  return integer_noise(dtype, shape, lowest, lowest + 255);
}

inline Tensor quantized_scalar(DType dtype, int value) { return Tensor::of(value).cast(dtype); }

/// Powers of two, so that float arithmetic on the integers is exact and no tie can fall two ways.
inline Tensor exact_scales(std::int64_t count, float largest) {
  std::vector<float> scales(count);
  for (std::int64_t index = 0; index < count; ++index) {
    scales[index] = largest / static_cast<float>(1 << (index % 3));
  }
  return Tensor::of(scales);
}

inline Value as_float(Value value) { return value.apply("cast", {{"to", DType::float32}}); }

}  // namespace opdock::test
