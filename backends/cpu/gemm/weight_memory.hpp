// Memory for packed weights. They share large blocks, so that even small ones lie in huge pages:
// that spares most of the page faults of loading, and the TLB misses of every run.
#pragma once

#include <opdock/tensor.hpp>

namespace opdock::cpu {

/// A rank-1 tensor that starts unset.
Tensor allocate_weights(DType dtype, std::int64_t size);

}  // namespace opdock::cpu
