// One direction of a recurrent layer as one op, which a backend can claim whole. The usual LSTM and
// GRU have ops of their own.
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/recurrent.hpp>

#include "recurrence.hpp"
#include "steps_gradient.hpp"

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
  const std::vector<Activation> activations{{"Sigmoid"}, {"Tanh"}, {"Tanh"}};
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

enum StepsInput : std::uint8_t {
  steps_projected,
  steps_weights,
  steps_hidden,
  steps_cell,
  steps_bias,
  steps_mask,
  steps_peepholes,
};

void validate_any_steps(const PropertyReader& properties) {
  const CellKind cell = cell_named(properties.property<std::string_view>("cell"));
  for (const char* list : {"activations", "alphas", "betas"}) {
    require(properties.property<TensorView>(list).size() == std::ssize(cell.default_activations),
            "'", list, "' must have ", cell.default_activations.size(), " entries");
  }
}

void infer_any_steps(const Inference& node) {
  const CellKind cell = cell_named(node.property<std::string_view>("cell"));
  const bool is_lstm = cell.states == 2;
  require(node.has_input(steps_cell) == is_lstm && node.output_count() == cell.states + 1 &&
              (is_lstm || !node.has_input(steps_peepholes)),
          "the states or peepholes do not fit the cell '", cell.name, "'");
  const DType dtype = require_dtype(node.dtype(steps_projected), is_float);
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    const DType expected = index == steps_mask ? DType::boolean : dtype;
    require(!node.has_input(index) || node.dtype(index) == expected, "input ", index, " must be ",
            expected);
  }
  const std::int64_t hidden = steps_input_shape(node, steps_weights, {unknown_dim, unknown_dim})[1];
  const std::int64_t rows = multiply_dims(cell.gates, hidden);
  const Shape gates = steps_input_shape(node, steps_projected, {unknown_dim, unknown_dim, rows});
  steps_input_shape(node, steps_weights, {rows, hidden});
  steps_input_shape(node, steps_bias, {rows});
  steps_input_shape(node, steps_mask, {gates[0], gates[1], 1});
  steps_input_shape(node, steps_peepholes, {multiply_dims(3, hidden)});
  for (std::size_t state = 0; state < cell.states; ++state) {
    steps_input_shape(node, steps_hidden + state, {gates[1], hidden});
    node.set_output(state, dtype, {gates[1], hidden});
  }
  node.set_output(cell.states, dtype, {gates[0], gates[1], hidden});
}

Values decompose_any_steps(const Decomposition& node) {
  const CellKind cell = cell_named(node.property<std::string_view>("cell"));
  const auto alphas = node.property<std::vector<double>>("alphas");
  const auto betas = node.property<std::vector<double>>("betas");
  std::vector<Activation> activations;
  for (const std::string& name : node.property<std::vector<std::string>>("activations")) {
    activations.push_back({name, alphas[activations.size()], betas[activations.size()]});
  }
  Values states{node.input(steps_hidden), node.input(steps_cell)};
  states.resize(cell.states);
  const auto clip = node.has("clip") ? std::optional(node.property<double>("clip")) : std::nullopt;
  return scan_steps({.step = cell.step,
                     .options = {.clip = clip,
                                 .input_forget = node.property<bool>("input_forget"),
                                 .linear_before_reset = node.property<bool>("linear_before_reset")},
                     .activations = activations,
                     .states = states,
                     .projected = node.input(steps_projected),
                     .mask = node.input(steps_mask),
                     .weights = node.input(steps_weights),
                     .bias = node.input(steps_bias),
                     .peepholes = node.input(steps_peepholes),
                     .reverse = node.property<bool>("reverse")});
}

}  // namespace

OPDOCK_REGISTER(steps, registry) {
  as_steps(registry.op("lstm_steps",
                       "The recurrence of a plain LSTM over projected inputs: the last states, and "
                       "all hidden ones"),
           lstm_steps, lstm_step)
      .internal()
      .inputs({"projected", "r", "hidden", "cell", "bias?"})
      .gradient(lstm_steps_rule);
  as_steps(
      registry.op(
          "gru_steps",
          "The recurrence of a GRU that resets after its product: the last state, and all of them"),
      gru_steps, gru_step)
      .internal()
      .inputs({"projected", "r", "hidden", "bias?"})
      .gradient(gru_steps_rule);
  registry
      .op("recurrent_steps",
          "The recurrence of any cell over projected inputs: the last states, and all hidden ones")
      .internal()
      .inputs({"projected", "r", "hidden", "cell?", "bias?", "mask?", "peepholes?"})
      .outputs(2, 3)
      .property("cell", "rnn")
      .one_of({"rnn", "gru", "lstm"})
      .required_property("activations", PropertyKind::strings)
      .required_property("alphas", PropertyKind::reals)
      .required_property("betas", PropertyKind::reals)
      .property("clip", PropertyKind::real)
      .at_least(0)
      .property("input_forget", false)
      .property("linear_before_reset", false)
      .property("reverse", false)
      .validate(validate_any_steps)
      .infer(infer_any_steps)
      .decompose(decompose_any_steps);
}

}  // namespace opdock::ops
