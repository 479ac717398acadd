// Giving variables their values from a checkpoint.
#pragma once

#include <opdock/graph.hpp>
#include <string>

#include "checkpoint.hpp"
#include "flatten.hpp"
#include "tensor_reader.hpp"

namespace opdock::tensorflow_import {

struct RestoreSource {
  /// The saver's node that restores every variable.
  std::string restore_op;
  CheckpointSource checkpoint;
};

/// Restores the variables among `needed`. A variable's name does not give its key, so this follows
/// what the saver assigns to it back to an output of RestoreV2.
void restore_variables(Flattener& flattener, const NodeIndices& needed, const RestoreSource& source,
                       TensorReader& tensors, Graph graph);

}  // namespace opdock::tensorflow_import
