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

inline Value dequantized(TestGraph& s, Value x, DType dtype, double scale, int zero_point = 77) {
  return s.add("dequantize", {x, s.number(scale), s.constant(quantized_scalar(dtype, zero_point))});
}

inline Value dequantized(TestGraph& s, const Shape& shape, DType dtype = DType::uint8) {
  return dequantized(s, s.feed(int8_noise(dtype, shape)), dtype, 0.125);
}

inline Value quantized(TestGraph& s, Value x, double scale = 0.25, DType dtype = DType::int8,
                       int zero_point = 3) {
  return s.add("quantize", {x, s.number(scale), s.constant(quantized_scalar(dtype, zero_point))});
}

/// A QLinearConv with SAME padding, whose result has the input's dtype.
inline Value quantized_layer(TestGraph& s, Value x, DType dtype, const Shape& weights,
                             Properties properties = {}, double result_scale = 0.05) {
  const Value zero = s.constant(quantized_scalar(dtype, 9));
  properties.push_back({"padding", "same_upper"});
  return s.add("quantized_convolution",
               {x, s.number(0.02), zero, s.constant(int8_noise(DType::int8, weights)),
                s.weight({weights[0]}, 0.001, 0.002), s.constant(quantized_scalar(DType::int8, 0)),
                s.number(result_scale), zero,
                s.constant(integer_noise(DType::int32, {weights[0]}, -999, 999))},
               properties);
}

inline Value as_float(Value value) { return value.apply("cast", {{"to", DType::float32}}); }

}  // namespace opdock::test
