// The topological sort of a graph's nodes.
#pragma once

#include <vector>

#include "flat_graph.hpp"

namespace opdock::onnx_import {

/// Keeps the order of nodes that are in order already. Fails, naming its nodes, on a cycle.
std::vector<FlatNode> sort_topologically(std::vector<FlatNode> nodes);

}  // namespace opdock::onnx_import
