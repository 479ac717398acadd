#include "dynamic_gemm.hpp"

#include <algorithm>
#include <opdock/shapes/sizes.hpp>
#include <opdock/tensor.hpp>

#include "workspace.hpp"

namespace opdock::cpu {
namespace {

/// A packed block of B stays in L2 while the rows of A pass it: 384 KiB with AVX-512, and half of
/// that otherwise.
constexpr Index packed_depth = 384;
constexpr Index packed_vectors = 16;
/// The tiles of a transposed A that are turned into rows at once.
constexpr Index strip_tiles = 8;
/// A B of this many elements stays in L1, whatever its layout.
constexpr Index cached_elements = 8 << 10;

MatrixStack transposed_matrix(const MatrixStack& matrix) {
  return {{}, matrix.columns, matrix.rows, matrix.column_stride, matrix.row_stride};
}

float* packing_memory(Index size) {
  thread_local Workspace workspace;
  return workspace.floats(size);
}

}  // namespace

DynamicGemm::DynamicGemm(const Kernels& kernels, const MatrixStack& left, const MatrixStack& right,
                         Index matrices, Index threads)
    : kernels_(&kernels),
      swaps_(right.columns == 1 && left.rows > 1),
      left_(swaps_ ? transposed_matrix(right) : left),
      right_(swaps_ ? transposed_matrix(left) : right),
      method_(choose_method()),
      tiles_(divide_rounding_up(left_.rows, max_tile_rows)),
      tile_rows_(left_.rows / tiles_),
      tall_tiles_(left_.rows % tiles_) {
  const Index vectors = divide_rounding_up(right_.columns, kernels.lanes);
  panels_ = divide_rounding_up(vectors, kernels.tile_vectors);
  panel_vectors_ = vectors / panels_;
  wide_panels_ = vectors % panels_;

  // A wide B is read a few rows at a time, each of them a stream for the hardware's prefetcher.
  // Other blocks only keep the sums short, which bounds their rounding errors.
  constexpr Index streamed_rows = 16;
  const bool streams = method_ == Method::rows && right_.columns > 64 &&
                       right_.rows * right_.columns > cached_elements;
  const Index max_depth = method_ == Method::dots ? packed_depth * kernels.lanes
                                                  : (streams ? streamed_rows : packed_depth);
  block_depth_ = max_depth;
  if (method_ == Method::packed) {
    block_depth_ = divide_rounding_up(right_.rows, divide_rounding_up(right_.rows, max_depth));
  }
  cut(matrices, threads);
}

DynamicGemm::Method DynamicGemm::choose_method() const {
  const Index rows = left_.rows;
  const Index depth = left_.columns;
  // Packing an element costs as much as about four rows' multiply-adds with it, and the reduction
  // of a dot product as much as 40 of its terms.
  const bool has_dots = left_.column_stride == 1 && right_.row_stride == 1;
  if (has_dots && (right_.column_stride != 1 || depth > 4) &&
      (rows <= 4 || (rows <= 16 && depth >= 8 * rows) || (right_.columns <= 4 && depth >= 32))) {
    return Method::dots;
  }
  const bool is_cached = depth * right_.columns <= cached_elements && left_.column_stride <= 256;
  return right_.column_stride == 1 && (rows <= 12 || is_cached) ? Method::rows : Method::packed;
}

void DynamicGemm::cut(Index matrices, Index threads) {
  constexpr Index min_piece_work = 1 << 19;
  constexpr Index call_work = 512;
  // With few rows or columns, reading the other operand takes the time.
  const Index work = std::max<Index>(left_.rows, 4) * left_.columns * column_of(panels_);
  if (method_ == Method::packed) {
    across_ = divide_rounding_up(panels_, packed_vectors / kernels_->tile_vectors);
  }
  while (matrices * pieces() % threads != 0 && matrices * pieces() < 8 * threads &&
         work / (pieces() + 1) >= min_piece_work) {
    // Each cut across the rows makes another thread read or pack all of B.
    const bool is_wide = right_.columns / across_ >= std::min<Index>(left_.rows / down_, 256);
    if (across_ < panels_ && (is_wide || down_ == tiles_)) {
      ++across_;
    } else if (down_ < tiles_) {
      ++down_;
    } else {
      break;
    }
  }
  piece_work_ = call_work + (work / pieces());
}

void DynamicGemm::run(const float* a, const float* b, float* c, Index piece,
                      StopCheck& stop) const {
  if (swaps_) {
    std::swap(a, b);
  }
  Piece part{0, tiles_, 0, panels_};
  if (pieces() > 1) {
    const Index down = piece % down_;
    const Index across = piece / down_;
    part = {down * tiles_ / down_, (down + 1) * tiles_ / down_, across * panels_ / across_,
            (across + 1) * panels_ / across_};
  }
  if (method_ == Method::packed) {
    run_packed(a, b, c, part, stop);
  } else {
    run_in_place(a, b, c, part, stop);
  }
}

void DynamicGemm::run_in_place(const float* a, const float* b, float* c, const Piece& piece,
                               StopCheck& stop) const {
  // A block of the result stays in the cache while the depth is added to it.
  constexpr Index block_rows = 48;
  const Index block_columns = left_.rows <= 2 ? 4096 : 1024;
  const auto multiply = method_ == Method::dots ? kernels_->dot_gemm : kernels_->unpacked_gemm;
  const Index end_row = row_of(piece.end_tile);
  const Index end_column = std::min(column_of(piece.end_panel), right_.columns);
  UnpackedGemm gemm{};
  gemm.a_stride = left_.row_stride;
  gemm.a_step = left_.column_stride;
  gemm.b_stride = method_ == Method::dots ? right_.column_stride : right_.row_stride;
  gemm.c_stride = right_.columns;
  for (Index row = row_of(piece.first_tile); row < end_row; row += block_rows) {
    gemm.rows = std::min(block_rows, end_row - row);
    for (Index column = column_of(piece.first_panel); column < end_column;
         column += block_columns) {
      gemm.columns = std::min(block_columns, end_column - column);
      gemm.c = c + (row * right_.columns) + column;
      for (Index done = 0; done < left_.columns; done += block_depth_) {
        gemm.depth = std::min(block_depth_, left_.columns - done);
        gemm.a = a + (row * left_.row_stride) + (done * left_.column_stride);
        gemm.b = b + (done * right_.row_stride) + (column * right_.column_stride);
        gemm.accumulates = done > 0;
        multiply(gemm);
        stop.after(gemm.rows * gemm.columns * gemm.depth / 16);
      }
    }
  }
}

void DynamicGemm::pack_block(const float* b, Index depth, const Piece& piece, float* packed) const {
  const bool is_transposed = right_.column_stride != 1;
  // Rows go a few at a time through all the panels, so that each is read as one stream.
  const Index chunk = is_transposed ? depth : 8;
  for (Index row = 0; row < depth; row += chunk) {
    for (Index panel = piece.first_panel; panel < piece.end_panel; ++panel) {
      const Index first = column_of(panel);
      const Index width = column_of(panel + 1) - first;
      (is_transposed ? kernels_->pack_columns : kernels_->pack_rows)(
          b + (row * right_.row_stride) + (first * right_.column_stride),
          is_transposed ? right_.column_stride : right_.row_stride, std::min(chunk, depth - row),
          std::min(width, right_.columns - first),
          packed + ((first - column_of(piece.first_panel)) * depth) + (row * width), width);
    }
  }
}

void DynamicGemm::multiply_tile(GemmTile& tile, Index rows, const float* packed, float* c,
                                const Piece& piece) const {
  const auto& microkernels = kernels_->of(PanelFormat::float32).microkernels[rows - 1];
  for (Index panel = piece.first_panel; panel < piece.end_panel; ++panel) {
    const Index first = column_of(panel);
    const Index vectors = panel_vectors_ + (panel < wide_panels_ ? 1 : 0);
    tile.b = packed;
    tile.c = c + first;
    tile.columns = std::min(vectors * kernels_->lanes, right_.columns - first);
    microkernels[vectors - 1](tile);
    packed += vectors * kernels_->lanes * tile.runs->length;
  }
}

void DynamicGemm::run_packed(const float* a, const float* b, float* c, const Piece& piece,
                             StopCheck& stop) const {
  const bool turns_rows = left_.column_stride != 1;
  const Index width = column_of(piece.end_panel) - column_of(piece.first_panel);
  const Index strip_stride = divide_rounding_up(block_depth_, kernels_->lanes) * kernels_->lanes;
  float* packed = packing_memory((width * block_depth_) +
                                 (turns_rows ? strip_tiles * max_tile_rows * strip_stride : 0));
  float* strip = packed + (width * block_depth_);
  const Index a_stride = turns_rows ? strip_stride : left_.row_stride;
  std::array<Index, max_tile_rows> a_offsets{};
  std::array<Index, max_tile_rows> c_offsets{};
  for (Index row = 0; row < max_tile_rows; ++row) {
    a_offsets[row] = row * a_stride;
    c_offsets[row] = row * right_.columns;
  }
  Run run{};
  GemmTile tile{};
  tile.row_offsets = a_offsets.data();
  tile.c_offsets = c_offsets.data();
  tile.a_step = 1;
  tile.runs = &run;
  tile.run_count = 1;
  tile.prefetch = reinterpret_cast<const char*>(packed);
  for (Index done = 0; done < left_.columns; done += block_depth_) {
    run.length = std::min(block_depth_, left_.columns - done);
    tile.accumulates = done > 0;
    pack_block(b + (done * right_.row_stride), run.length, piece, packed);
    for (Index first = piece.first_tile; first < piece.end_tile; first += strip_tiles) {
      const Index end = std::min(first + strip_tiles, piece.end_tile);
      tile.a = a + (row_of(first) * left_.row_stride) + (done * left_.column_stride);
      if (turns_rows) {
        kernels_->pack_columns(tile.a, left_.column_stride, row_of(end) - row_of(first), run.length,
                               strip, strip_stride);
        tile.a = strip;
      }
      for (Index index = first; index < end; ++index) {
        const Index rows = row_of(index + 1) - row_of(index);
        multiply_tile(tile, rows, packed, c + (row_of(index) * right_.columns), piece);
        tile.a += rows * a_stride;
      }
      stop.after((end - first) * width * run.length / 2);
    }
  }
}

}  // namespace opdock::cpu
