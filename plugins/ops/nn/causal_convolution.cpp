// A depthwise convolution over time that carries its last inputs from one call to the next.
#include <limits>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

Values decompose_causal_convolution(const Decomposition& node) {
  const Graph graph = node.graph();
  const Value x = node.input(0);
  const Value state = node.input(3);
  const Shape weights = node.input(1).known_shape();
  require(x.rank() == 3 && weights.size() == 3 && weights[1] == 1 && weights[2] > 0,
          "expected an input [batch, channels, length] and weights [channels, 1, window], but got ",
          x.shape(), " and ", weights);
  const std::int64_t carried = weights[2] - 1;
  if (state) {
    require(state.rank() == 3 && may_equal(state.shape()[2], carried), "the state must hold ",
            carried, " steps, but has shape ", state.shape());
  }
  const Value history =
      state ? concat({reshape_to(state, {AxisSize(state, 0), AxisSize(state, 1), carried}), x}, 2)
            : node.add("pad", {x, graph.integers({0, 0, carried, 0, 0, 0})});
  Value y =
      node.add("convolution", {widened(history), widened(node.input(1)), widened(node.input(2))},
               {{"groups", weights[0]}});
  if (node.property<std::string_view>("activation") != "none") {
    y = y.apply("silu");
  }
  const Value end = graph.integers({std::numeric_limits<std::int64_t>::max()});
  const Value start = carried > 0 ? graph.integers({-carried}) : end;
  return {cast_to(y, x.dtype()), node.add("slice", {history, start, end, graph.integers({2})})};
}

}  // namespace

OPDOCK_REGISTER(causal_convolution, registry) {
  registry
      .op("causal_convolution",
          "A depthwise convolution of [batch, channels, length] over the past, and the new state")
      .inputs({"x", "w", "bias?", "state?"})
      .outputs(1, 2)
      .property("activation", "none")
      .one_of({"none", "silu", "swish"})
      .decompose(decompose_causal_convolution);
}

}  // namespace opdock::ops
