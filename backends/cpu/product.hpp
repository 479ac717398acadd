// The product of rows, read in place, with a packed matrix: the engine of convolutions, linear
// layers and attention.
#pragma once

#include <array>
#include <opdock/kernel.hpp>
#include <optional>
#include <vector>

#include "packed_matrix.hpp"

namespace opdock::cpu {

/// A clamp, and then perhaps a function.
struct Activation {
  /// In place. It leaves the clamp to the caller.
  void apply_function(const Kernels& kernels, float* values, Index count) const;
  void apply_function(const Kernels& kernels, float* values, const Index* offsets, Index rows,
                      Index columns) const;

  Clamp clamp;
  std::optional<Unary> function;
  float parameter = 0;
};

/// Row i of the left operand begins at the offset of position i of `dims` under `strides`.
struct RowLayout {
  void offsets(Index first, Index count, Index* results) const;

  Shape dims;
  Shape strides;
};

/// The most rows that are multiplied with one panel before the next.
inline constexpr Index max_block_rows = 264;

struct ProductOperands {
  const float* a = nullptr;
  Index group_stride = 0;  ///< how far `a` moves for each group
  float* c = nullptr;
  Index c_stride = 0;
  const float* residual = nullptr;  ///< laid out as `c`
  Activation activation;
};

/// How a product of one shape is cut up. It holds no data, so threads can share it.
class ProductPlan {
 public:
  /// Each row of the left operand is these runs, one after another, whose elements are `step`
  /// apart. The rows of the result lie as `results` says, or else `c_stride` apart.
  ProductPlan(const Kernels& kernels, RowLayout rows, const std::vector<Run>& runs,
              std::optional<RowLayout> results = {}, Index step = 1);
  /// For a plain matrix.
  ProductPlan(const Kernels& kernels, Index rows, Index row_stride, Index depth)
      : ProductPlan(kernels, {{rows}, {row_stride}}, {{0, depth}}) {}

  void run(const PackedMatrix& b, const ProductOperands& operands, Threads threads) const;
  /// On this thread, for `count` rows from `first` on, whose results begin at `operands.c` and are
  /// `c_stride` apart.
  void run_rows(const PackedMatrix& b, const ProductOperands& operands, Index first,
                Index count) const;
  /// The same for one panel, whose first column goes to `operands.c`.
  void run_rows(const PackedMatrix& b, Panel panel, const ProductOperands& operands, Index first,
                Index count) const;

 private:
  /// Part of the depth, short enough for its part of a panel to stay in cache.
  struct DepthBlock {
    Index first_run;
    Index run_count;
    Index depth;
  };

  /// Where some rows begin in the left operand and in the result.
  struct RowBlock {
    Index count;
    std::array<Index, max_block_rows> a_offsets;
    std::array<Index, max_block_rows> c_offsets;
  };

  /// `first_result` counts only for results that are `c_stride` apart.
  void locate(RowBlock& block, Index first, Index count, Index first_result, Index c_stride) const;
  void run_panel(const PackedMatrix& b, const Panel& panel, const ProductOperands& operands,
                 const RowBlock& rows) const;

  const Kernels* kernels_;
  RowLayout rows_;
  std::optional<RowLayout> results_;
  Index step_;
  Index depth_ = 0;
  std::vector<Run> runs_;
  std::vector<DepthBlock> blocks_;
};

}  // namespace opdock::cpu
