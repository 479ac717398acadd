// Reverse-mode autodiff, as expansions. Each builds the forward pass in a typed graph of its own,
// optimises it, appends the backward pass, and copies the whole into the graph being compiled.
#pragma once

#include <vector>

#include "graph/ir.hpp"

namespace opdock::core {

/// See opdock_host::graph_differentiate.
void add_gradient_node(Ir& imported, const opdock_differentiation& request);

/// Takes the inputs of `forward`, and then a cotangent or nothing for each of its outputs. Gives
/// the gradients of the inputs that are `needed`, by running `forward` again.
Expansion gradient_of(Expansion forward, std::size_t output_count, std::vector<bool> needed);

}  // namespace opdock::core
