// The rewrites between resolving a graph's names and writing it.
#pragma once

#include <opdock/importing/expansion_budget.hpp>
#include <vector>

#include "flat_graph.hpp"
#include "variable_threading.hpp"

namespace opdock::tensorflow_import {

/// Leaves the needed nodes visible, with subgraphs for control flow and no side effects. Their
/// variables must have been attached. It returns what thread_variables does.
std::vector<FinalValue> lower(FlatGraph& graph, const NodeIndices& needed, AssignmentsRun run,
                              importing::ExpansionBudget& expansion);

}  // namespace opdock::tensorflow_import
