// The product of rows of codes, read in place, with packed weights.
#pragma once

#include <vector>

#include "../product.hpp"
#include "layers.hpp"
#include "packed_codes.hpp"

namespace opdock::cpu::integer {

/// How a product of one shape finds its rows. It holds no data, so threads can share it.
struct CodeProduct {
  struct Operands {
    const std::uint8_t* a;
    Result result;
    /// What is the same for all rows, with pointers to the first column. The rows are dense.
    SumRows finish;
    Activation activation;
  };

  void run(const PackedCodes& b, const Operands& operands, Threads threads) const;

  Target target;
  RowLayout rows;
  /// Where each row's residual is, if there is one.
  RowLayout residual_rows;
  std::vector<Index> step_offsets;
};

}  // namespace opdock::cpu::integer
