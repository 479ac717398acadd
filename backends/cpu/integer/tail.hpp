// The nodes after a product of codes that are applied while its sums are in cache.
#pragma once

#include "../epilogue.hpp"
#include "layers.hpp"

namespace opdock::cpu::integer {

/// Reads the nodes that follow a product, one after another.
class ColumnSteps {
 public:
  /// The product has `columns` entries along the axis that `later_axes` follow.
  ColumnSteps(Value product, Index columns, std::size_t later_axes)
      : result_(product), columns_(columns), later_axes_(later_axes) {}

  Value result() const { return result_; }
  /// Passes the next node if it is this op, with an operand that has a number for each column, and
  /// gives that operand.
  Value take(const char* op, bool accepts_one_number = false);
  /// Passes a cast to float32.
  bool take_cast();
  /// Passes a residual sum and an activation.
  Epilogue take_epilogue(const Kernels& kernels);

 private:
  Value result_;
  Index columns_;
  std::size_t later_axes_;
};

/// In the order in which they apply. Each may be absent.
struct Tail {
  Value sum_bias = {};
  Value scale = {};
  Value bias = {};
  Value residual = {};
  Activation activation = {};
  Coding coding = {};
  Result kind = Result::sums;
  Value result = {};  ///< the last value that it covers
};

Tail find_tail(ColumnSteps steps, const Kernels& kernels);

}  // namespace opdock::cpu::integer
