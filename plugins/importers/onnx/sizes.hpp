// How much the parts of a model add to its expansion each time that they are repeated.
#pragma once

#include <opdock/importing/expansion.hpp>

#include "flat_graph.hpp"

namespace opdock::onnx_import {

/// Without its subgraphs and the values of its attributes.
importing::Repetition own_size(const FlatNode& node);
/// The inputs, outputs and initializers.
importing::Repetition interface_size(const proto::GraphProto& graph);
importing::Repetition interface_size(const proto::FunctionProto& function);
/// Each subgraph of a node takes the captures of all. This is for those beyond an If's two.
importing::Repetition repeated_captures(const FlatNode& node);

/// Sets the size and the depth from those of its subgraphs. Fails if it is too deep.
void measure(FlatGraph& graph);

}  // namespace opdock::onnx_import
