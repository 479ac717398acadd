// The arguments of the kernels of recurrent cells. Each takes some hidden units of one entry of a
// batch, in one time step. Gates are in ONNX's order.
#pragma once

#include "kernels.hpp"

namespace opdock::cpu {

struct CellActivation {
  enum class Function : std::uint8_t { sigmoid, tanh, clamped_affine };

  Function function;
  float slope = 1;
  float intercept = 0;
  Clamp clamp = {};
};

struct CellOptions {
  /// As ONNX lists them for the kind of cell.
  std::array<CellActivation, 3> activations;
  /// Of each gate's sum.
  Clamp clip = {};
  bool input_forget = false;
};

struct CellStep {
  const CellOptions* options;
  Index units;
  /// From one gate to the next, in `projected`, `bias` and `peepholes`.
  Index gate_stride;
  const float* projected;  ///< from the input
  const float* recurrent;  ///< from the hidden state: [gate, unit]
  const float* bias;       ///< of `recurrent`, or nullptr
  const float* peepholes;  ///< or nullptr
  const float* previous;
  /// An LSTM's, which is updated in place. The two halves of a GRU pass the update gate in it.
  float* cell;
  float* hidden;
};

/// For an LSTM with the default options, or such a GRU that resets after its product.
struct CellGradientStep {
  Index units;
  Index gate_stride;
  const float* projected;  ///< for an LSTM, the gates' whole sums
  const float* recurrent;  ///< a GRU's, with its bias
  /// An LSTM's cell or a GRU's hidden state, before the step.
  const float* previous;
  /// Two parts of the hidden state's gradient: from the step's output, and from the next step.
  const float* output_gradient;
  const float* hidden_gradient;
  /// Updated in place: the gradient of an LSTM's cell, or the part of a GRU's that bypasses the
  /// gates.
  float* carried;
  float* projected_gradient;
  float* recurrent_gradient;  ///< a GRU's
};

}  // namespace opdock::cpu
