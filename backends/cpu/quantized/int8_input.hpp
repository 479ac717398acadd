// The left operand of an int8 GEMM, in the form that the microkernel reads. It is copied only if it
// needs padding, the other signedness, or room after its end for a read of whole steps or vectors.
#pragma once

#include <opdock/kernel.hpp>

#include "quantized/microkernels/kernels.hpp"

namespace opdock::cpu::quantized {

class Int8Input {
 public:
  /// `before` and `after` have an entry for each axis between the first and the last, or none.
  Int8Input(const Shape& input, const Shape& before, const Shape& after, std::uint8_t flip,
            bool reads_beyond);

  const Shape& shape() const { return padded_; }
  std::size_t scratch_bytes() const;
  /// The border gets `zero_point`, as the input would store it.
  const std::uint8_t* prepare(const Call& call, std::uint8_t zero_point) const;

 private:
  void pad(const Call& call, std::uint8_t border) const;

  Shape input_;
  Shape padded_;
  Shape before_;
  std::uint8_t flip_;
  bool is_copied_;
};

}  // namespace opdock::cpu::quantized
