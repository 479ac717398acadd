// The int8 GEMM: rows that are read in place, times packed weights, accumulated in int32.
#pragma once

#include <vector>

#include "gemm/gemm.hpp"
#include "int8_weights.hpp"
#include "layers.hpp"

namespace opdock::cpu::quantized {

/// An int8 GEMM of one shape. It holds no data, so threads can share it.
struct Int8Gemm {
  struct Operands {
    const std::uint8_t* a;
    OutputKind result;
    /// The fields that all rows share, with pointers to the first column. The output is dense.
    EpilogueArgs epilogue;
    Activation activation;
  };

  void run(const PackedInt8Weights& b, const Operands& operands, Threads threads) const;

  Target target;
  RowLayout rows;
  /// Where each row's residual is, if there is one.
  RowLayout residual_rows;
  std::vector<Index> step_offsets;
};

}  // namespace opdock::cpu::quantized
