// TensorFlow's ops that change part of a variable, as functions from its value to its new value.
#include <cstdint>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <string>

#include "operands.hpp"
#include "random_streams.hpp"

namespace opdock::dialects {
namespace {

Value decompose_row_scatter(const Decomposition& node) {
  const Value x = node.input(0);
  const Value rows = unsqueeze(checked_non_negative(node.input(1)), {-1});
  Value updates = node.input(2);
  if (updates.rank() == 0) {
    const Value shape =
        concat({node.input(1).apply("shape_of"), x.apply("shape_of", {{"start", 1}})});
    updates = node.add("broadcast", {updates, shape});
  }
  const auto scatter = [&](Value into, Value values, const std::string& reduction) {
    return node.add("scatter_nd", {into, rows, values}, {{"reduction", reduction}});
  };
  const auto reduction = node.property<std::string>("reduction");
  if (reduction == "sub") {
    return scatter(x, zero_like(updates) - updates, "add");
  }
  if (reduction == "div") {
    return x / scatter(broadcast_like(x.like(1), x), updates, "mul");
  }
  return scatter(x, updates, reduction);
}

/// The state is the low and the high word of Philox's counter, and then its key.
Values decompose_generator_skip(const Decomposition& node) {
  const auto algorithm = node.property<std::int64_t>("algorithm");
  require(algorithm == 1 || algorithm == 3, ErrorCode::unsupported, "algorithm ", algorithm,
          " is not supported: only 1 (Philox) and 3 (automatic) are");
  require(node.input(0).dtype() == DType::int64, "the state must be int64, but is ",
          node.input(0).dtype());
  const Graph graph = node.graph();
  const Value state = with_shape_check(node.input(0), {node.input(0), node.input(1)}, "[3], []");
  const Value words = state.apply("reinterpret", {{"to", DType::uint64}});
  const auto words_at = [&](const Shape& positions) {
    return gather(words, graph.integers(positions));
  };
  const Value draws = cast_to(node.input(1), DType::uint64);
  const Value low = words_at({0}) + (draws * graph.constant(Tensor::of(blocks_per_result)));
  const Value carry = cast_to(node.add("less", {low, words_at({0})}), DType::uint64);
  const Value skipped = concat({low, words_at({1}) + carry, words_at({2})});
  return {skipped.apply("reinterpret", {{"to", DType::int64}}), words_at({2}), words_at({0, 1})};
}

}  // namespace

OPDOCK_REGISTER(variable_updates, registry) {
  registry
      .op("tensorflow.ScatterRows",
          "x with updates, or one scalar, combined into the rows that the indices name")
      .inputs({"x", "indices", "updates"})
      .property("reduction", "none")
      .one_of({"none", "add", "sub", "mul", "div", "max", "min"})
      .decompose(decompose_row_scatter);
  registry
      .op("tensorflow.SkipDraws",
          "The state of a tf.random.Generator after some draws, and the key and counter before "
          "them")
      .internal()
      .inputs({"state", "count"})
      .outputs(1, 3)
      .property("algorithm", 1)
      .decompose(decompose_generator_skip);
}

}  // namespace opdock::dialects
