// The shapes of lstm_steps and gru_steps, which run all the time steps of an LSTM or a GRU.
//   inputs:  projected [steps, batch, gates * hidden], r [gates * hidden, hidden], each state
//            [batch, hidden], and r's bias
//   outputs: each last state, and all hidden states [steps, batch, hidden]
#pragma once

#include <algorithm>
#include <opdock/kernel.hpp>

namespace opdock {

/// How many gates a cell has, and how many states: the hidden one, and an LSTM's cell state.
struct StepsKind {
  std::int64_t gates;
  std::size_t states;
};

inline constexpr StepsKind lstm_steps{4, 2};
inline constexpr StepsKind gru_steps{3, 1};

/// The shape of an input, or `expected` if that is absent or unranked. Fails if the two disagree.
inline Shape steps_input_shape(const Inference& node, std::size_t index, const Shape& expected) {
  const Type type = node.has_input(index) ? node.input(index) : Type();
  require(!type.ranked || std::ranges::equal(type.shape, expected, may_equal), "input ", index,
          " has shape ", type.shape, ", but ", expected, " is expected");
  return type.ranked ? type.shape : expected;
}

/// Checks the projected input and the states, and sets every output. It does not check the weights.
inline void infer_sequence(const Inference& node, StepsKind kind, std::int64_t hidden) {
  const DType dtype = node.common_dtype();
  const Shape projected =
      steps_input_shape(node, 0, {unknown_dim, unknown_dim, multiply_dims(kind.gates, hidden)});
  for (std::size_t state = 0; state < kind.states; ++state) {
    steps_input_shape(node, 2 + state, {projected[1], hidden});
    node.set_output(state, dtype, {projected[1], hidden});
  }
  node.set_output(kind.states, dtype, {projected[0], projected[1], hidden});
}

}  // namespace opdock
