// One time step of each kind of recurrent layer, in the equations and gate orders of ONNX.
#pragma once

#include <opdock/graph.hpp>
#include <optional>

#include "activation.hpp"

namespace opdock::ops {

struct CellOptions {
  std::optional<double> clip = {};
  bool input_forget = false;
  bool linear_before_reset = false;
};

/// The values that a step reads, in the graph of the loop's body.
struct Step {
  CellOptions options;
  std::span<const Activation> activations;
  Values states = {};    ///< the hidden state and, for an LSTM, the cell: [batch, hidden]
  Value projected = {};  ///< the input times its weights, plus their bias: [batch, gates * hidden]
  Value weights = {};    ///< of the hidden state: [gates * hidden, hidden]
  Value bias = {};       ///< of the hidden state, or nothing
  Value peepholes = {};  ///< [3 * hidden], or nothing
};

/// Each returns the next states.
Values rnn_step(const Step& step);
Values gru_step(const Step& step);
Values lstm_step(const Step& step);

struct CellKind {
  const char* name;
  std::int64_t gates;
  std::size_t states;
  std::vector<std::string> default_activations;
  Values (*step)(const Step&);
};

/// "rnn", "gru" or "lstm".
CellKind cell_named(std::string_view name);

/// x times the transpose of the weights, plus the bias if there is one.
Value project(Value x, Value weights, Value bias);
/// `count` equal parts of an axis, or as many absent values if x is absent.
Values equal_parts(Value x, std::int64_t axis, std::size_t count);

}  // namespace opdock::ops
