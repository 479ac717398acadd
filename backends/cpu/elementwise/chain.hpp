// Elementwise fusion. A chain takes a chunk of elements through all its ops before the next chunk,
// so intermediate values stay in L1. A lone op is a chain of one.
#pragma once

#include <memory>
#include <opdock/fusion/elementwise_groups.hpp>

#include "steps.hpp"

namespace opdock::cpu {

inline constexpr GroupLimits chain_limits{.inputs = 8, .nodes = 48};
/// Eight buffers of this many floats fill an L1 cache, and a call for each op costs little.
inline constexpr Index chain_chunk = 1024;

/// Room for one block of any dtype.
struct alignas(64) ElementBlock {
  /// Fills it with one element.
  BlockOperand repeat(const std::byte* element, Index size, const ElementwiseKernels& kernels);

  std::array<std::byte, (function_block * sizeof(double)) + repeat_overrun> bytes;
};

class Chain {
 public:
  Chain(const ElementwiseGroup& group, StepMatcher& matcher);

  /// The output may be an input whose elements have the same size.
  void run(const BlockOperand* inputs, std::byte* output, Index count) const;
  void run_on_arrays(const void* const* inputs, void* output, Index count) const;

  const ElementwiseKernels& kernels() const { return *kernels_; }
  /// In the unit of FunctionSignature::cost.
  Index cost() const { return cost_; }

 private:
  class Builder;
  class PortableCall;

  /// Where an operand or a result lies.
  struct Place {
    enum class Kind : std::uint8_t { input, output, buffer, constant };

    Kind kind;
    std::size_t index;
    Index size;  ///< of an element
  };

  struct Link {
    const ElementwiseFunction* function;
    std::shared_ptr<const PortableCall> portable;  ///< if there is no function
    std::vector<Place> operands;
    Place result;
  };

  void run_links(const BlockOperand* inputs, Index first_block, std::byte* output, Index count,
                 std::byte* buffers) const;
  void run_last_block(const BlockOperand* inputs, Index block, std::byte* output, Index count,
                      std::byte* buffers) const;
  void run_portable(const Link& link, const BlockOperand* operands, std::byte* result,
                    Index count) const;

  const ElementwiseKernels* kernels_;
  std::vector<Index> input_sizes_;
  std::vector<ElementBlock> constants_;
  std::size_t buffer_count_ = 0;
  std::vector<Link> links_;
  Index cost_ = 0;
};

}  // namespace opdock::cpu
