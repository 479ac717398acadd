// The int8 GEMM: rows that are read in place, times packed weights, accumulated in int32.
#pragma once

#include <vector>

#include "gemm/gemm.hpp"
#include "int8_epilogue.hpp"
#include "int8_input.hpp"
#include "int8_weights.hpp"
#include "layers.hpp"

namespace opdock::cpu::quantized {

/// An int8 GEMM of one shape. It holds no data, so threads can share it.
struct Int8Gemm {
  struct Operands {
    Int8Input::Source a;
    /// The packed matrices, one after another, as are their weight_sums.
    const std::int8_t* weights;
    OutputKind result;
    ColumnSources columns;
    /// The fields that all rows share, with pointers to the first column. The output is dense.
    EpilogueArgs epilogue;
    Activation activation;
    const ByteEpilogue* bytes;
    const std::uint8_t* byte_residual;
  };

  void run(const PackedInt8Weights& b, const Operands& operands, Threads threads) const;

  Target target;
  RowLayout rows;
  /// Where each row's residual is, if there is one.
  RowLayout residual_rows;
  /// The same for the residual of the ByteEpilogue.
  RowLayout byte_residual_rows;
  /// See Int8Tiles.
  std::vector<Index> step_offsets;
  /// The rows are so many equal batches, and this gives the number of each one's matrix.
  RowLayout matrices = {{1}, {0}};
};

}  // namespace opdock::cpu::quantized
