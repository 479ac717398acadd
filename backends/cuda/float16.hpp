// Runs a routine that takes float16 on float32 tensors, through copies in its scratch memory.
#pragma once

#include <array>
#include <memory>

#include "compiler.hpp"

namespace opdock::cuda {

/// The elements from the first to the last of each of a routine's gpu::Operands, or 0.
struct OperandSpans {
  std::array<std::int64_t, 4> inputs{};
  std::int64_t bias = 0;
  std::int64_t residual = 0;
  std::int64_t result = 0;
};

class Float16Converter {
 public:
  explicit Float16Converter(const Context& context);

  /// An operand with no span stays float32. The result must have no gaps.
  gpu::Routine around(gpu::Routine routine, const OperandSpans& spans) const;

 private:
  std::shared_ptr<const Module> narrow_;
  std::shared_ptr<const Module> widen_;
};

}  // namespace opdock::cuda
