// Handing flat nodes to the host.
#pragma once

#include <opdock/graph.hpp>
#include <vector>

#include "flat_graph.hpp"
#include "tensor_reader.hpp"

namespace opdock::tensorflow_import {

/// A variable's handle is written as its value. Every op that the importer does not know becomes a
/// foreign node, with its data inputs.
class GraphWriter {
 public:
  GraphWriter(const FlatGraph& flat, TensorReader& tensors, Graph graph, Values arguments = {});

  /// The nodes that it reads must have been written.
  void write(std::size_t index);
  /// Gives a node's outputs, in place of writing it.
  void provide(std::size_t index, Values outputs) { outputs_[index] = std::move(outputs); }
  Value value_of(Port port) const;

  /// Writes another flat graph into `graph`, and returns its results.
  Values call(const FlatGraph& callee, Graph graph, Values arguments,
              std::size_t result_count) const;

 private:
  Values values_of(const Ports& ports) const;
  Values compute(const FlatNode& node) const;
  Values add_constant(const FlatNode& node) const;
  Values add_foreign(const FlatNode& node) const;
  Values add_custom_gradient(const FlatNode& node, const Values& values) const;
  Values add_refusal(const FlatNode& node, const std::string& reason) const;

  const FlatGraph& flat_;
  TensorReader& tensors_;
  Graph graph_;
  Values arguments_;
  std::vector<Values> outputs_;
};

}  // namespace opdock::tensorflow_import
