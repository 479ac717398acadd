#include "cells.hpp"

namespace opdock::ops {
namespace {

Value gate(const Step& step, std::size_t activation, Value x) {
  if (const std::optional<double> limit = step.options.clip) {
    x = x.graph().add("clip", {x, x.like(-*limit), x.like(*limit)});
  }
  return step.activations[activation](x);
}

Value all_gates(const Step& step) {
  return project(step.states[0], step.weights, step.bias) + step.projected;
}

}  // namespace

CellKind cell_named(std::string_view name) {
  if (name == "lstm") {
    return {"lstm", 4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step};
  }
  return name == "gru" ? CellKind{"gru", 3, 1, {"Sigmoid", "Tanh"}, gru_step}
                       : CellKind{"rnn", 1, 1, {"Tanh"}, rnn_step};
}

Value project(Value x, Value weights, Value bias) {
  const Value product = x.graph().add("matmul", {x, weights}, {{"transpose_b", true}});
  return bias ? product + bias : product;
}

Values equal_parts(Value x, std::int64_t axis, std::size_t count) {
  return x ? x.graph().add("split", {x}, {{"axis", axis}, {"parts", count}}, count) : Values(count);
}

Values rnn_step(const Step& step) { return {gate(step, 0, all_gates(step))}; }

Values gru_step(const Step& step) {
  enum Gate : std::uint8_t { update, reset, candidate, count };
  const Value hidden = step.states[0];
  const Values inputs = equal_parts(step.projected, 1, count);
  const Values weights = equal_parts(step.weights, 0, count);
  const Values biases = equal_parts(step.bias, 0, count);
  const auto recurrence = [&](Gate which, Value state) {
    return project(state, weights[which], biases[which]);
  };
  const Value kept = gate(step, 0, recurrence(update, hidden) + inputs[update]);
  const Value exposed = gate(step, 0, recurrence(reset, hidden) + inputs[reset]);
  const Value memory = step.options.linear_before_reset ? exposed * recurrence(candidate, hidden)
                                                        : recurrence(candidate, exposed * hidden);
  return {((1 - kept) * gate(step, 1, memory + inputs[candidate])) + (kept * hidden)};
}

Values lstm_step(const Step& step) {
  enum Gate : std::uint8_t { input, output, forget, candidate, count };
  const Values sums = equal_parts(all_gates(step), 1, count);
  const Values peepholes = equal_parts(step.peepholes, 0, 3);
  const auto opening = [&](Gate which, Value cell) {
    return gate(step, 0, step.peepholes ? sums[which] + (peepholes[which] * cell) : sums[which]);
  };
  const Value previous = step.states[1];
  const Value admitted = opening(input, previous);
  const Value kept = step.options.input_forget ? 1 - admitted : opening(forget, previous);
  const Value cell = (kept * previous) + (admitted * gate(step, 1, sums[candidate]));
  return {opening(output, cell) * step.activations[2](cell), cell};
}

}  // namespace opdock::ops
