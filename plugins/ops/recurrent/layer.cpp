// RNN, GRU and LSTM layers: one GEMM projects the inputs of all time steps, and then each direction
// is one of the ops in steps.cpp. x is [steps, batch, features], and the other tensors are laid out
// as in ONNX.

#include <algorithm>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>

#include "cells.hpp"

namespace opdock::ops {
namespace {

enum LayerInput : std::uint8_t {
  x_input,
  input_weights,
  hidden_weights,
  bias_input,
  lengths_input,
  first_initial_state,
  peepholes_input = first_initial_state + 2,
};

/// Builds the layer time-major, and in float32 if it has halves, whose error would grow with each
/// step. It asks for no size or rank, so one compilation serves every batch and length.
class LayerBuilder {
 public:
  LayerBuilder(const Decomposition& node, const CellKind& cell)
      : node_(node),
        cell_(cell),
        graph_(node.graph()),
        dtype_(require_dtype(node.input(x_input).dtype(), is_float)),
        direction_(node.property<std::string>("direction")),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        batch_first_(node.property<bool>("batch_first")),
        activations_(read_activations(node, activation_names())) {
    check_shapes();
    x_ = time_major(x_input);
    if (const Value lengths = node.input(lengths_input)) {
      mask_ = graph_.add("step_mask", {lengths, x_});
    }
  }

  /// All hidden states, then each last state.
  Values build() const {
    std::vector<Values> parts(1 + cell_.states);
    for (std::size_t direction = 0; direction < directions_; ++direction) {
      const Values results = run_direction(direction);
      parts[0].push_back(results.back());
      for (std::size_t state = 0; state < cell_.states; ++state) {
        parts[1 + state].push_back(last_state(results[state]));
      }
    }
    const Value all = stacked(parts[0], 1);
    Values outputs{cast_to(batch_first_ ? permute(all, {2, 0, 1, 3}) : all, dtype_)};
    for (std::size_t state = 0; state < cell_.states; ++state) {
      outputs.push_back(cast_to(stacked(parts[1 + state], batch_first_ ? 1 : 0), dtype_));
    }
    return outputs;
  }

 private:
  std::vector<std::string> activation_names() const {
    const std::vector<std::string>& defaults = cell_.default_activations;
    std::vector<std::string> names = defaults;
    if (directions_ == 2) {
      names.insert(names.end(), defaults.begin(), defaults.end());
    }
    const std::size_t wanted = names.size();
    names = node_.property_or("activations", names);
    // ONNX's default for a plain RNN lists two, whatever the direction.
    require(names.size() == wanted || (wanted == 1 && names.size() == 2), "expected ", wanted,
            " activations, but got ", names.size());
    return names;
  }

  /// The input's shape, as far as it is known.
  Shape checked_shape(std::size_t index, const char* name, const Shape& expected) const {
    const Type type = node_.input(index) ? node_.input(index).type() : Type(dtype_);
    require(type.dtype == dtype_, name, " is ", type.dtype, ", but x is ", dtype_);
    require(!type.ranked || std::ranges::equal(type.shape, expected, may_equal), name,
            " has shape ", type.shape, ", but ", expected, " is expected");
    return type.ranked ? type.shape : expected;
  }

  void check_shapes() const {
    const auto directions = static_cast<std::int64_t>(directions_);
    const Shape x = checked_shape(x_input, "x", Shape::filled(3, unknown_dim));
    const auto declared = node_.property_or<std::int64_t>("hidden_size", unknown_dim);
    const std::int64_t hidden = better_known(
        checked_shape(hidden_weights, "r", {directions, unknown_dim, declared})[2], declared);
    const std::int64_t rows = multiply_dims(cell_.gates, hidden);
    checked_shape(hidden_weights, "r", {directions, rows, hidden});
    checked_shape(input_weights, "w", {directions, rows, x[2]});
    checked_shape(bias_input, "the bias", {directions, multiply_dims(2, rows)});
    checked_shape(peepholes_input, "the peepholes", {directions, multiply_dims(3, hidden)});
    for (std::size_t state = 0; state < cell_.states; ++state) {
      checked_shape(
          first_initial_state + state, "an initial state",
          batch_first_ ? Shape{x[0], directions, hidden} : Shape{directions, x[1], hidden});
    }
  }

  Value wide_input(std::size_t index) const {
    const Value input = node_.input(index);
    return input && is_half(dtype_) ? cast_to(input, DType::float32) : input;
  }

  Value time_major(std::size_t index) const {
    const Value input = wide_input(index);
    if (batch_first_) {
      return permute(input, {1, 0, 2});
    }
    // This checks a rank that only the run knows.
    return input.type().ranked ? input : permute(input, {0, 1, 2});
  }

  Value of_direction(Value both, std::size_t direction) const {
    const Value part = directions_ == 1 ? both : equal_parts(both, 0, directions_)[direction];
    return part ? part.apply("squeeze", {{"axes", Shape{0}}}) : part;
  }

  Value initial_state(std::size_t state, std::size_t direction) const {
    const Value batch = x_.apply("shape_of", {{"start", 1}, {"end", 2}});
    const Value hidden = node_.input(hidden_weights).apply("shape_of", {{"start", 2}});
    const std::size_t index = first_initial_state + state;
    const Value given =
        node_.input(index) ? of_direction(time_major(index), direction) : x_.like(0);
    return graph_.add("broadcast", {given, concat({batch, hidden})});
  }

  /// The last states, then all hidden states.
  Values run_direction(std::size_t direction) const {
    const auto parameter = [&](LayerInput index) {
      return of_direction(wide_input(index), direction);
    };
    const Values biases = equal_parts(parameter(bias_input), 0, 2);
    const std::size_t each = cell_.default_activations.size();
    const auto activations = std::span(activations_).subspan(direction * each, each);
    Values inputs{project(x_, parameter(input_weights), biases[0]), parameter(hidden_weights)};
    for (std::size_t state = 0; state < cell_.states; ++state) {
      inputs.push_back(initial_state(state, direction));
    }
    Properties properties{{"reverse", direction == 1 || direction_ == "reverse"}};
    if (is_plain(activations)) {
      inputs.push_back(biases[1]);
      return graph_.add(message(cell_.name, "_steps"), inputs, properties, cell_.states + 1);
    }
    inputs.resize(4);
    inputs.insert(inputs.end(), {biases[1], mask_, parameter(peepholes_input)});
    add_cell_properties(activations, properties);
    return graph_.add("recurrent_steps", inputs, properties, cell_.states + 1);
  }

  bool couples_gates() const {
    return cell_.step == lstm_step && node_.property<bool>("input_forget");
  }
  bool resets_late() const {
    return cell_.step == gru_step && node_.property<bool>("linear_before_reset");
  }

  /// Whether lstm_steps or gru_steps computes it.
  bool is_plain(std::span<const Activation> activations) const {
    return (cell_.step == lstm_step || resets_late()) && !mask_ && !node_.input(peepholes_input) &&
           !node_.has("clip") && !couples_gates() &&
           std::ranges::equal(activations, cell_.default_activations, {}, &Activation::name);
  }

  void add_cell_properties(std::span<const Activation> activations, Properties& properties) const {
    std::vector<std::string> names;
    std::vector<double> alphas;
    std::vector<double> betas;
    for (const Activation& activation : activations) {
      names.push_back(activation.name);
      alphas.push_back(activation.alpha);
      betas.push_back(activation.beta);
    }
    properties.insert(properties.end(), {{"cell", cell_.name},
                                         {"activations", names},
                                         {"alphas", alphas},
                                         {"betas", betas},
                                         {"input_forget", couples_gates()},
                                         {"linear_before_reset", resets_late()}});
    if (node_.has("clip")) {
      properties.push_back({"clip", node_.property<double>("clip")});
    }
  }

  /// A sequence that is given length 0 ends in zeros, as it does in ONNX Runtime.
  Value last_state(Value state) const {
    if (!mask_) {
      return state;
    }
    const Value ran = reduce_along("any", mask_, {0});
    return graph_.add("where", {ran, state, state.like(0)});
  }

  Value stacked(Values parts, std::int64_t axis) const {
    for (Value& part : parts) {
      part = unsqueeze(part, {axis});
    }
    return parts.size() == 1 ? parts.front() : concat(parts, axis);
  }

  const Decomposition& node_;
  const CellKind& cell_;
  Graph graph_;
  DType dtype_;
  std::string direction_;
  std::size_t directions_;
  bool batch_first_;
  std::vector<Activation> activations_;
  Value x_;
  Value mask_;
};

void infer_step_mask(const Inference& node) {
  require(is_integer(node.dtype(0)), "the lengths must be integers, but are ", node.dtype(0));
  node.set_output(0, DType::boolean, {unknown_dim, unknown_dim, 1});
  const Shape x = node.shape(1);
  const Shape lengths = node.shape(0);
  require(x.size() >= 2 && lengths.size() == 1 && may_equal(lengths[0], x[1]), "lengths of shape ",
          lengths, " do not fit [steps, batch, ...] = ", x);
  node.set_output(0, DType::boolean, {x[0], x[1], 1});
}

void run_step_mask(const Call& call) {
  const Elements<std::int64_t> lengths(call.input(0));
  const std::int64_t steps = call.output(0).dim(0);
  for (const std::int64_t length : lengths) {
    require(length >= 0 && length <= steps, "length ", length, " is out of range for ", steps,
            " steps");
  }
  bool* within = call.output(0).data<bool>();
  for (std::int64_t step = 0; step < steps && !lengths.empty(); ++step) {
    within = std::transform(lengths.begin(), lengths.end(), within,
                            [step](std::int64_t length) { return step < length; });
  }
}

/// Declares what all layers have. The inputs are x, w, r, bias, lengths, the initial states and the
/// peepholes.
OpBuilder& as_layer(OpBuilder& op, const CellKind& cell) {
  return op.outputs(1, 1 + cell.states)
      .property("direction", "forward")
      .one_of({"forward", "reverse", "bidirectional"})
      .property("batch_first", false)
      .property("hidden_size", PropertyKind::integer)
      .at_least(0)
      .property("clip", PropertyKind::real)
      .at_least(0)
      .property("activations", PropertyKind::strings)
      .property("activation_alpha", PropertyKind::reals)
      .property("activation_beta", PropertyKind::reals)
      .decompose([cell](const Decomposition& node) { return LayerBuilder(node, cell).build(); });
}

}  // namespace

OPDOCK_REGISTER(step_mask, registry) {
  registry.op("step_mask", "[steps, batch, 1]: whether each step of x is within its entry's length")
      .internal()
      .inputs({"lengths", "x"})
      .infer(infer_step_mask)
      .kernel(run_step_mask)
      .zero_gradient();
}

OPDOCK_REGISTER(layers, registry) {
  as_layer(registry.op("rnn_layer", "A plain recurrent layer: all hidden states, and the last"),
           cell_named("rnn"))
      .inputs({"x", "w", "r", "bias?", "lengths?", "initial_hidden?"});
  as_layer(registry.op("gru_layer", "A GRU, gates in the order update, reset, candidate"),
           cell_named("gru"))
      .inputs({"x", "w", "r", "bias?", "lengths?", "initial_hidden?"})
      .property("linear_before_reset", false);
  as_layer(
      registry.op("lstm_layer", "An LSTM, gates in the order input, output, forget, candidate"),
      cell_named("lstm"))
      .inputs(
          {"x", "w", "r", "bias?", "lengths?", "initial_hidden?", "initial_cell?", "peepholes?"})
      .property("input_forget", false);
}

}  // namespace opdock::ops
