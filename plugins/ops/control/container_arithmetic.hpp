// Arithmetic on whole sequences, optionals and lists, which their gradients need.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

/// Of two tensors, or containers of one structure. What is not a float is taken from the first.
Tensor sum_of(TensorView first, TensorView second);

}  // namespace opdock::ops
