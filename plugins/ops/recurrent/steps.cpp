// The recurrence of the usual LSTM and GRU as one op each, which a backend can claim whole.
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/recurrent.hpp>

#include "recurrence.hpp"

namespace opdock::ops {
namespace {

void infer_steps(const Inference& node, StepsKind kind) {
  require_dtype(node.dtype(0), is_float);
  const std::int64_t hidden = steps_input_shape(node, 1, {unknown_dim, unknown_dim})[1];
  const std::int64_t rows = multiply_dims(kind.gates, hidden);
  steps_input_shape(node, 1, {rows, hidden});
  steps_input_shape(node, 2 + kind.states, {rows});
  infer_sequence(node, kind, hidden);
}

Values decompose_steps(const Decomposition& node, StepsKind kind, Values (*advance)(const Step&)) {
  const Activation logistic = [](Value x) { return x.apply("sigmoid"); };
  const Activation squash = [](Value x) { return x.apply("tanh"); };
  const std::vector<Activation> activations{logistic, squash, squash};
  const Values inputs = node.inputs();
  return scan_steps({.step = advance,
                     .options = {.linear_before_reset = true},
                     .activations = activations,
                     .states = {inputs.begin() + 2, inputs.begin() + 2 + kind.states},
                     .projected = inputs[0],
                     .weights = inputs[1],
                     .bias = node.input(2 + kind.states),
                     .reverse = node.property<bool>("reverse")});
}

OpBuilder& as_steps(OpBuilder& op, StepsKind kind, Values (*advance)(const Step&)) {
  return op.outputs(kind.states + 1)
      .property("reverse", false)
      .infer([kind](const Inference& node) { infer_steps(node, kind); })
      .decompose([=](const Decomposition& node) { return decompose_steps(node, kind, advance); });
}

}  // namespace

OPDOCK_REGISTER(steps, registry) {
  as_steps(registry.op("lstm_steps",
                       "The recurrence of a plain LSTM over projected inputs: the last states, and "
                       "all hidden ones"),
           lstm_steps, lstm_step)
      .internal()
      .inputs({"projected", "r", "hidden", "cell", "bias?"});
  as_steps(
      registry.op(
          "gru_steps",
          "The recurrence of a GRU that resets after its product: the last state, and all of them"),
      gru_steps, gru_step)
      .internal()
      .inputs({"projected", "r", "hidden", "bias?"});
}

}  // namespace opdock::ops
