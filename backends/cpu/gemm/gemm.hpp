// The float32 GEMM behind convolutions, linear layers and attention: C = A B, where B is packed and
// the rows of A are read in place. "Depth" is the GEMM's K throughout.
#pragma once

#include <array>
#include <opdock/kernel.hpp>
#include <optional>
#include <span>
#include <vector>

#include "elementwise/activation.hpp"
#include "packed_matrix.hpp"

namespace opdock::cpu {

/// A ReLU or clip, which the microkernel applies, and then perhaps another function.
struct Activation {
  /// In place. It leaves the clamp to the caller.
  void apply_function(const Kernels& kernels, float* values, Index count) const;
  void apply_function(const Kernels& kernels, float* values, const Index* offsets, Index rows,
                      Index columns) const;

  Clamp clamp;
  ActivationFunction function;
};

/// Row i of the left operand begins at the offset of position i of `dims` under `strides`.
struct RowLayout {
  void offsets(Index first, Index count, Index* results) const;

  Shape dims;
  Shape strides;
};

/// The most rows that are multiplied with one panel before the next.
inline constexpr Index max_block_rows = 264;

struct GemmOperands {
  const float* a = nullptr;
  Index group_stride = 0;  ///< how far `a` moves for each group
  float* c = nullptr;
  Index c_stride = 0;
  const float* residual = nullptr;  ///< laid out as `c`
  Activation activation;
};

/// One of several GEMMs that have the same left operand.
struct GemmJob {
  PackedMatrix b;
  GemmOperands operands;
};

/// How many blocks to cut `rows` into, for tasks of one block and one of `panels`.
Index even_block_count(Index rows, Index max_rows, Index panels, Index workers,
                       Index min_rows = 4 * max_tile_rows);

/// The cache blocking of a GEMM of one shape. It holds no data, so threads can share it.
class GemmPlan {
 public:
  /// Each row of the left operand is these runs, one after another, whose elements are `step`
  /// apart. The rows of the result lie as `results` says, or else `c_stride` apart.
  GemmPlan(const Kernels& kernels, RowLayout rows, const std::vector<Run>& runs,
           std::optional<RowLayout> results = {}, Index step = 1);
  /// For a plain matrix.
  GemmPlan(const Kernels& kernels, Index rows, Index row_stride, Index depth)
      : GemmPlan(kernels, {{rows}, {row_stride}}, {{0, depth}}) {}

  void run(const PackedMatrix& b, const GemmOperands& operands, Threads threads) const {
    const GemmJob job{b, operands};
    run({&job, 1}, threads);
  }
  /// Each thread gets the same share of the columns of every job.
  void run(std::span<const GemmJob> jobs, Threads threads) const;
  /// On this thread, for `count` rows from `first` on, whose results begin at `operands.c` and are
  /// `c_stride` apart.
  void run_rows(const PackedMatrix& b, const GemmOperands& operands, Index first,
                Index count) const;
  /// The same for one panel, whose first column goes to `operands.c`.
  void run_rows(const PackedMatrix& b, Panel panel, const GemmOperands& operands, Index first,
                Index count) const;

 private:
  /// A block of the depth (KC), short enough for its part of a panel to stay in the cache.
  struct DepthBlock {
    Index first_run;
    Index run_count;
    Index depth;
    Index first;  ///< its position in the whole depth
  };

  /// Where some rows begin in the left operand and in the result.
  struct RowBlock {
    Index count;
    std::array<Index, max_block_rows> a_offsets;
    std::array<Index, max_block_rows> c_offsets;
  };

  /// `first_result` counts only for results that are `c_stride` apart.
  void locate(RowBlock& block, Index first, Index count, Index first_result, Index c_stride) const;
  void run_panel(const PackedMatrix& b, const Panel& panel, const GemmOperands& operands,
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
