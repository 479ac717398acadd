// The size of a resized tensor, and the cells of the input that each of its cells reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/property.hpp>
#include <vector>

#include "../common/buffer.hpp"

namespace opdock::ops {

enum ResizeInput : std::uint8_t { scales_input = 1, sizes_input, region_input };

/// One axis of a resize. The scale is kept as a fraction so that ties are exact.
struct ResizedAxis {
  std::int64_t input = 0;
  std::int64_t output = 0;
  double numerator = 1;
  double denominator = 1;
  /// Whether the numerator is a float32, and so only near to what its author meant.
  bool is_rounded = false;
  double region_start = 0;
  double region_end = 1;

  double scale() const { return numerator / denominator; }
};

/// The axes that `scales`, `sizes` and `region` describe.
Shape listed_resize_axes(const PropertyReader& properties, std::size_t rank);

/// One entry for each axis of the input, whose sizes may be unknown.
std::vector<ResizedAxis> axes_from_scales(Dims input, Dims listed, TensorView scales);
std::vector<ResizedAxis> axes_from_sizes(Dims input, Dims listed, Dims sizes,
                                         std::string_view aspect_ratio);

/// Output cell i is the sum, over t < width, of weights[i * width + t] times the input cell
/// cells[i * width + t].
struct AxisTaps {
  std::int64_t width = 1;
  Buffer<std::int64_t> cells;
  Buffer<double> weights;
  /// The output cells that lie outside the input, and take the extrapolation value.
  Buffer<std::int64_t> outside;
  bool is_identity = false;
};

/// One entry for each axis of the input. A list that is not given is absent or empty.
std::vector<AxisTaps> resize_taps(const PropertyReader& properties, Dims input, TensorView scales,
                                  TensorView sizes, TensorView region);

}  // namespace opdock::ops
