// The right operand of an int8 matmul that is not constant, as in attention, is packed in each run.
//
// Its values are packed as int8. Its zero point, if that is not 0 then, is taken off in one or two
// more passes over the depth, whose weights are all alike.
#pragma once

#include <memory>
#include <optional>

#include "gemm/gemm.hpp"
#include "int8_weights.hpp"

namespace opdock::cpu::quantized {

class RunTimeWeights {
 public:
  /// `shape` is [batch..., depth, columns], with a matrix and a column. `zero_point` is the stored
  /// byte, if it is known before the run.
  RunTimeWeights(DType dtype, const Shape& shape, std::optional<std::uint8_t> zero_point,
                 const QuantizedKernels& kernels);

  /// The panels of each matrix.
  const std::shared_ptr<const PackedInt8Weights>& panels() const { return panels_; }
  std::size_t scratch_bytes() const;
  /// The packed matrices come first in the scratch, and then their sums, which it returns.
  const std::int32_t* pack(const std::uint8_t* values, std::uint8_t zero_point, std::byte* scratch,
                           Threads threads) const;

 private:
  /// As an int8, when the values are.
  int signed_zero(std::uint8_t zero_point) const { return ((zero_point ^ flip_) ^ 128) - 128; }
  /// Fills the panel's later passes, and corrects its sums.
  void subtract_zero(int zero, const Int8Panel& panel, std::int8_t* weights,
                     std::int32_t* sums) const;

  const QuantizedKernels* kernels_;
  std::int32_t flip_;
  Index matrices_;
  Index depth_;
  std::shared_ptr<const PackedInt8Weights> panels_;
};

}  // namespace opdock::cpu::quantized
