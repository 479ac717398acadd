// Convolution and its two gradients, channels first.
#include <algorithm>
#include <opdock/shapes/transposed_window.hpp>

#include "claims.hpp"
#include "lines.hpp"
#include "products.hpp"
#include "sliding.hpp"

namespace opdock::gpu {
namespace {

/// y[plane, tap, position].
constexpr std::string_view patches_body = R"(
  const int position = i % s.positions;
  const int tap = i / s.positions % s.taps;
  const int cell = CELL(position, tap);
  y[i] = cell < 0 ? 0.0f : x[i / s.positions / s.taps * s.cells + cell];)";

/// The padding is multiplied too, as it is in a product.
constexpr std::string_view direct_body = R"(
  const int filter = i / s.positions % s.filters;
  const int group = i / s.positions / (s.filters / s.groups);
  float sum = 0.0f;
  for (int channel = 0; channel < s.channels; ++channel) {
    GLOBAL const float* plane = x + (group * s.channels + channel) * s.cells;
    GLOBAL const float* weights = w + (filter * s.channels + channel) * s.taps;
    FOR_EACH_TAP(i % s.positions)
      sum += weights[tap] * (cell < 0 ? 0.0f : plane[cell]);
    END_TAPS
  }
  y[i] = FINISHED(sum);)";

/// Each cell of the image collects what the windows that cover it hold for it.
constexpr std::string_view col2im_body = R"(
  float sum = 0.0f;
  for (int tap = 0; tap < s.taps; ++tap) {
    int position = 0;
    for (int axis = 0; axis < 3 && position >= 0; ++axis) {
      const int start = ALONG(axis, i % s.cells, s.image) + s.pads[axis] -
                        ALONG(axis, tap, s.window) * s.dilations[axis];
      const int along = start / s.strides[axis];
      const int covers = start >= 0 && along * s.strides[axis] == start && along < s.grid[axis];
      position = covers ? position * s.grid[axis] + along : -1;
    }
    if (position >= 0) sum += x[(i / s.cells * s.taps + tap) * s.positions + position];
  }
  y[i] = sum;)";

Window window_on_input(const Inference& node, const Shape& size) {
  return resolve_window(WindowSettings::read(node), spatial_part(node.shape(0)), size);
}

/// Writes the patches of so many planes into `room`, which is made at first use. Where they would
/// be the planes themselves, it returns those.
Place patches_of(Planner& plan, const Window& window, Place from, std::int64_t planes,
                 Place& room) {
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
  plan.for_each(count, launch, patches_body);
  return room;
}

void convolve_by_products(Planner& plan, const Convolution& convolution) {
  // Patches of this many floats keep a device busy; more would only take memory.
  constexpr std::int64_t patch_budget = std::int64_t{1} << 25;
  const Shape& x = convolution.x;
  const std::int64_t filters = convolution.weights[0];
  const std::int64_t depth = element_count(convolution.weights) / filters;
  const std::int64_t positions = element_count(convolution.window.output);
  const std::int64_t chunk = std::max<std::int64_t>(patch_budget / (depth * positions), 1);
  Place room;
  for (std::int64_t first = 0; first < x[0]; first += chunk) {
    const std::int64_t images = std::min(chunk, x[0] - first);
    const Place from = plan.input(0).advanced(first * (element_count(x) / x[0]));
    const Place patches = patches_of(plan, convolution.window, from, images * x[1], room);
    multiply(plan, {plan.input(1), Shape{filters, depth}},
             {patches, Shape{images, depth, positions}},
             Planner::output().advanced(first * filters * positions));
  }
}

void convolve_directly(Planner& plan, const Convolution& convolution, const Finish& finish) {
  Launch launch;
  launch.reads("x", DType::float32, plan.input(0))
      .reads("w", DType::float32, plan.input(1))
      .writes("y", DType::float32, Planner::output())
      .number("filters", convolution.weights[0])
      .number("channels", convolution.weights[1])
      .number("groups", convolution.groups);
  declare_window(launch, convolution.window, spatial_part(convolution.x));
  finish.declare(launch);
  plan.for_each(element_count(plan.output_shape()), launch, direct_body);
}

void lower_convolution(Planner& plan, Activation activation, bool constant_weights) {
  const Inference& node = plan.node;
  Convolution convolution{node.shape(0),
                          node.shape(1),
                          node.property<std::int64_t>("groups"),
                          window_on_input(node, spatial_part(node.shape(1))),
                          constant_weights,
                          {}};
  const Finish finish(plan, activation, 1);
  const std::int64_t count = element_count(plan.output_shape());
  const auto routine_for = [&](const Epilogue& epilogue) {
    convolution.epilogue = epilogue;
    return plan.device().plan_convolution(convolution);
  };
  const bool has_cells = element_count(convolution.x) > 0;
  if (has_cells &&
      finish.after_routine(plan, routine_for, {{plan.input(0), plan.input(1)}, Planner::output()},
                           count)) {
    return;
  }
  if (has_cells && convolution.groups == 1) {
    convolve_by_products(plan, convolution);
    finish.apply(plan, Planner::output(), count);
  } else {
    convolve_directly(plan, convolution, finish);
  }
}

/// Input `sizes` says whether the image's size was given.
void spread_columns(Planner& plan, Place columns, const Shape& size, std::size_t sizes) {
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
  spread_columns(plan, plan.input(0), plan.node.property<Shape>("window"), 1);
}

void lower_transposed_convolution(Planner& plan) {
  const Shape x = plan.node.shape(0);
  const Shape w = plan.node.shape(1);
  const Shape output = plan.output_shape();
  const auto groups = plan.node.property<std::int64_t>("groups");
  const std::int64_t rows = element_count(w.slice(1, w.size()));
  const std::int64_t positions = element_count(spatial_part(x));
  const Place columns = plan.scratch(element_count(Shape{x[0], groups, rows, positions}));
  multiply(plan, {plan.input(1), Shape{groups, w[0] / groups, rows}, true},
           {plan.input(0), Shape{x[0], groups, w[0] / groups, positions}}, columns);
  spread_columns(plan, columns, spatial_part(w), 3);
  Finish finish;
  finish.bias = plan.input(bias_input);
  finish.bias_size = output[1];
  finish.bias_run = element_count(spatial_part(output));
  finish.apply(plan, Planner::output(), element_count(output));
}

/// Each image gives a gradient of its own, and those are summed.
void lower_weight_gradient(Planner& plan) {
  const Shape x = plan.node.shape(0);
  const Shape weights = plan.output_shape();
  const auto groups = plan.node.property<std::int64_t>("groups");
  const Window window = window_on_input(plan.node, spatial_part(weights));
  const std::int64_t positions = element_count(window.output);
  const std::int64_t count = element_count(weights);
  Place room;
  const Place patches = patches_of(plan, window, plan.input(0), x[0] * x[1], room);
  const Place shares = plan.scratch(multiply_dims(x[0], count));
  multiply(plan, {plan.input(1), Shape{x[0], groups, weights[0] / groups, positions}},
           {patches, Shape{x[0], groups, count / weights[0], positions}, true}, shares);
  reduce_axes(plan, "sum", {x[0], count}, {1, 0}, shares, Planner::output());
}

}  // namespace opdock::gpu
