// Resolving a graph's names and inlining its functions.
#pragma once

#include <opdock/importing/expansion_budget.hpp>

#include "flat_graph.hpp"
#include "functions.hpp"
#include "opsets.hpp"

namespace opdock::onnx_import {

/// Fails if a name is defined twice or never, on a cycle, on recursion, and past a limit.
FlatGraph flatten(const proto::GraphProto& graph, const Opsets& opsets, const Functions& functions,
                  importing::ExpansionBudget& expansion);

}  // namespace opdock::onnx_import
