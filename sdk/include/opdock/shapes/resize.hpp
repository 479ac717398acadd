// The shape rule of resize: each axis's output size and scale, from `scales` or from `sizes`.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opdock/property.hpp>
#include <opdock/shapes/sizes.hpp>
#include <opdock/tensor.hpp>
#include <string_view>
#include <vector>

namespace opdock {

/// The positions of resize's optional inputs.
enum ResizeInput : std::uint8_t { scales_input = 1, sizes_input, region_input };

/// One axis of a resize. The scale is kept as a fraction so that ties are exact.
struct ResizedAxis {
  std::int64_t input = 0;
  std::int64_t output = 0;
  double numerator = 1;
  double denominator = 1;
  /// Whether the scale was given as a float32, and so may be a rounded fraction such as 1/3.
  bool is_rounded = false;
  /// The crop of `tf_crop_and_resize`, as fractions of the input.
  double region_start = 0;
  double region_end = 1;

  double scale() const { return numerator / denominator; }
};

namespace detail {

inline std::vector<ResizedAxis> unchanged_axes(Dims input) {
  std::vector<ResizedAxis> axes;
  axes.reserve(input.size());
  for (const std::int64_t size : input) {
    axes.push_back({.input = size, .output = size});
  }
  return axes;
}

inline std::int64_t whole_size(double size) {
  require(size < 0x1p62, ErrorCode::limit, "the resized tensor is too large");
  return static_cast<std::int64_t>(size);
}

/// Exporters expect 10 * 0.7F to be 7, as it is in float32, which larger sizes do not fit.
inline std::int64_t scaled_size(std::int64_t size, double scale) {
  const double product = static_cast<double>(size) * scale;
  return whole_size(product < 0x1p20 ? static_cast<float>(product) : product);
}

/// Gives every listed axis the smallest or the largest of their scales.
inline void share_scale(std::vector<ResizedAxis>& axes, Dims listed, bool smallest) {
  const auto scale_of = [&](std::int64_t axis) { return axes[axis].scale(); };
  const ResizedAxis chosen = axes[smallest ? std::ranges::min(listed, {}, scale_of)
                                           : std::ranges::max(listed, {}, scale_of)];
  const bool is_decided = std::ranges::all_of(listed, [&](std::int64_t axis) {
    return is_known(axes[axis].input) && is_known(axes[axis].output);
  });
  for (const std::int64_t index : listed) {
    ResizedAxis& axis = axes[index];
    axis.numerator = chosen.numerator;
    axis.denominator = chosen.denominator;
    const double size = static_cast<double>(axis.input) * axis.numerator / axis.denominator;
    axis.output = is_decided ? whole_size(size + 0.5) : unknown_dim;
  }
}

}  // namespace detail

/// The axes that the inputs `scales`, `sizes` and `region` refer to: the property `axes`, made
/// non-negative, or else all.
inline Shape listed_resize_axes(const PropertyReader& properties, std::size_t rank) {
  Shape axes = properties.property_or<Shape>("axes", axis_range(0, rank));
  axis_mask(axes, rank);
  for (std::int64_t& axis : axes) {
    axis = static_cast<std::int64_t>(normalize_axis(axis, rank));
  }
  return axes;
}

/// One entry for each axis of the input, given a scale for each listed axis. The input's sizes may
/// be unknown.
inline std::vector<ResizedAxis> axes_from_scales(Dims input, Dims listed, TensorView scales) {
  const std::vector<double> values = scales.to_vector<double>();
  require(values.size() == listed.size(), "expected ", listed.size(), " scales, but got ",
          values.size());
  std::vector<ResizedAxis> axes = detail::unchanged_axes(input);
  for (std::size_t index = 0; index < listed.size(); ++index) {
    ResizedAxis& axis = axes[listed[index]];
    require(values[index] > 0 && std::isfinite(values[index]),
            "a scale must be positive and finite, but one is ", values[index]);
    if (values[index] != 1) {
      axis.numerator = values[index];
      axis.is_rounded = true;
      axis.output =
          is_known(axis.input) ? detail::scaled_size(axis.input, values[index]) : unknown_dim;
    }
  }
  return axes;
}

/// The same, given an output size for each listed axis and the property `aspect_ratio`.
inline std::vector<ResizedAxis> axes_from_sizes(Dims input, Dims listed, Dims sizes,
                                                std::string_view aspect_ratio) {
  require(sizes.size() == listed.size(), "expected ", listed.size(), " sizes, but got ",
          sizes.size());
  std::vector<ResizedAxis> axes = detail::unchanged_axes(input);
  for (std::size_t index = 0; index < listed.size(); ++index) {
    ResizedAxis& axis = axes[listed[index]];
    axis.output = sizes[index];
    require(axis.input != 0 || axis.output <= 0, "an empty axis cannot be resized to ",
            axis.output);
    if (axis.input > 0 && is_known(axis.output)) {
      axis.numerator = static_cast<double>(axis.output);
      axis.denominator = static_cast<double>(axis.input);
    }
  }
  if (aspect_ratio != "stretch" && !listed.empty()) {
    detail::share_scale(axes, listed, aspect_ratio == "not_larger");
  }
  return axes;
}

}  // namespace opdock
