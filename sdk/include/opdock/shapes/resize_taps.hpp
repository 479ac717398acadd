// Resize as a separable filter: for each axis, the input pixels that each output pixel reads (its
// taps) and their weights. The tables cover every coordinate mode, rounding and antialiasing.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/interpolation.hpp>
#include <opdock/shapes/resize.hpp>
#include <span>
#include <string_view>
#include <vector>

namespace opdock {

/// Output pixel i is the sum, over t < width, of weights[i * width + t] times the input pixel
/// indices[i * width + t]. Nearest-neighbour resizing has a width of 1 and no weights.
struct AxisTaps {
  std::int64_t width = 1;
  Buffer<std::int64_t> indices;
  Buffer<double> weights;
  /// The output pixels that lie outside the input, and take the extrapolation value.
  Buffer<std::int64_t> outside;
  /// Whether the axis is unchanged, in which case the tables are empty.
  bool is_identity = false;
};

namespace detail {

/// position / scale, snapped to a multiple of 0.5 if only the scale's rounding keeps it from one.
inline double unscaled(const ResizedAxis& axis, double position) {
  const double quotient = position * axis.denominator / axis.numerator;
  const double tie = std::round(2 * quotient) / 2;
  const double tolerance = std::min(quotient * 0x1p-24, 0x1p-10);
  return axis.is_rounded && std::abs(quotient - tie) <= tolerance ? tie : quotient;
}

/// Where the centre of an output pixel lies among the pixels of the input.
inline double source_position(const ResizedAxis& axis, std::string_view coordinates, double pixel) {
  const auto input = static_cast<double>(axis.input);
  if (coordinates == "asymmetric") {
    return unscaled(axis, pixel);
  }
  if (coordinates == "align_corners") {
    return axis.output > 1 ? pixel * (input - 1) / static_cast<double>(axis.output - 1) : 0;
  }
  if (coordinates == "tf_crop_and_resize") {
    const double share = axis.output > 1 ? pixel / static_cast<double>(axis.output - 1) : 0.5;
    return std::lerp(axis.region_start, axis.region_end, share) * (input - 1);
  }
  const double centre = unscaled(axis, pixel + 0.5);
  if (coordinates == "tf_half_pixel_for_nn") {
    return centre;
  }
  if (coordinates == "half_pixel_symmetric") {
    const double exact_output = input * axis.numerator / axis.denominator;
    return centre - 0.5 + (input / 2 * (1 - (static_cast<double>(axis.output) / exact_output)));
  }
  return coordinates == "pytorch_half_pixel" && axis.output == 1 ? 0 : centre - 0.5;
}

inline double nearest_pixel(const ResizedAxis& axis, std::string_view rounding, double position) {
  if (rounding == "round_prefer_floor") {
    return std::ceil(position - 0.5);
  }
  if (rounding == "round_prefer_ceil") {
    return std::floor(position + 0.5);
  }
  const bool rounds_up =
      rounding == "ceil" || (rounding == "ceil_if_shrinking" && axis.scale() < 1);
  return rounds_up ? std::ceil(position) : std::floor(position);
}

/// The interpolation kernel of one axis. Antialiasing widens it when the axis shrinks.
class AxisFilter {
 public:
  AxisFilter(const ResizedAxis& axis, const PropertyReader& properties)
      : filter_{interpolation_of(properties) == Interpolation::cubic,
                properties.property<double>("cubic_coefficient")},
        narrowing_(properties.property<bool>("antialias") ? std::min(axis.scale(), 1.0) : 1),
        reach_(whole_size(std::ceil(static_cast<double>(filter_.radius()) / narrowing_))),
        last_pixel_(axis.input - 1),
        excludes_outside_(properties.property<bool>("exclude_outside")) {}

  std::int64_t width() const { return 2 * reach_; }

  void append(double position, AxisTaps& taps) const {
    const auto before = static_cast<std::int64_t>(std::floor(position));
    for (std::int64_t pixel = before - reach_ + 1; pixel <= before + reach_; ++pixel) {
      const std::int64_t inside = std::clamp<std::int64_t>(pixel, 0, last_pixel_);
      const double weight = filter_((static_cast<double>(pixel) - position) * narrowing_);
      taps.indices.push_back(inside);
      taps.weights.push_back(excludes_outside_ && inside != pixel ? 0 : weight);
    }
    const std::span<double> weights = std::span(taps.weights).last(width());
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) {
      weight = total != 0 ? weight / total : 0;
    }
    // 0 * NaN is NaN, so a tap of weight 0 must not read its own pixel. It reads the pixel of the
    // heaviest tap instead, and the two split that weight.
    const std::span<std::int64_t> pixels = std::span(taps.indices).last(width());
    const auto heaviest = std::ranges::max_element(weights) - weights.begin();
    for (std::size_t tap = 0; tap < weights.size(); ++tap) {
      if (weights[tap] == 0) {
        pixels[tap] = pixels[heaviest];
        weights[tap] = weights[heaviest] /= 2;
      }
    }
  }

 private:
  InterpolationKernel filter_;
  double narrowing_;
  std::int64_t reach_;
  std::int64_t last_pixel_;
  bool excludes_outside_;
};

inline AxisTaps taps_along(const ResizedAxis& axis, const PropertyReader& properties) {
  const auto coordinates = properties.property<std::string_view>("coordinates");
  const auto rounding = properties.property<std::string_view>("rounding");
  const auto last = static_cast<double>(axis.input - 1);
  AxisTaps taps;
  taps.is_identity = axis.scale() == 1 && axis.region_start == 0 && axis.region_end == 1;
  if (taps.is_identity) {
    return taps;
  }
  const AxisFilter filter(axis, properties);
  const bool picks = interpolation_of(properties) == Interpolation::nearest;
  taps.width = picks ? 1 : filter.width();
  check_room(multiply_dims(axis.output, taps.width), sizeof(std::int64_t), "resizing an axis");
  taps.indices.reserve(multiply_dims(axis.output, taps.width));
  taps.weights.reserve(picks ? 0 : axis.output * taps.width);
  StopCheck stop;
  for (std::int64_t pixel = 0; pixel < axis.output; ++pixel) {
    stop.after(taps.width);
    double position = source_position(axis, coordinates, static_cast<double>(pixel));
    if (coordinates == "tf_crop_and_resize" && !(position >= 0 && position <= last)) {
      taps.outside.push_back(pixel);
      position = 0;
    }
    if (picks) {
      const double nearest = std::clamp(nearest_pixel(axis, rounding, position), 0.0, last);
      taps.indices.push_back(static_cast<std::int64_t>(nearest));
    } else {
      filter.append(position, taps);
    }
  }
  return taps;
}

inline void read_region(const std::vector<double>& region, Dims listed,
                        std::vector<ResizedAxis>& axes) {
  require(region.size() == 2 * listed.size(), "the region must have ", 2 * listed.size(),
          " entries, but has ", region.size());
  for (std::size_t index = 0; index < listed.size(); ++index) {
    axes[listed[index]].region_start = region[index];
    axes[listed[index]].region_end = region[listed.size() + index];
  }
}

}  // namespace detail

/// The taps of each axis of the input, from the properties and inputs of a resize node. An input
/// that is not given is absent or empty.
inline std::vector<AxisTaps> resize_taps(const PropertyReader& properties, Dims input,
                                         TensorView scales, TensorView sizes, TensorView region) {
  const auto is_given = [](TensorView list) { return list && list.size() > 0; };
  const Shape listed = listed_resize_axes(properties, input.size());
  std::vector<ResizedAxis> axes =
      is_given(sizes) ? axes_from_sizes(input, listed, sizes.to_vector<std::int64_t>(),
                                        properties.property<std::string_view>("aspect_ratio"))
                      : axes_from_scales(input, listed, scales);
  // Scales that change no size leave the image as it is, as in PyTorch and ONNX Runtime. With
  // antialiasing, that holds for each axis by itself.
  if (properties.property<bool>("antialias") ||
      std::ranges::equal(axes, input, {}, &ResizedAxis::output)) {
    for (ResizedAxis& axis : axes) {
      if (axis.output == axis.input) {
        axis = {.input = axis.input, .output = axis.output};
      }
    }
  }
  if (is_given(region) &&
      properties.property<std::string_view>("coordinates") == "tf_crop_and_resize") {
    detail::read_region(region.to_vector<double>(), listed, axes);
  }
  std::vector<AxisTaps> taps;
  taps.reserve(axes.size());
  for (const ResizedAxis& axis : axes) {
    taps.push_back(detail::taps_along(axis, properties));
  }
  return taps;
}

}  // namespace opdock
