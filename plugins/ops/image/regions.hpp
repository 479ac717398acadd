// The inference and the loop over regions that roi_align and roi_max_pool share.
#pragma once

#include <cmath>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernel.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/shapes/interpolation.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {

inline void infer_pooled_regions(const Inference& node, std::int64_t columns, Dims bins) {
  const DType dtype = require_dtype(node.dtype(0), is_float);
  require_dtype(node.dtype(1), is_float);
  require(bins.size() == 2, "expected a height and a width, but got ", list_text(bins));
  const auto set_outputs = [&](std::int64_t count, std::int64_t channels) {
    node.set_output(0, dtype, {count, channels, bins[0], bins[1]});
    node.set_output(1, DType::int64, {count, channels, bins[0], bins[1]});
  };
  set_outputs(unknown_dim, unknown_dim);
  const Shape x = node.shape(0);
  const Shape regions = node.shape(1);
  require(x.size() == 4 && x[2] != 0 && x[3] != 0,
          "expected images [batch, channels, height, width], but got ", x);
  require(regions.size() == 2 && may_equal(regions[1], columns), "expected regions [count, ",
          columns, "], but got ", regions);
  set_outputs(regions[0], x[1]);
}

/// The corners of the regions, in pixels. They are scaled in the precision that they came in.
inline Buffer<double> scaled_corners(const Call& call) {
  const auto scale = call.property<double>("spatial_scale");
  const bool is_double = call.input(1).dtype() == DType::float64;
  Buffer<double> corners = buffer_of<double>(call.input(1));
  for (double& corner : corners) {
    corner = is_double ? corner * scale : static_cast<float>(corner * scale);
    require(std::abs(corner) < 0x1p52, "a region has the coordinate ", corner);
  }
  return corners;
}

/// Calls pool(region, channels of its image, its output) for each region.
template <class Pool>
void pool_regions(const Call& call, const Buffer<double>& images, const Pool& pool) {
  const Dims input = call.input(0).dims();
  const std::int64_t image_size = element_count(input.subspan(1));
  const std::int64_t pooled_size = element_count(call.output(0).dims().subspan(1));
  for (const double image : images) {
    require(image >= 0 && image < static_cast<double>(input[0]), "a region names image ", image,
            ", but the batch has ", input[0]);
  }
  if (pooled_size == 0) {
    return;
  }
  compute_in_floats(call, [&](const auto* x, auto* y) {
    const auto pool_range = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t region = begin; region < end; ++region) {
        check_stop();
        const auto image = static_cast<std::int64_t>(images[region]);
        pool(region, x + (image * image_size), y + (region * pooled_size));
      }
    };
    call.threads().parallel_for(std::ssize(images), grain_for(16 * pooled_size), pool_range);
  });
}

}  // namespace opdock::ops
