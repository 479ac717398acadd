// Running sums and products.
#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

void infer_cumulative(const Inference& node) {
  require_dtype(node.dtype(0), is_number);
  node.set_output(0, node.input(0).without_contents());
  indexed_axis(node, node.shape(0).size());
}

/// Scans a block of neighbouring lines at a time, so that they are read in runs. Floats are summed
/// in float64.
template <class T, class Combine>
void scan_in(const Call& call, int neutral) {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
  constexpr std::int64_t block = 64;
  const T* x = call.input(0).data_as<T>();
  T* y = call.output(0).data_as<T>();
  const AxisSplit split(call.input(0).dims(), indexed_axis(call, call.input(0).rank()));
  const bool exclusive = call.property<bool>("exclusive");
  const bool reverse = call.property<bool>("reverse");
  const std::int64_t blocks = divide_rounding_up(split.inner, block);
  const auto scan_blocks = [&](std::int64_t begin, std::int64_t end) {
    std::array<Wide, block> totals{};
    StopCheck stop;
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t column = task % blocks * block;
      const std::int64_t width = std::min(block, split.inner - column);
      const std::int64_t first = (task / blocks * split.extent * split.inner) + column;
      std::fill_n(totals.begin(), width, neutral);
      for (std::int64_t step = 0; step < split.extent; ++step) {
        stop.after(width);
        const std::int64_t row = first + ((reverse ? split.extent - 1 - step : step) * split.inner);
        for (std::int64_t line = 0; line < width; ++line) {
          const Wide before = totals[line];
          totals[line] = Combine{}(before, static_cast<Wide>(x[row + line]));
          y[row + line] = static_cast<T>(exclusive ? before : totals[line]);
        }
      }
    }
  };
  call.threads().parallel_for(split.outer * blocks,
                              grain_for(split.extent * std::min(block, split.inner)), scan_blocks);
}

template <class Combine, int Neutral>
void run_cumulative(const Call& call) {
  if (call.output(0).size() == 0) {
    return;
  }
  dispatch<Numbers>(call.input(0).dtype(), [&]<class T>() { scan_in<T, Combine>(call, Neutral); });
}

Value cumsum_gradient(const Backward& node) {
  return node.grad(0).apply("cumsum", {{"axis", node.property<std::int64_t>("axis")},
                                       {"exclusive", node.property<bool>("exclusive")},
                                       {"reverse", !node.property<bool>("reverse")}});
}

/// Element i gets the product of those before it, times r[i] = g[i] + x[i + 1] r[i + 1]. Each round
/// doubles the reach of that recurrence. Nothing is divided, so zeros need no special case.
Value cumprod_gradient(const Backward& node) {
  const Value x = widened(node.input(0));
  const auto axis = node.property<std::int64_t>("axis");
  const auto reverse = node.property<bool>("reverse");
  const auto ahead = [&](Value lines, std::int64_t distance) {
    return shift_along(lines, axis, reverse ? -distance : distance);
  };
  const Value gradient = widened(node.grad(0));
  Value later = node.property<bool>("exclusive") ? ahead(gradient, 1) : gradient;
  Value factors = ahead(x, 1);
  for (std::int64_t reach = 1; reach < x.dim(axis); reach *= 2) {
    later = later + (factors * ahead(later, reach));
    factors = factors * ahead(factors, reach);
  }
  const Value earlier =
      x.apply("cumprod", {{"axis", axis}, {"exclusive", true}, {"reverse", reverse}});
  return cast_to(earlier * later, node.input(0).dtype());
}

}  // namespace

OPDOCK_REGISTER(cumulative, registry) {
  const auto define = [&](const char* name, const char* summary, RunFunction run,
                          Value (*rule)(const Backward&)) {
    registry.op(name, summary)
        .property("axis", 0)
        .property("exclusive", false)
        .property("reverse", false)
        .infer(infer_cumulative)
        .kernel(widen_halves(std::move(run)))
        .gradient(rule);
  };
  define("cumsum", "The running sum along an axis", run_cumulative<std::plus<>, 0>,
         cumsum_gradient);
  define("cumprod", "The running product along an axis", run_cumulative<std::multiplies<>, 1>,
         cumprod_gradient);
}

}  // namespace opdock::ops
