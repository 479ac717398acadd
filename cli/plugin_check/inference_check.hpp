// Checks shape inference against real outputs, also with partly unknown inputs.
#pragma once

#include <vector>

#include "direct_kernel.hpp"

namespace opdock::cli::checker {

/// Infers with the real inputs, and with their contents, sizes and ranks hidden in turn. Throws a
/// Fault if that fails or contradicts the real outputs.
void check_inference(const DirectKernel& kernel, const std::vector<Tensor>& inputs,
                     const std::vector<Tensor>& outputs);

}  // namespace opdock::cli::checker
