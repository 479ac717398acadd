// Random ops in a forward pass that a gradient recomputes. They must give the same numbers twice.
#pragma once

#include "graph/ir.hpp"

namespace opdock::core {

/// Fails if this node of a typed graph draws. One that is compiled during the run, or that has
/// subgraphs, is changed so that it fails then if those do.
void forbid_random_draws(IrNode& node);

/// Marks the draws of a typed graph as repeating those of the model's own nodes.
void mark_repeated_draws(Ir& graph);
/// Where a graph holds a node and its repeats, such as a dropout before an output and again before
/// that output's gradient, they all get one draw.
void merge_repeated_draws(Ir& graph);

}  // namespace opdock::core
