// Recurrent layers. x is [steps, batch, features], and the other tensors are laid out as in ONNX.
#include "layer.hpp"

OPDOCK_PLUGIN("ops_recurrent", "0.1.0", registry) {
  using namespace opdock::ops;
  as_layer(registry.op("rnn_layer", "A plain recurrent layer: all hidden states, and the last"),
           {.gates = 1, .states = 1, .default_activations = {"Tanh"}, .step = rnn_step})
      .inputs({"x", "w", "r", "bias?", "lengths?", "initial_hidden?"});
  as_layer(registry.op("gru_layer", "A GRU, gates in the order update, reset, candidate"),
           {.gates = 3, .states = 1, .default_activations = {"Sigmoid", "Tanh"}, .step = gru_step})
      .inputs({"x", "w", "r", "bias?", "lengths?", "initial_hidden?"})
      .property("linear_before_reset", false);
  as_layer(
      registry.op("lstm_layer", "An LSTM, gates in the order input, output, forget, candidate"),
      {.gates = 4,
       .states = 2,
       .default_activations = {"Sigmoid", "Tanh", "Tanh"},
       .step = lstm_step})
      .inputs(
          {"x", "w", "r", "bias?", "lengths?", "initial_hidden?", "initial_cell?", "peepholes?"})
      .property("input_forget", false);
  define_steps(registry);
  define_step_mask(registry);
}
