// What each copy of a node, subgraph or function costs against the expansion limit.
#pragma once

#include <opdock/importing/expansion_budget.hpp>

#include "flat_graph.hpp"

namespace opdock::onnx_import {

/// Without its subgraphs and the values of its attributes.
importing::ExpansionCost node_cost(const FlatNode& node);
/// The inputs, outputs and initializers.
importing::ExpansionCost interface_cost(const proto::GraphProto& graph);
importing::ExpansionCost interface_cost(const proto::FunctionProto& function);
/// Every subgraph of a node takes the captures of all of them. That is charged for an inlined node,
/// and for one with more subgraphs than an If.
importing::ExpansionCost capture_cost(const FlatNode& node);

/// Sets the graph's cost and depth from those of its subgraphs. Fails if it is too deep.
void measure(FlatGraph& graph);

}  // namespace opdock::onnx_import
