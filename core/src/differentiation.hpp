// Recipes that compute gradients. Each builds the forward pass in a typed graph of its own, where
// passes tidy it and the reverse sweep extends it, and then copies the result to where it is
// wanted.
#pragma once

#include <vector>

#include "ir.hpp"

namespace opdock::core {

/// See opdock_host::graph_differentiate.
void differentiate_sketch(Ir& sketch, const opdock_differentiation& request);

/// Takes the inputs of `forward`, and then a cotangent or nothing for each of its outputs. Gives
/// the gradients of the inputs that are `needed`, by running `forward` again.
Recipe gradient_of(Recipe forward, std::size_t output_count, std::vector<bool> needed);

}  // namespace opdock::core
