// Fingerprints of tensors, by which equal weights are recognised.
#pragma once

#include <array>
#include <cstdint>
#include <opdock/tensor.hpp>

namespace opdock::core {

using Digest = std::array<std::uint64_t, 2>;

/// Stands, within this process, for the dtype, shape and elements of numbers on the CPU.
Digest digest_of(TensorView tensor);

}  // namespace opdock::core
