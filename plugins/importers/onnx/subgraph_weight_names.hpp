// Naming the weights of subgraphs, whose own names need not be unique in the model.
#pragma once

#include <string>
#include <vector>

#include "flat_graph.hpp"

namespace opdock::onnx_import {

/// For each subgraph weight: its own name or, if another or a tensor of the main graph has that
/// too, "node/attribute/name", with a number after it if need be.
std::vector<std::string> subgraph_weight_names(const FlatGraph& main);

}  // namespace opdock::onnx_import
