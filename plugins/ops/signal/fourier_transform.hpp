// The fast Fourier transform for any length.
#pragma once

#include <complex>
#include <cstddef>
#include <opdock/kernels/buffer.hpp>

namespace opdock::ops {

using Samples = Buffer<std::complex<double>>;

/// The forward transform of one length, in n log n steps: radix 2 for a power of two, and else
/// Bluestein's convolution with a chirp, at a power of two. Several threads may apply it at once.
class FourierTransform {
 public:
  explicit FourierTransform(std::size_t length);

  /// Replaces `length` samples by their spectrum.
  void apply(Samples& samples) const;

 private:
  void apply_radix_two(Samples& samples) const;

  Samples roots_;
  Samples chirp_;  ///< empty for a power of two
  Samples chirp_spectrum_;
};

}  // namespace opdock::ops
