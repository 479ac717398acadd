// Resizing, one axis after another, by the portable op's own tables of pixels and weights.
#include <opdock/shapes/resize_taps.hpp>
#include <opdock/shapes/sizes.hpp>

#include "gpu/claims.hpp"
#include "movement.hpp"

namespace opdock::gpu {
namespace {

/// x[outer, extent, inner] to y[outer, size, inner].
constexpr std::string_view resize_body = R"(
  GLOBAL const float* line = x + i / s.inner / s.size * s.extent * s.inner + i % s.inner;
  const int first = i / s.inner % s.size * s.width;
  float sum = -0.0f;
  for (int tap = first; tap < first + s.width; ++tap) {
    sum += weights[tap] * line[indices[tap] * s.inner];
  }
  y[i] = sum;)";

void resize_axis(Planner& plan, const AxisTaps& taps, const AxisSplit& split, Place from,
                 Place to) {
  const std::vector<std::int32_t> indices(taps.indices.begin(), taps.indices.end());
  std::vector<float> weights(taps.weights.begin(), taps.weights.end());
  weights.resize(indices.size(), 1);
  const std::int64_t size = checked_size(std::ssize(indices)) / taps.width;
  Launch launch;
  launch.reads("x", DType::float32, from)
      .reads("indices", DType::int32, plan.table(indices.data(), indices.size()))
      .reads("weights", DType::float32, plan.table(weights.data(), weights.size()))
      .writes("y", DType::float32, to)
      .number("extent", split.extent)
      .number("size", size)
      .number("inner", split.inner)
      .number("width", taps.width);
  plan.for_each(split.outer * size * split.inner, launch, resize_body);
}

}  // namespace

void lower_resize(Planner& plan) {
  const Inference& node = plan.node;
  const auto list = [&](std::size_t input) {
    return node.has_input(input) ? node.constant(input) : TensorView();
  };
  Shape shape = node.shape(0);
  const Shape output = plan.output_shape();
  const std::vector<AxisTaps> taps =
      resize_taps(node, shape, list(scales_input), list(sizes_input), {});
  // Shrinking comes first, so that no step is larger than both ends.
  Shape changed;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!taps[axis].is_identity) {
      changed.insert(output[axis] < shape[axis] ? 0 : changed.size(),
                     static_cast<std::int64_t>(axis));
    }
  }
  Place from = plan.input(0);
  if (changed.empty()) {
    copy_box(plan, DType::float32, {element_count(shape)}, {from, {1}}, {Planner::output(), {1}});
  }
  for (const std::int64_t axis : changed) {
    const AxisSplit split(shape, axis);
    shape[axis] = output[axis];
    const Place to =
        axis == changed.back() ? Planner::output() : plan.scratch(element_count(shape));
    resize_axis(plan, taps[axis], split, from, to);
    from = to;
  }
}

}  // namespace opdock::gpu
