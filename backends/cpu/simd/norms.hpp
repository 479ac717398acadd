// The kernels of softmax and of the normalisation layers. In all of them, y may be x.
#pragma once

#include <cstdint>

namespace opdock::cpu {

using Index = std::int64_t;

/// Consecutive rows that are each normalised, and then scaled and shifted.
struct NormRows {
  const float* x;
  float* y;
  Index rows;
  Index length;
  const float* scale;  ///< one row, or nullptr
  const float* bias;   ///< one row, or nullptr
  float epsilon;
};

/// y = (x - centre) * factor + shift, on consecutive rows.
struct AffineRows {
  const float* x;
  float* y;
  Index rows;
  Index length;
  const float* centres;
  const float* factors;
  const float* shifts;
};

/// The sums of some numbers' deviations from an origin, and of the squares of those.
struct Deviations {
  double sum = 0;
  double squares = 0;
};

struct NormKernels {
  /// The softmax, or its logarithm, of each of `rows` consecutive rows, which are not empty.
  void (*softmax_rows)(const float* x, Index rows, Index length, bool logarithm, float* y);
  /// The same down each of `width` columns of `rows` rows that lie `stride` apart.
  void (*softmax_columns)(const float* x, Index rows, Index stride, Index width, bool logarithm,
                          float* y);
  void (*layer_norm_rows)(const NormRows&);
  void (*rms_norm_rows)(const NormRows&);
  Deviations (*row_deviations)(const float* x, Index length, float origin);
  /// Adds to the sums and squares of each column of consecutive rows, which has its own origin.
  void (*column_deviations)(const float* x, Index rows, Index length, const float* origins,
                            double* sums, double* squares);
  /// With parameters for each row.
  void (*affine_by_row)(const AffineRows&);
  /// With parameters for each column.
  void (*affine_by_column)(const AffineRows&);
};

}  // namespace opdock::cpu
