// The fast Fourier transform for any length.
#pragma once

#include <complex>
#include <cstddef>
#include <opdock/kernels/buffer.hpp>

namespace opdock::ops {

using Samples = Buffer<std::complex<double>>;

/// The forward transform of one length, in n log n steps: Stockham's algorithm if the length has
/// only small factors, and else Bluestein's convolution with a chirp, at a power of two. Several
/// threads may apply it at once.
class FourierTransform {
 public:
  explicit FourierTransform(std::size_t length);

  /// Replaces `length` samples by their spectrum. `spare` is working memory of any size.
  void apply(Samples& samples, Samples& spare) const;

 private:
  void apply_by_factors(Samples& samples, Samples& spare) const;

  Samples roots_;
  Samples chirp_;  ///< empty if the factors are small
  Samples chirp_spectrum_;
};

}  // namespace opdock::ops
