// NCHW convolution and its two gradients: by the device's library, by im2col and GEMM, or directly.
#include <algorithm>
#include <opdock/shapes/transposed_window.hpp>

#include "gemm.hpp"
#include "gpu/claims.hpp"
#include "reductions.hpp"
#include "window.hpp"

namespace opdock::gpu {
namespace {

/// y[plane, tap, position].
constexpr std::string_view im2col_body = R"(
  const int position = i % s.positions;
  const int tap = i / s.positions % s.taps;
  const int pixel = PIXEL(position, tap);
  y[i] = pixel < 0 ? 0.0f : x[i / s.positions / s.taps * s.pixels + pixel];)";

/// The padding is multiplied too, as it is after im2col.
constexpr std::string_view direct_body = R"(
  const int filter = i / s.positions % s.filters;
  const int group = i / s.positions / (s.filters / s.groups);
  float sum = 0.0f;
  for (int channel = 0; channel < s.channels; ++channel) {
    GLOBAL const float* plane = x + (group * s.channels + channel) * s.pixels;
    GLOBAL const float* weights = w + (filter * s.channels + channel) * s.taps;
    FOR_EACH_TAP(i % s.positions)
      sum += weights[tap] * (pixel < 0 ? 0.0f : plane[pixel]);
    END_TAPS
  }
  y[i] = EPILOGUE(sum);)";

/// Each pixel gathers its terms from the windows that cover it, so no atomics are needed.
constexpr std::string_view col2im_body = R"(
  float sum = 0.0f;
  for (int tap = 0; tap < s.taps; ++tap) {
    int position = 0;
    for (int axis = 0; axis < 3 && position >= 0; ++axis) {
      const int start = ALONG(axis, i % s.pixels, s.image) + s.pads[axis] -
                        ALONG(axis, tap, s.window) * s.dilations[axis];
      const int along = start / s.strides[axis];
      const int covers = start >= 0 && along * s.strides[axis] == start && along < s.grid[axis];
      position = covers ? position * s.grid[axis] + along : -1;
    }
    if (position >= 0) sum += x[(i / s.pixels * s.taps + tap) * s.positions + position];
  }
  y[i] = sum;)";

/// Writes the im2col matrix of so many planes into `room`, which is allocated on first use. For a
/// 1x1 window that matrix is the input itself, which it then returns.
Place im2col(Planner& plan, const Window& window, Place from, std::int64_t planes, Place& room) {
  const Shape image = spatial_part(plan.node.shape(0));
  if (element_count(window.size) == 1 && element_count(window.strides) == 1 &&
      window.output == image) {
    return from;
  }
  const std::int64_t count =
      element_count(Shape{planes, element_count(window.size), element_count(window.output)});
  room = room ? room : plan.scratch(count);
  Launch launch;
  launch.reads("x", DType::float32, from).writes("y", DType::float32, room);
  declare_window(launch, window, image);
  plan.for_each(count, launch, im2col_body);
  return room;
}

void convolve_by_im2col(Planner& plan, const Convolution& convolution) {
  // An im2col matrix of this many floats keeps a device busy; more would only take memory.
  constexpr std::int64_t im2col_budget = std::int64_t{1} << 25;
  const Shape& x = convolution.x;
  const std::int64_t filters = convolution.weights[0];
  const std::int64_t depth = element_count(convolution.weights) / filters;
  const std::int64_t positions = element_count(convolution.window.output);
  const std::int64_t chunk = std::max<std::int64_t>(im2col_budget / (depth * positions), 1);
  Place room;
  for (std::int64_t first = 0; first < x[0]; first += chunk) {
    const std::int64_t images = std::min(chunk, x[0] - first);
    const Place from = plan.input(0).advanced(first * (element_count(x) / x[0]));
    const Place patches = im2col(plan, convolution.window, from, images * x[1], room);
    add_gemm(plan, {plan.input(1), Shape{filters, depth}},
             {patches, Shape{images, depth, positions}},
             Planner::output().advanced(first * filters * positions));
  }
}

void convolve_directly(Planner& plan, const Convolution& convolution,
                       const PendingEpilogue& pending) {
  Launch launch;
  launch.reads("x", DType::float32, plan.input(0))
      .reads("w", DType::float32, plan.input(1))
      .writes("y", DType::float32, Planner::output())
      .number("filters", convolution.weights[0])
      .number("channels", convolution.weights[1])
      .number("groups", convolution.groups);
  declare_window(launch, convolution.window, spatial_part(convolution.x));
  pending.declare(launch);
  plan.for_each(element_count(plan.output_shape()), launch, direct_body);
}

void lower_convolution(Planner& plan, Activation activation, bool constant_weights) {
  const Inference& node = plan.node;
  Convolution convolution{node.shape(0),
                          node.shape(1),
                          node.property<std::int64_t>("groups"),
                          convolution_window(node, node.shape(0), node.shape(1)),
                          constant_weights,
                          {}};
  const PendingEpilogue pending(plan, activation, 1);
  const std::int64_t count = element_count(plan.output_shape());
  const auto routine_for = [&](const Epilogue& epilogue) {
    convolution.epilogue = epilogue;
    return plan.device().plan_convolution(convolution);
  };
  const bool has_pixels = element_count(convolution.x) > 0;
  if (has_pixels &&
      pending.after_routine(plan, routine_for, {{plan.input(0), plan.input(1)}, Planner::output()},
                            count)) {
    return;
  }
  if (has_pixels && convolution.groups == 1) {
    convolve_by_im2col(plan, convolution);
    pending.apply(plan, Planner::output(), count);
  } else {
    convolve_directly(plan, convolution, pending);
  }
}

/// Input `sizes` says whether the image's size was given.
void col2im(Planner& plan, Place columns, const Shape& size, std::size_t sizes) {
  const Shape grid = spatial_part(plan.node.shape(0));
  const Shape image = spatial_part(plan.output_shape());
  const TransposedWindowSettings settings(plan.node, size);
  const TransposedWindow geometry =
      plan.node.has_input(sizes) ? settings.over_image(grid, image) : settings.from_grid(grid);
  Launch launch;
  launch.reads("x", DType::float32, columns).writes("y", DType::float32, Planner::output());
  declare_window(launch, geometry.window, image);
  plan.for_each(element_count(plan.output_shape()), launch, col2im_body);
}

}  // namespace

DeviceNode fused_convolution(Node node) {
  DeviceNode fused(node, nullptr);
  const Activation activation = take_epilogue(fused, false);
  fused.lower = [activation, constant_weights = node.input(1).is_constant()](Planner& plan) {
    lower_convolution(plan, activation, constant_weights);
  };
  return fused;
}

void lower_col2im(Planner& plan) {
  col2im(plan, plan.input(0), plan.node.property<Shape>("window"), 1);
}

void lower_transposed_convolution(Planner& plan) {
  const Shape x = plan.node.shape(0);
  const Shape w = plan.node.shape(1);
  const Shape output = plan.output_shape();
  const auto groups = plan.node.property<std::int64_t>("groups");
  const std::int64_t rows = element_count(w.slice(1, w.size()));
  const std::int64_t positions = element_count(spatial_part(x));
  const Place columns = plan.scratch(element_count(Shape{x[0], groups, rows, positions}));
  add_gemm(plan, {plan.input(1), Shape{groups, w[0] / groups, rows}, true},
           {plan.input(0), Shape{x[0], groups, w[0] / groups, positions}}, columns);
  col2im(plan, columns, spatial_part(w), 3);
  PendingEpilogue pending;
  pending.bias = plan.input(bias_input);
  pending.bias_size = output[1];
  pending.bias_run = element_count(spatial_part(output));
  pending.apply(plan, Planner::output(), element_count(output));
}

/// Each image gives a gradient of its own, and those are summed.
void lower_weight_gradient(Planner& plan) {
  const Shape x = plan.node.shape(0);
  const Shape weights = plan.output_shape();
  const auto groups = plan.node.property<std::int64_t>("groups");
  const Window window = convolution_window(plan.node, x, weights);
  const std::int64_t positions = element_count(window.output);
  const std::int64_t count = element_count(weights);
  Place room;
  const Place patches = im2col(plan, window, plan.input(0), x[0] * x[1], room);
  const Place shares = plan.scratch(multiply_dims(x[0], count));
  add_gemm(plan, {plan.input(1), Shape{x[0], groups, weights[0] / groups, positions}},
           {patches, Shape{x[0], groups, count / weights[0], positions}, true}, shares);
  reduce_axes(plan, "sum", {x[0], count}, {1, 0}, shares, Planner::output());
}

}  // namespace opdock::gpu
