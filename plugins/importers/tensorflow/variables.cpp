#include "variables.hpp"

#include <algorithm>
#include <unordered_map>

namespace opdock::tensorflow_import {
namespace {

/// The checkpoint key of each variable that the saver restores.
std::unordered_map<std::size_t, std::string> checkpoint_keys(Flattener& flattener,
                                                             const std::string& restore_op,
                                                             TensorReader& tensors) {
  const NodeIndices saver = flattener.expand({flattener.node_named(restore_op)});
  const FlatGraph& flat = flattener.graph();
  ProducerFinder sources(flat);
  std::unordered_map<std::size_t, std::string> keys;
  for (const std::size_t index : saver) {
    const FlatNode& assignment = flat.nodes[index];
    if ((assignment.op != "AssignVariableOp" && assignment.op != "Assign") ||
        assignment.inputs.size() != 2) {
      continue;
    }
    const Port value = sources.of(assignment.inputs[1]);
    const FlatNode& restore = flat.nodes[value.node];
    if (restore.op != "RestoreV2" || restore.inputs.size() != 3) {
      continue;
    }
    const FlatNode& names = sources.node_of(restore.inputs[1]);
    require(names.op == "Const", "the keys of '", restore.name, "' are not constant");
    const Tensor listed = tensors.constant(attribute_of(names.attributes, "value").tensor());
    const std::string_view key = listed.string(static_cast<std::int64_t>(value.index));
    flattener.expansion().charge({.bytes = key.size()});
    keys[sources.of(assignment.inputs[0]).node] = key;
  }
  return keys;
}

void check_declared_type(const FlatNode& variable, const Type& stored) {
  const proto::AttributeValue& shape = attribute_of(variable.attributes, "shape");
  const Type declared = type_of(attribute_of(variable.attributes, "dtype").type(), shape.shape());
  // Old graphs write an unknown shape as an empty one.
  const bool fits =
      declared.shape.empty() || std::ranges::equal(declared.shape, stored.shape, may_equal);
  require(fits && declared.dtype == stored.dtype, "it is declared as ", declared,
          ", but the checkpoint has ", stored);
}

void restore(FlatNode& variable, const proto::CheckpointEntry& entry, Checkpoint& checkpoint) {
  const Type stored = type_of(entry.dtype(), entry.shape());
  if (entry.slices_size() > 0) {
    variable.refuse(message("variable '", variable.name, "' is saved in slices, ",
                            "which is not supported; freeze the graph"));
  } else if (stored.dtype == DType::unknown || stored.dtype == DType::string) {
    variable.refuse(message("variable '", variable.name, "' has type ", name_of_code(entry.dtype()),
                            ", which is not supported"));
  } else {
    check_declared_type(variable, stored);
    variable.value = checkpoint.tensor(entry);
    variable.op = "_Stored";
  }
}

}  // namespace

void restore_variables(Flattener& flattener, const NodeIndices& needed, const RestoreSource& source,
                       TensorReader& tensors, Graph graph) {
  NodeIndices variables;
  std::ranges::copy_if(needed, std::back_inserter(variables), [&](std::size_t index) {
    return is_variable(flattener.graph().nodes[index]);
  });
  if (variables.empty() || source.restore_op.empty()) {
    return;
  }
  const auto keys = checkpoint_keys(flattener, source.restore_op, tensors);
  Checkpoint checkpoint(source.checkpoint, graph);
  for (const std::size_t index : variables) {
    FlatNode& variable = flattener.graph().nodes[index];
    try {
      if (const auto key = keys.find(index); key != keys.end()) {
        restore(variable, checkpoint.entry(key->second), checkpoint);
      }
    } catch (const Error& error) {
      fail("variable '", variable.name, "': ", error.what());
    }
  }
}

}  // namespace opdock::tensorflow_import
