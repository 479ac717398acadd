// The epilogue of a GEMM or convolution: the residual add and the activation, applied while the
// tile is in registers or L1. `add_layer` compiles any layer together with its epilogue.
#pragma once

#include <functional>
#include <opdock/graph.hpp>

#include "gemm.hpp"
#include "weight_packing.hpp"

namespace opdock::cpu {

struct Epilogue {
  Value residual;  ///< or nothing
  Activation activation;
  Value result;  ///< the last value that it covers
};

/// Matches the nodes that can be fused after `value`, a float32 of known rank.
Epilogue find_epilogue(Value value, const Kernels& kernels);

struct LayerCall {
  const float* input;
  const float* weights;  ///< packed
  const float* bias;     ///< or nullptr
  std::byte* scratch;
  float* output;
  const float* residual;  ///< in the output's shape, or nullptr
  Activation activation;
  Threads threads;
  /// In place of `input`: the tensors that a concatenation of channels would have joined.
  std::span<const opdock_tensor* const> parts = {};
  /// Of the weights. It is float32 unless their Packing allows another.
  PanelFormat format = PanelFormat::float32;
};

/// A layer for one input shape.
struct LayerPlan {
  std::function<void(const LayerCall&)> run;
  std::size_t scratch_bytes = 0;
};

struct Layer {
  Packing packing;
  /// The output shape before the residual broadcasts. It checks the input's, which may be symbolic.
  std::function<Shape(const Shape& input)> output_shape;
  std::function<LayerPlan(const Shape& input)> plan;
  /// Whether it takes LayerCall::parts, of which all but the last are whole vectors.
  bool reads_parts = false;
};

struct LayerInputs {
  Value input;
  Value residual;  ///< or nothing
  Value packed_weights;
  Value bias;  ///< or nothing
};

/// Adds the layer. Whether the residual has the layer's shape shows only at run time; if it does
/// not, the sum broadcasts in a pass of its own.
Value add_layer(Node origin, const std::string& label, Layer layer, const LayerInputs& inputs,
                const Activation& activation, const Kernels& kernels);

}  // namespace opdock::cpu
