// RoI pooling: the maximum over whole pixels of regions of interest.
#include <algorithm>
#include <cmath>
#include <limits>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>

#include "regions.hpp"

namespace opdock::ops {
namespace {

struct PixelRange {
  std::int64_t begin;
  std::int64_t end;
};

/// The whole pixels of each bin along one axis. Both corners are part of the region.
Buffer<PixelRange> whole_bins(const Call& call, const double* corners, std::size_t axis) {
  const std::int64_t size = call.input(0).dims()[2 + axis];
  const std::int64_t count = call.output(0).dims()[2 + axis];
  const std::int64_t start = std::llround(corners[1 - axis]);
  const std::int64_t length =
      std::max<std::int64_t>(std::llround(corners[3 - axis]) - start + 1, 1);
  const auto inside = [&](std::int64_t pixel) {
    return std::clamp<std::int64_t>(start + pixel, 0, size);
  };
  Buffer<PixelRange> bins(count);
  for (std::int64_t bin = 0; bin < count; ++bin) {
    bins[bin] = {inside(multiply_dims(bin, length) / count),
                 inside(divide_rounding_up(multiply_dims(bin + 1, length), count))};
  }
  return bins;
}

/// The position of the first maximum, or -1 for an empty box.
template <class T>
std::int64_t box_maximum(const T* image, std::int64_t width, PixelRange rows, PixelRange columns) {
  std::int64_t best = -1;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    for (std::int64_t pixel = (row * width) + columns.begin; pixel < (row * width) + columns.end;
         ++pixel) {
      if (best < 0 || (!std::isnan(image[best]) && !(image[pixel] <= image[best]))) {
        best = pixel;
      }
    }
  }
  return best;
}

/// The maximum alone needs no branch. It is 0 for an empty box.
template <class T>
T largest_in_box(const T* image, std::int64_t width, PixelRange rows, PixelRange columns) {
  T best = -std::numeric_limits<T>::infinity();
  bool has_nan = false;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    for (std::int64_t column = columns.begin; column < columns.end; ++column) {
      const T value = image[(row * width) + column];
      best = value > best ? value : best;
      has_nan |= std::isnan(value);
    }
  }
  const bool is_empty = rows.begin >= rows.end || columns.begin >= columns.end;
  return has_nan ? std::numeric_limits<T>::quiet_NaN() : (is_empty ? 0 : best);
}

void run_roi_max_pool(const Call& call) {
  const Dims input = call.input(0).dims();
  const Buffer<double> corners = scaled_corners(call);
  const RealElements regions(call.input(1));
  Buffer<double> images(corners.size() / 5);
  for (std::size_t region = 0; region < images.size(); ++region) {
    images[region] = regions[5 * region];
  }
  pool_regions(call, images, [&](std::int64_t region, const auto* x, auto* y) {
    const Buffer<PixelRange> rows = whole_bins(call, &corners[(5 * region) + 1], 0);
    const Buffer<PixelRange> columns = whole_bins(call, &corners[(5 * region) + 1], 1);
    const std::int64_t pixels = input[2] * input[3];
    const std::int64_t first = static_cast<std::int64_t>(images[region]) * input[1] * pixels;
    std::int64_t* position = call.output_count() > 1
                                 ? call.output(1).data<std::int64_t>() +
                                       (region * input[1] * std::ssize(rows) * std::ssize(columns))
                                 : nullptr;
    StopCheck stop;
    for (std::int64_t plane = 0; plane < input[1] * pixels; plane += pixels) {
      for (const PixelRange row : rows) {
        stop.after(((row.end - row.begin) * input[3]) + std::ssize(columns));
        for (const PixelRange column : columns) {
          *y++ = largest_in_box(x + plane, input[3], row, column);
          if (position != nullptr) {
            const std::int64_t best = box_maximum(x + plane, input[3], row, column);
            *position++ = best < 0 ? -1 : first + plane + best;
          }
        }
      }
    }
  });
}

/// The bins are whole pixels, which a small move of a region does not change.
Values roi_max_pool_gradient(const Backward& node) {
  const Shape shape = node.input(0).known_shape();
  const Values pooled = node.graph().add("roi_max_pool", node.inputs(), node.properties(), 2);
  return {scatter_add_flat(node.grad(0), pooled[1], shape), {}};
}

}  // namespace

OPDOCK_REGISTER(roi_max_pool, registry) {
  registry
      .op("roi_max_pool",
          "The maxima of the bins of regions (image, x1, y1, x2, y2), and on request their flat "
          "positions in x")
      .inputs({"x", "regions"})
      .outputs(1, 2)
      .required_property("bins", PropertyKind::integers)
      .at_least(1)
      .property("spatial_scale", 1.0)
      .infer(
          [](const Inference& node) { infer_pooled_regions(node, 5, node.property<Dims>("bins")); })
      .kernel(run_roi_max_pool)
      .gradient(roi_max_pool_gradient);
}

}  // namespace opdock::ops
