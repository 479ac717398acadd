// Where a convolution finds each patch of a channels-last input. Padding is made real, by one copy
// into scratch memory; every patch is then the same offsets from its own corner, so the kernels
// need neither an im2col matrix nor a test for the border.
#pragma once

#include <opdock/graph.hpp>
#include <opdock/shapes/window.hpp>
#include <vector>

#include "product.hpp"

namespace opdock::cpu {

/// Whether the node's strides, and the border around its input, are of a size that is meant. One
/// that is not is left to the portable kernel, which never makes padding real.
bool has_moderate_window(Node node, const Shape& size);

class Patches {
 public:
  /// `input` is [batch, size..., channels]. A negative pad leaves cells out.
  Patches(const Shape& input, const Window& window);

  /// The corner of each output pixel's patch.
  const RowLayout& corners() const { return corners_; }
  /// From a corner to each tap, in the row-major order of the window.
  const std::vector<Index>& tap_offsets() const { return tap_offsets_; }
  /// A patch as a row of a product: so many channels at each tap.
  std::vector<Run> runs(Index channels) const;
  std::size_t scratch_bytes() const;
  /// What the offsets refer to: the input, or its padded copy in the scratch.
  const float* prepare(const float* input, std::byte* scratch, Threads threads) const;

 private:
  Shape input_;
  Shape padded_;
  Shape pad_begin_;
  RowLayout corners_;
  std::vector<Index> tap_offsets_;
};

}  // namespace opdock::cpu
