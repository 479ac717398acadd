// A gradient that computes its forward pass again would be wrong if that drew other random numbers.
#pragma once

#include "ir.hpp"

namespace opdock::core {

/// Fails if this node of a typed graph draws. One that is compiled during the run, or that has
/// subgraphs, is changed so that it fails then if those do.
void forbid_random_draws(IrNode& node);

}  // namespace opdock::core
