// A resize is linear along each axis, so its gradient reads the same taps from the other side.
#include "resize_gradient.hpp"

#include <algorithm>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/resize_taps.hpp>
#include <vector>

#include "stencil.hpp"

namespace opdock::ops {
namespace {

/// For each pixel of the input, the pixels of the output that read it.
std::vector<std::vector<WeightedPixel>> readers_of(const AxisTaps& taps, std::int64_t input) {
  check_room(add_dims(input, std::ssize(taps.indices)), 2 * sizeof(WeightedPixel),
             "resizing an axis");
  std::vector<std::vector<WeightedPixel>> readers(input);
  for (std::int64_t tap = 0; tap < std::ssize(taps.indices); ++tap) {
    const std::int64_t pixel = tap / taps.width;
    const double weight = taps.weights.empty() ? 1 : taps.weights[tap];
    if (weight == 0 || std::ranges::binary_search(taps.outside, pixel)) {
      continue;
    }
    std::vector<WeightedPixel>& own = readers[taps.indices[tap]];
    if (own.empty() || own.back().pixel != pixel) {
      own.push_back({pixel, 0});
    }
    own.back().weight += weight;
  }
  return readers;
}

Value resized_back(Value gradient, std::int64_t axis, const AxisTaps& taps, std::int64_t input) {
  const std::vector<std::vector<WeightedPixel>> readers = readers_of(taps, input);
  std::int64_t width = 1;
  for (const std::vector<WeightedPixel>& own : readers) {
    width = std::max(width, std::ssize(own));
  }
  // The taps come first, so that their sum runs over whole rows.
  Shape shape{width, input};
  const Tensor pixels = Tensor::zeros(DType::int64, shape);
  shape.resize(gradient.rank() - axis + 1, 1);
  const Tensor weights = Tensor::zeros(DType::float64, shape);
  for (std::int64_t pixel = 0; pixel < input; ++pixel) {
    const std::vector<WeightedPixel>& own = readers[pixel];
    for (std::int64_t tap = 0; tap < width && !own.empty(); ++tap) {
      const bool is_used = tap < std::ssize(own);
      pixels.data<std::int64_t>()[(tap * input) + pixel] = own[is_used ? tap : 0].pixel;
      weights.data<double>()[(tap * input) + pixel] = is_used ? own[tap].weight : 0;
    }
  }
  const Graph graph = gradient.graph();
  const Value read = gather(gradient, graph.constant(pixels), axis);
  return reduce_along("sum", read * graph.constant(weights.cast(gradient.dtype())), {axis});
}

}  // namespace

Value resize_gradient(const Backward& node) {
  if (!node.needs(0) || element_count(node.grad(0).known_shape()) == 0) {
    return {};
  }
  const auto list = [&](std::size_t index) {
    return node.input(index) ? node.input(index).constant() : TensorView();
  };
  const Shape input = node.input(0).known_shape();
  const std::vector<AxisTaps> taps =
      resize_taps(node, input, list(scales_input), list(sizes_input), list(region_input));
  Value gradient = widened(node.grad(0));
  for (std::int64_t axis = 0; axis < std::ssize(input); ++axis) {
    if (!taps[axis].is_identity) {
      gradient = resized_back(gradient, axis, taps[axis], input[axis]);
    }
  }
  return cast_to(gradient, node.input(0).dtype());
}

}  // namespace opdock::ops
