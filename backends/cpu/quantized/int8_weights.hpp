// int8 weights, less their zero points, packed into the panels that the microkernel reads.
//
// A weight less its zero point needs nine bits, and without VNNI x86 saturates the sum of two
// products (vpmaddubsw). So a panel holds as much of each weight as is safe on its target, and the
// few steps with a remainder are repeated with that. This keeps the GEMM exact.
#pragma once

#include <array>
#include <opdock/kernel.hpp>
#include <vector>

#include "quantized/microkernels/kernels.hpp"

namespace opdock::cpu::quantized {

/// Weights as the model has them. Each group's columns follow those of the one before.
struct Int8Matrix {
  static constexpr Index no_weight = -1;

  TensorView values;
  TensorView zero_points;  ///< one, one for each column, or nothing
  Index columns;
  Index column_stride;
  /// For each step, where its step_depth weights of a column are, or no_weight.
  std::vector<Index> places;
  Index groups = 1;
  /// How far the left operand moves for each group.
  Index group_inputs = 0;
  /// Whether each column reads its own element of the left operand. That is one group.
  bool is_depthwise = false;
  /// A depthwise layer can take this many adjacent pixels as one, with so many times the columns.
  Index pixels = 1;
};

struct Int8Panel {
  Index first_column;
  Index columns;
  Index vectors;
  Index input_offset;
  /// Where it begins in PackedInt8Weights::weights.
  Index offset;
  /// A depthwise panel repeats all its steps, and has the remainders after its weights.
  Index steps;
  std::array<Index, max_tile_vectors> repeat_counts = {};
  std::vector<std::int32_t> repeated_steps = {};
  std::vector<std::int8_t> repeated_weights = {};
};

struct PackedInt8Weights {
  PackedInt8Weights(const Int8Matrix& matrix, const QuantizedKernels& kernels, Threads threads);
  /// Only the panels, for weights that are packed in each run. They go over the depth `passes`
  /// times.
  PackedInt8Weights(Index depth, Index channel_count, Index passes,
                    const QuantizedKernels& kernels);

  Index steps;
  Index channels;
  /// The channels of Int8Matrix::pixels pixels.
  Index columns;
  bool is_depthwise;
  /// The most steps that a panel has.
  Index max_steps;
  std::vector<Int8Panel> panels;
  Index bytes = 0;
  Tensor weights;
  /// For each channel. The left operand's zero point times this is taken off its sums.
  std::vector<std::int32_t> weight_sums;
};

}  // namespace opdock::cpu::quantized
