// TensorFlow's fused LSTM and GRU cells, which give their gates along with their states.
#include <opdock/compose/checks.hpp>
#include <opdock/registration.hpp>
#include <string_view>

#include "operands.hpp"

namespace opdock::dialects {
namespace {

constexpr std::size_t lstm_input_count = 8;
constexpr std::size_t lstm_output_count = 7;

/// Cuts [x, hidden] * weights + bias into equal parts.
Values gates_of(Value x, Value hidden, Value weights, Value bias, std::size_t count) {
  const Graph graph = x.graph();
  const Value sums = graph.add("matmul", {concat({x, hidden}, 1), weights}) + bias;
  Values gates = graph.add("split", {sums}, {{"axis", 1}}, count);
  gates[0] = with_shape_check(gates[0], {hidden, gates[0]}, "[_, cells], [_, cells]");
  return gates;
}

/// The inputs and outputs are those of LSTMBlockCell.
Values lstm_step(const PropertyReader& properties, const Values& inputs) {
  const Value previous = inputs[1];
  const Values gates = gates_of(inputs[0], inputs[2], inputs[3], inputs[7], 4);
  const auto order = properties.property<std::string_view>("gate_order");
  const auto gate = [&](Value sum, Value cell, Value peephole) {
    return (properties.property<bool>("use_peephole") ? sum + (cell * peephole) : sum)
        .apply("sigmoid");
  };
  const Value input = gate(gates[0], previous, inputs[4]);
  const Value forget = gate(gates[order.find('f')] + properties.property<double>("forget_bias"),
                            previous, inputs[5]);
  const Value candidate = gates[order.find('c')].apply("tanh");
  Value cell = (candidate * input) + (previous * forget);
  if (const auto limit = properties.property<double>("cell_clip"); limit > 0) {
    cell = clip(cell, -limit, limit);
  }
  const Value output = gate(gates[3], cell, inputs[6]);
  const Value squashed = cell.apply("tanh");
  return {input, cell, forget, output, candidate, squashed, squashed * output};
}

/// `scan` passes the two states before x.
void build_lstm_body(const PropertyReader& properties, Graph body) {
  Values inputs(lstm_input_count);
  for (const std::size_t index : {1, 2, 0, 3, 4, 5, 6, 7}) {
    inputs[index] = body.add_input(message("input", index));
  }
  Values results = lstm_step(properties, inputs);
  results.insert(results.begin(), {results[1], results.back()});
  for (std::size_t index = 0; index < results.size(); ++index) {
    body.add_output(message("output", index), results[index]);
  }
}

Values decompose_block_lstm(const Decomposition& node) {
  const Graph graph = node.graph();
  const Value length = reshape_to(checked_non_negative(node.input(0), "the length"), {1});
  const Value x = of_rank(node.input(1), 3, "x");
  const Value steps = gather(x, node.add("range", {length.like(0), node.input(0), length.like(1)}));
  Values inputs = node.inputs();
  inputs.erase(inputs.begin(), inputs.begin() + 2);
  inputs.insert(inputs.begin() + 2, steps);
  const Tensor body = graph.subgraph([&](Graph inner) { build_lstm_body(node, inner); });
  Values results =
      graph.add("scan", inputs, {{"body", body}, {"scanned", 1}, {"captures", inputs.size() - 3}},
                2 + lstm_output_count);
  results.erase(results.begin(), results.begin() + 2);
  const Value pads = concat({graph.integers({0}), x.apply("shape_of", {{"end", 1}}) - length});
  for (Value& result : results) {
    result = node.add("pad", {result, pads, Value(), graph.integers({0})});
  }
  return results;
}

Values decompose_gru_cell(const Decomposition& node) {
  const Value x = node.input(0);
  const Value previous = node.input(1);
  const Values gates = gates_of(x, previous, node.input(2), node.input(4), 2);
  const Value reset = gates[0].apply("sigmoid");
  const Value update = gates[1].apply("sigmoid");
  const Value candidate =
      gates_of(x, previous * reset, node.input(3), node.input(5), 1).front().apply("tanh");
  return {reset, update, candidate, (update * (previous - candidate)) + candidate};
}

[[gnu::cold]] OpBuilder& lstm_op(Registry& registry, const char* name, const char* summary) {
  return registry.op(name, summary)
      .outputs(lstm_output_count)
      .property("forget_bias", 1.0)
      .property("cell_clip", 3.0)
      .property("use_peephole", false)
      .property("gate_order", "icfo")
      .one_of({"icfo", "ifco"});
}

}  // namespace

OPDOCK_REGISTER(recurrent_cells, registry) {
  lstm_op(registry, "tensorflow.LSTMBlockCell",
          "One step: input gate, cell, forget gate, output gate, candidate, tanh(cell), hidden")
      .inputs({"x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b"})
      .decompose([](const Decomposition& node) { return lstm_step(node, node.inputs()); });
  lstm_op(registry, "tensorflow.BlockLSTM",
          "LSTMBlockCell for each of the first `length` steps of x, and zeros for the others")
      .inputs({"length", "x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b"})
      .decompose(decompose_block_lstm);
  registry.op("tensorflow.GRUBlockCell", "One step: reset gate, update gate, candidate, hidden")
      .inputs({"x", "h_prev", "w_ru", "w_c", "b_ru", "b_c"})
      .outputs(4)
      .decompose(decompose_gru_cell);
}

}  // namespace opdock::dialects
