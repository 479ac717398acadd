// The arguments of the kernels of max and average pooling.
#pragma once

#include <cstdint>

namespace opdock::cpu {

using Index = std::int64_t;

/// The taps of one window along one axis that fall on the input.
struct WindowTaps {
  Index offset;  ///< of the first, in elements
  Index count;
};

/// Some lines of output pixels of one plane, in which each pixel has `channels` elements: one in
/// NCHW. The lines of the input that a window spans are first combined into one line of `scratch`,
/// and then its neighbouring pixels are. So a window costs the sum of its sides, not their product.
struct PoolBand {
  const float*
      input;  ///< at the first pixel of a line that is read, in the first slice of the depth
  Index slices;
  Index slice_step;
  const WindowTaps* rows;  ///< for each line
  Index row_step;
  Index lines;
  /// Each line of `scratch` has so many elements of padding, of the input, and of padding.
  Index before;
  Index inside;
  Index after;
  float* scratch;
  Index pitch;  ///< of `scratch`: at least two vectors more than a line
  Index channels;
  Index pixels;
  Index stride;  ///< in pixels
  Index taps;
  Index tap_step;
  /// A mean's divisor is the product of these three.
  float slice_divisor;
  const float* row_divisors;
  const float* pixel_divisors;
  float* output;
  Index output_pitch;
};

}  // namespace opdock::cpu
