// Splitting a tensor along an axis and joining pieces, for kernels that learn their number at run
// time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/kernel.hpp>
#include <vector>

namespace opdock::ops {

/// A copy of `length` positions of an axis, which the caller has checked to be in range.
Tensor piece_of(TensorView x, std::size_t axis, std::int64_t start, std::int64_t length);
/// A copy of one position of an axis, without that axis.
Tensor layer_of(TensorView x, std::size_t axis, std::int64_t position);

/// Makes an output of one or more pieces, along an axis that they have or, if `stack`, a new one.
void join_into_output(const Call& call, std::size_t output, const std::vector<Tensor>& pieces,
                      std::int64_t axis, bool stack);

}  // namespace opdock::ops
