// Nearest, linear and cubic interpolation, as resize and grid_sample use them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opdock/kernel.hpp>
#include <string_view>

namespace opdock {

enum class Interpolation : std::uint8_t { nearest, linear, cubic };

/// Reads the property `mode`, which is "nearest", "linear" or "cubic".
inline Interpolation interpolation_of(const PropertyReader& properties) {
  const auto mode = properties.property<std::string_view>("mode");
  if (mode == "nearest") {
    return Interpolation::nearest;
  }
  return mode == "linear" ? Interpolation::linear : Interpolation::cubic;
}

/// The linear or cubic interpolation kernel: the weight of a pixel at a given distance.
struct InterpolationKernel {
  bool is_cubic = false;
  double coefficient = -0.75;  ///< the slope of the cubic at a distance of 1

  /// The distance from which the weight is 0.
  std::int64_t radius() const { return is_cubic ? 2 : 1; }

  double operator()(double distance) const {
    const double d = std::abs(distance);
    if (d >= static_cast<double>(radius())) {
      return 0;
    }
    if (!is_cubic) {
      return 1 - d;
    }
    return d <= 1 ? ((((coefficient + 2) * d) - (coefficient + 3)) * d * d) + 1
                  : coefficient * (d - 1) * (d - 2) * (d - 2);
  }
};

/// Calls body(const T* x, T* y) on input 0 and output 0, which have one dtype. T is float or
/// double; other dtypes go through converted copies, and integers are rounded.
template <class Body>
void compute_in_floats(const Call& call, const Body& body) {
  const TensorView input = call.input(0);
  const TensorView output = call.output(0);
  const DType dtype = input.dtype();
  const DType wide =
      dtype == DType::float32 || bit_width(dtype) <= 16 ? DType::float32 : DType::float64;
  const Tensor x = dtype == wide ? Tensor() : input.cast(wide);
  const Tensor y = dtype == wide ? Tensor() : Tensor(wide, output.shape());
  dispatch<Floats>(wide, [&]<class T>() {
    const T* source = x ? x.data<T>() : input.data<T>();
    body(source, y ? y.data<T>() : output.data<T>());
    if (!is_float(dtype)) {
      std::ranges::for_each(y.values<T>(), [](T& value) { value = std::nearbyint(value); });
    }
  });
  if (y) {
    convert(y.bytes(), wide, output.bytes(), dtype, static_cast<std::size_t>(output.size()));
  }
}

}  // namespace opdock
