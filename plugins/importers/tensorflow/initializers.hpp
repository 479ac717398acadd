// The nodes that give variables their first values, where the checkpoint does not.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "flat_graph.hpp"

namespace opdock::tensorflow_import {

/// Whether it is the assignment "NAME/Assign" that TensorFlow 1 adds with the variable NAME.
bool is_initializer(const FlatGraph& graph, const FlatNode& node);

/// The node that TensorFlow runs once it has restored a SavedModel, or "".
std::string init_op_of(const proto::MetaGraph& meta);

/// The nodes of the variables that a TensorFlow 1 model lists as trainable, and not as local.
std::set<std::string> trainable_variables(const proto::MetaGraph& meta);

/// For each node of a lowered graph: whether it depends on an input or on random numbers. Such a
/// value cannot be computed again for each session, and is not what the model was trained to.
std::vector<bool> unrepeatable_nodes(const FlatGraph& graph);

}  // namespace opdock::tensorflow_import
