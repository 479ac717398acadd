// Fingerprints of tensors, by which equal weights are recognised.
#pragma once

#include <opdock/tensor.hpp>

namespace opdock::core {

/// See opdock_host::tensor_digest.
Digest digest_of(TensorView tensor);

}  // namespace opdock::core
