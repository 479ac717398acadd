// NCHW pooling, with a thread for each window of each channel.
#include "gpu/claims.hpp"
#include "movement.hpp"
#include "window.hpp"

namespace opdock::gpu {
namespace {

/// Along each axis, a mean counts the taps below `high`.
constexpr std::string_view pool_body = R"(
  GLOBAL const float* plane = x + i / s.positions * s.pixels;
  const int position = i % s.positions;
  float total = s.averages ? 0.0f : -INFINITY;
  FOR_EACH_TAP(position)
    if (pixel >= 0) total = s.averages ? total + plane[pixel] : larger(total, plane[pixel]);
  END_TAPS
  for (int axis = 0; s.averages && axis < 3; ++axis) {
    int counted = 0;
    for (int tap = 0; tap < s.window[axis]; ++tap) {
      const int pixel = START(axis, position) + tap * s.dilations[axis];
      counted += (s.counts_padding || pixel >= 0) && pixel < s.high[axis];
    }
    total /= counted;
  }
  y[i] = total;)";

constexpr std::string_view max_pool_gradient_body = R"(
  const int first = i / s.positions * s.pixels;
  int best = -1;
  float held = 0.0f;
  FOR_EACH_TAP(i % s.positions)
    if (pixel >= 0 && (best < 0 || (!isnan(held) && !(x[first + pixel] <= held)))) {
      best = pixel;
      held = x[first + pixel];
    }
  END_TAPS
  if (best >= 0) fold_atomically(fold_sum, y + first + best, gradient[i]);)";

Window declare_pooling(Planner& plan, Launch& launch) {
  Window window = pool_window(plan.node, plan.node.shape(0));
  launch.reads("x", DType::float32, plan.input(0)).writes("y", DType::float32, Planner::output());
  declare_window(launch, window, spatial_part(plan.node.shape(0)));
  return window;
}

}  // namespace

void lower_pool(Planner& plan) {
  Launch launch;
  const Window window = declare_pooling(plan, launch);
  const bool counts_padding = plan.node.property<bool>("count_padding");
  Shape high = spatial_part(plan.node.shape(0));
  for (std::size_t axis = 0; counts_padding && axis < high.size(); ++axis) {
    high[axis] += window.pad_end[axis];
  }
  launch.number("averages", plan.node.property<std::string_view>("kind") == "average" ? 1 : 0)
      .number("counts_padding", counts_padding ? 1 : 0)
      .numbers("high", as_three_axes(high, 1));
  plan.for_each(element_count(plan.output_shape()), launch, pool_body);
}

void lower_max_pool_gradient(Planner& plan) {
  fill_words(plan, Planner::output(), element_count(plan.output_shape()), 0);
  Launch launch;
  declare_pooling(plan, launch.reads("gradient", DType::float32, plan.input(1)));
  plan.for_each(element_count(plan.node.shape(1)), launch, max_pool_gradient_body);
}

}  // namespace opdock::gpu
