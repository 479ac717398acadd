// The float32 GEMM for operands that both change from run to run, so that nothing is packed ahead.
#pragma once

#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/matmul.hpp>

#include "simd/unpacked_gemm.hpp"

namespace opdock::cpu {

/// The plan for one shape, of which no size is 0. It holds no data, so threads can share it.
class DynamicGemm {
 public:
  /// It cuts the result into enough pieces to share `matrices` such GEMMs among the threads. The
  /// cuts do not change any result.
  DynamicGemm(const Kernels& kernels, const MatrixStack& left, const MatrixStack& right,
              Index matrices, Index threads);

  Index pieces() const { return down_ * across_; }
  /// In multiply-adds, or their equal in time.
  Index piece_work() const { return piece_work_; }
  /// `c` is dense.
  void run(const float* a, const float* b, float* c, Index piece, StopCheck& stop) const;

 private:
  enum class Method : std::uint8_t {
    rows,    ///< sums of B's rows, in place
    dots,    ///< dot products with B's columns, in place
    packed,  ///< the GEMM microkernel, on blocks of B that are packed as they are needed
  };

  /// Some tiles of rows, and some panels of columns.
  struct Piece {
    Index first_tile;
    Index end_tile;
    Index first_panel;
    Index end_panel;
  };

  Method choose_method() const;
  void cut(Index matrices, Index threads);
  Index row_of(Index tile) const { return (tile * tile_rows_) + std::min(tile, tall_tiles_); }
  Index column_of(Index panel) const {
    return ((panel * panel_vectors_) + std::min(panel, wide_panels_)) * kernels_->lanes;
  }

  void run_in_place(const float* a, const float* b, float* c, const Piece& piece,
                    StopCheck& stop) const;
  void run_packed(const float* a, const float* b, float* c, const Piece& piece,
                  StopCheck& stop) const;
  void pack_block(const float* b, Index depth, const Piece& piece, float* packed) const;
  void multiply_tile(GemmTile& tile, Index rows, const float* packed, float* c,
                     const Piece& piece) const;

  const Kernels* kernels_;
  /// One column is computed as one row, of the transposed product.
  bool swaps_;
  MatrixStack left_;
  MatrixStack right_;
  Method method_;
  Index block_depth_;
  Index tiles_;
  Index tile_rows_;
  Index tall_tiles_;
  Index panels_;
  Index panel_vectors_;
  Index wide_panels_;
  Index down_ = 1;
  Index across_ = 1;
  Index piece_work_ = 0;
};

}  // namespace opdock::cpu
