// Backpropagation through time. The forward pass keeps only its hidden states, from which one large
// matmul recovers the gates' sums of all steps. An op then takes the gradient back through the
// steps, and another large matmul gives that of the weights.
#include "steps_gradient.hpp"

#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/subgraph.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/recurrent.hpp>

#include "cells.hpp"

namespace opdock::ops {
namespace {

/// The hidden state before each step.
Value previous_states(const Backward& node, Value all) {
  const Graph graph = node.graph();
  const Value initial = unsqueeze(node.input(2), {0});
  const bool reverse = node.property<bool>("reverse");
  const Value joined = concat(reverse ? Values{all, initial} : Values{initial, all});
  const std::int64_t end = reverse ? std::numeric_limits<std::int64_t>::max() : -1;
  return graph.add("slice", {joined, graph.integers({reverse ? 1 : 0}), graph.integers({end})});
}

/// The gradients of the weights and the bias in project(previous, weights, bias).
std::array<Value, 2> projection_gradients(Value previous, Value gradient) {
  const auto as_rows = [](Value x) {
    const Shape shape = x.known_shape();
    return reshape(x, {shape[0] * shape[1], shape[2]});
  };
  const Value rows = as_rows(gradient);
  return {rows.graph().add("matmul", {rows, as_rows(previous)}, {{"transpose_a", true}}),
          reduce_along("sum", rows, {0})};
}

/// A scan over `scanned` inputs, which follow the states, with `captures` after them.
Values scan_cells(const Values& inputs, std::size_t scanned, std::size_t captures, bool reverse,
                  std::size_t outputs, const SubgraphBody& body) {
  const Graph graph = inputs.front().graph();
  const std::size_t stacked = outputs - (inputs.size() - scanned - captures);
  return graph.add("scan", inputs,
                   {{"body", subgraph_of(graph, inputs.size(), body)},
                    {"scanned", scanned},
                    {"captures", captures},
                    {"reverse_inputs", Shape::filled(scanned, reverse ? 1 : 0)},
                    {"reverse_outputs", Shape::filled(stacked, reverse ? 1 : 0)}},
                   outputs);
}

// The derivatives of the two functions, from their results.
Value sigmoid_slope(Value y) { return y * (1 - y); }
Value tanh_slope(Value y) { return 1 - (y * y); }

struct LstmGates {
  LstmGates(Value sums, Value previous) {
    const Values parts = equal_parts(sums, 1, 4);
    admitted = parts[0].apply("sigmoid");
    exposed = parts[1].apply("sigmoid");
    kept = parts[2].apply("sigmoid");
    candidate = parts[3].apply("tanh");
    cell = (kept * previous) + (admitted * candidate);
  }

  Value admitted;
  Value exposed;
  Value kept;
  Value candidate;
  Value cell;
};

Values lstm_step_backward(Graph graph, const Values& inputs) {
  enum Input : std::uint8_t { hidden_gradient, cell_gradient, sums, previous, output_gradient, r };
  const LstmGates gates(inputs[sums], inputs[previous]);
  const Value squashed = gates.cell.apply("tanh");
  const Value hidden = inputs[hidden_gradient] + inputs[output_gradient];
  const Value cell = inputs[cell_gradient] + (hidden * gates.exposed * tanh_slope(squashed));
  const Value gradient = concat({cell * gates.candidate * sigmoid_slope(gates.admitted),
                                 hidden * squashed * sigmoid_slope(gates.exposed),
                                 cell * inputs[previous] * sigmoid_slope(gates.kept),
                                 cell * gates.admitted * tanh_slope(gates.candidate)},
                                1);
  return {graph.add("matmul", {gradient, inputs[r]}), cell * gates.kept, gradient};
}

Values decompose_lstm_gradient(const Decomposition& node) {
  const bool reverse = node.property<bool>("reverse");
  const Value sums = node.input(0);
  const Value previous =
      scan_cells({node.input(2), sums}, 1, 0, reverse, 2, [](Graph /*graph*/, const Values& in) {
        return Values{LstmGates(in[1], in[0]).cell, in[0]};
      }).back();
  return scan_cells({node.input(4), node.input(5), sums, previous, node.input(3), node.input(1)}, 3,
                    1, !reverse, 3, lstm_step_backward);
}

Values gru_step_backward(Graph graph, const Values& inputs) {
  enum Input : std::uint8_t { hidden_gradient, projected, recurrent, previous, output_gradient, r };
  const Values from_input = equal_parts(inputs[projected], 1, 3);
  const Values from_state = equal_parts(inputs[recurrent], 1, 3);
  const Value kept = (from_input[0] + from_state[0]).apply("sigmoid");
  const Value exposed = (from_input[1] + from_state[1]).apply("sigmoid");
  const Value candidate = (from_input[2] + (exposed * from_state[2])).apply("tanh");
  const Value hidden = inputs[hidden_gradient] + inputs[output_gradient];
  const Value update = hidden * (inputs[previous] - candidate) * sigmoid_slope(kept);
  const Value sum = hidden * (1 - kept) * tanh_slope(candidate);
  const Value reset = sum * from_state[2] * sigmoid_slope(exposed);
  const Value gradient = concat({update, reset, sum * exposed}, 1);
  return {graph.add("matmul", {gradient, inputs[r]}) + (hidden * kept),
          concat({update, reset, sum}, 1), gradient};
}

Values decompose_gru_gradient(const Decomposition& node) {
  return scan_cells(
      {node.input(4), node.input(0), node.input(5), node.input(2), node.input(3), node.input(1)}, 4,
      1, !node.property<bool>("reverse"), 3, gru_step_backward);
}

void infer_steps_gradient(const Inference& node, StepsKind kind) {
  const DType dtype = require_dtype(node.common_dtype(), is_float);
  const std::int64_t hidden = steps_input_shape(node, 1, {unknown_dim, unknown_dim})[1];
  const std::int64_t width = multiply_dims(kind.gates, hidden);
  steps_input_shape(node, 1, {width, hidden});
  const Shape gates = steps_input_shape(node, 0, {unknown_dim, unknown_dim, width});
  const Shape state{gates[1], hidden};
  const Shape all{gates[0], gates[1], hidden};
  const bool is_lstm = kind.states == 2;
  steps_input_shape(node, 2, is_lstm ? state : all);
  steps_input_shape(node, 3, all);
  steps_input_shape(node, 4, state);
  steps_input_shape(node, 5, is_lstm ? state : gates);
  node.set_output(0, dtype, state);
  node.set_output(1, dtype, is_lstm ? state : gates);
  node.set_output(2, dtype, gates);
}

OpBuilder& as_steps_gradient(OpBuilder& op, StepsKind kind) {
  return op.internal().outputs(3).property("reverse", false).infer([kind](const Inference& node) {
    infer_steps_gradient(node, kind);
  });
}

}  // namespace

Values lstm_steps_rule(const Backward& node) {
  const Value previous = previous_states(node, node.output(2));
  const Value sums = project(previous, node.input(1), node.input(4)) + node.input(0);
  const Values gradients =
      node.graph().add("lstm_steps_gradient",
                       {sums, node.input(1), node.input(3), gradient_or_zeros(node, 2),
                        gradient_or_zeros(node, 0), gradient_or_zeros(node, 1)},
                       node.properties(), 3);
  const auto [weights, bias] = projection_gradients(previous, gradients[2]);
  return {gradients[2], weights, gradients[0], gradients[1], bias};
}

Values gru_steps_rule(const Backward& node) {
  const Value previous = previous_states(node, node.output(1));
  const Values gradients = node.graph().add(
      "gru_steps_gradient",
      {node.input(0), node.input(1), previous, gradient_or_zeros(node, 1),
       gradient_or_zeros(node, 0), project(previous, node.input(1), node.input(3))},
      node.properties(), 3);
  const auto [weights, bias] = projection_gradients(previous, gradients[2]);
  return {gradients[1], weights, gradients[0], bias};
}

OPDOCK_REGISTER(steps_gradients, registry) {
  as_steps_gradient(
      registry.op("lstm_steps_gradient",
                  "The gradients of an LSTM's initial states, and of its gates' sums in all steps"),
      lstm_steps)
      .inputs({"sums", "r", "cell", "all_gradient", "hidden_gradient", "cell_gradient"})
      .decompose(decompose_lstm_gradient);
  as_steps_gradient(
      registry.op("gru_steps_gradient",
                  "The gradients of a GRU's initial state, and of its projected inputs and states"),
      gru_steps)
      .inputs({"projected", "r", "previous", "all_gradient", "hidden_gradient", "recurrent"})
      .decompose(decompose_gru_gradient);
}

}  // namespace opdock::ops
