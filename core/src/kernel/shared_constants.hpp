// One copy of each large constant, however many compilations fold, pack or upload it.
#pragma once

#include <opdock/tensor.hpp>

namespace opdock::core {

struct Engine;

/// An equal tensor in the engine's memory, or on the CPU. See opdock_host::tensor_share.
Tensor shared_constant(const Tensor& constant, const Engine* memory = nullptr);

}  // namespace opdock::core
