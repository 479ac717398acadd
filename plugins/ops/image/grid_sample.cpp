// Sampling an image at a grid of positions, and the grid of an affine map.
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>

#include "sampler_graph.hpp"

namespace opdock::ops {
namespace {

void infer_grid_sample(const Inference& node) {
  const DType dtype = require_dtype(node.dtype(0), [](DType given) {
    return is_float(given) || (is_convertible(given) && bit_width(given) <= 32);
  });
  require_dtype(node.dtype(1), is_float);
  node.set_output(0, dtype);
  const Shape x = node.shape(0);
  node.set_output(0, dtype, Shape::filled(x.size(), unknown_dim));
  const Shape grid = node.shape(1);
  require(x.size() >= 3 && grid.size() == x.size() && may_equal(grid[0], x[0]) &&
              may_equal(grid.back(), std::ssize(x) - 2),
          "a grid of shape ", grid, " does not fit an input of shape ", x);
  Shape shape{better_known(x[0], grid[0]), x[1]};
  shape.append(grid.slice(1, grid.size() - 1));
  node.set_output(0, dtype, shape);
}

Outside outside_of(const PropertyReader& properties) {
  const auto padding = properties.property<std::string_view>("padding");
  if (padding == "reflection") {
    return properties.property<bool>("align_corners") ? Outside::mirror_at_centre
                                                      : Outside::mirror_at_edge;
  }
  return padding == "border" ? Outside::border : Outside::zeros;
}

/// From [-1, 1] to pixels. It computes in the grid's precision, in which its ties are exact.
template <class T>
double pixel_position(T coordinate, std::int64_t size, bool aligns_corners) {
  const auto length = static_cast<T>(size);
  return aligns_corners ? (coordinate + 1) / 2 * (length - 1)
                        : (((coordinate + 1) * length) - 1) / 2;
}

void run_grid_sample(const Call& call) {
  const Dims sizes = call.input(0).dims().subspan(2);
  const RealElements grid(call.input(1));
  const bool is_double = call.input(1).dtype() == DType::float64;
  const bool aligns_corners = call.property<bool>("align_corners");
  const Sampler sampler{interpolation_of(call), outside_of(call)};
  const std::int64_t points = element_count(call.output(0).dims().subspan(2));
  const auto describe = [&](Stencil& stencil, std::int64_t image, std::int64_t point) {
    const std::size_t end = ((image * points) + point + 1) * sizes.size();
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      const double coordinate = grid[end - 1 - axis];
      sampler.append(
          is_double ? pixel_position(coordinate, sizes[axis], aligns_corners)
                    : pixel_position(static_cast<float>(coordinate), sizes[axis], aligns_corners),
          sizes[axis], stencil.along(axis));
    }
    stencil.add_point();
  };
  sample_images(call, call.input(0).dim(0), describe);
}

Value decompose_grid_sample(const Decomposition& node) {
  const Value x = node.input(0);
  const Shape shape = x.known_shape();
  const std::size_t rank = shape.size() - 2;
  require(is_float(x.dtype()), ErrorCode::unsupported, "the samples of an image of ", x.dtype(),
          " have no gradient");
  const Value grid = widened(node.input(1));
  Values positions;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Value shifted = gather_at(grid, -1, static_cast<std::int64_t>(rank - 1 - axis)) + 1;
    const auto size = static_cast<double>(shape[axis + 2]);
    positions.push_back(node.property<bool>("align_corners") ? shifted / 2 * (size - 1)
                                                             : ((shifted * size) - 1) / 2);
  }
  const SamplerGraph sampler({interpolation_of(node), outside_of(node)},
                             with_axis_moved(widened(x), 1, rank + 1), rank + 1);
  const Value samples =
      sampler.samples(constant_iota(node.graph(), shape[0], rank, DType::int64), positions);
  return cast_to(with_axis_moved(samples, rank + 1, 1), x.dtype());
}

/// The centres of so many pixels that span [-1, 1].
Value pixel_centres(Value count, DType dtype, bool aligns_corners) {
  const Graph graph = count.graph();
  const Value pixels = cast_to(positions_below(count), dtype);
  const Value length = cast_to(count, dtype);
  const Value span = aligns_corners ? graph.add("maximum", {length - 1, length.like(1)}) : length;
  return ((pixels * 2) - (length - 1)) / span;
}

Value decompose_affine_grid(const Decomposition& node) {
  const DType dtype = require_dtype(node.input(0).dtype(), is_float);
  const Value size = checked_non_negative(node.input(1), "a size");
  const std::int64_t rank = size.dim(0) - 2;
  require(rank == 2 || rank == 3, "the size must have 4 or 5 entries, but has ", rank + 2);
  const Value theta = cast_to(node.input(0), is_half(dtype) ? DType::float32 : dtype);
  const Shape shape = theta.shape();
  require(shape.size() == 3 && may_equal(shape[1], rank) && may_equal(shape[2], rank + 1),
          "theta of shape ", shape, " does not map ", rank, " axes");
  // The reshape fails unless the size's batch is theta's.
  const Value batch = with_trailing_axes(gather_at(size, 0, 0), 0, 1);
  const Value matrices =
      node.add("reshape", {theta, concat({batch, node.graph().integers({rank, rank + 1})})});
  const auto column = [&](std::int64_t index) {
    return unsqueeze(gather_at(matrices, 2, index), axis_range(1, rank + 1));
  };
  Value grid = column(rank);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const Value centres = pixel_centres(gather_at(size, 0, axis + 2), theta.dtype(),
                                        node.property<bool>("align_corners"));
    const Value along_axis = unsqueeze(centres, axis_range(1, rank - axis + 1));
    grid = grid + (along_axis * column(rank - 1 - axis));
  }
  return cast_to(grid, dtype);
}

Value decompose_bilinear_samples(const Decomposition& node) {
  const Value images = node.input(0);
  require(images.rank() == 4, "expected images of rank 4, but got shape ", images.shape());
  const Values positions{node.input(2), node.input(3)};
  const SamplerGraph sampler({.outside = Outside::border}, images, positions[0].rank());
  return sampler.samples(node.input(1), positions);
}

}  // namespace

OPDOCK_REGISTER(grid_sample, registry) {
  registry
      .op("grid_sample",
          "Reads x [batch, channels, size...] at positions in [-1, 1], each given last axis first")
      .inputs({"x", "grid"})
      .property("mode", "linear")
      .one_of({"nearest", "linear", "cubic"})
      .property("padding", "zeros")
      .one_of({"zeros", "border", "reflection"})
      .property("align_corners", false)
      .infer(infer_grid_sample)
      .kernel(run_grid_sample)
      .decompose(decompose_grid_sample);
  registry.op("affine_grid", "The grid with which grid_sample applies a batch of affine maps")
      .inputs({"theta", "size"})
      .property("align_corners", false)
      .decompose(decompose_affine_grid);
  registry
      .op("bilinear_samples",
          "Reads NHWC images at fractional rows and columns of one rank, clamped to the border")
      .inputs({"images", "image_indices", "rows", "columns"})
      .internal()
      .decompose(decompose_bilinear_samples);
}

}  // namespace opdock::ops
