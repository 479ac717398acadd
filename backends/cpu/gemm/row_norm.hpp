// A layer normalisation that a linear layer applies to its result, while that is in the cache.
#pragma once

#include <opdock/graph.hpp>
#include <optional>
#include <vector>

#include "simd/kernels.hpp"

namespace opdock::cpu {

struct NormParameters {
  /// `to` may be `from`.
  void apply(const Kernels& kernels, const float* from, Index rows, float* to) const;

  Index length;
  float epsilon;
  std::vector<float> scale;  ///< or empty
  std::vector<float> bias;   ///< or empty
};

struct RowNorm {
  Value result;
  /// Whether something else reads the norm's input, as the residual of a pre-norm block does.
  bool keeps_input;
  NormParameters parameters;
};

/// Matches a norm of the last axis of `value`, which has this length.
std::optional<RowNorm> find_row_norm(Value value, Index length);

}  // namespace opdock::cpu
