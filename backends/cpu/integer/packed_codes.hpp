// Quantised weights, less their zero points, packed into the panels that the register tile reads.
//
// A weight less its zero point needs nine bits, and without VNNI x86 saturates the sum of two
// products. So a panel holds as much of each weight as is safe on its target, and the few steps
// with something left over are repeated with the rest. That keeps every product exact.
#pragma once

#include <array>
#include <opdock/kernel.hpp>
#include <vector>

#include "vector/kernels.hpp"

namespace opdock::cpu::integer {

/// Weights as the model has them. Each group's columns follow those of the one before.
struct CodeMatrix {
  static constexpr Index no_weight = -1;

  TensorView codes;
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
};

struct CodePanel {
  Index first_column;
  Index columns;
  Index vectors;
  Index input_offset;
  /// Where it begins in PackedCodes::weights.
  Index offset;
  std::array<Index, most_tile_vectors> repeat_counts = {};
  std::vector<std::int32_t> repeated_steps = {};
  std::vector<std::int8_t> repeated_weights = {};
};

struct PackedCodes {
  PackedCodes(const CodeMatrix& matrix, const CodeKernels& kernels, Threads threads);

  Index steps;
  Index columns;
  bool is_depthwise;
  std::vector<CodePanel> panels;
  Tensor weights;
  /// For each column. The left operand's zero point times this is taken off its sums.
  std::vector<std::int32_t> weight_sums;
};

}  // namespace opdock::cpu::integer
