// Handing flat nodes to the host.
#pragma once

#include <opdock/graph.hpp>
#include <vector>

#include "assertions.hpp"
#include "flat_graph.hpp"
#include "tensor_reader.hpp"

namespace opdock::tensorflow_import {

/// What the writers of one model's graphs share.
struct WriterResources {
  TensorReader& tensors;
  /// Separate from the flattener's, since a subgraph that it built once can be written many times.
  importing::ExpansionBudget expansion{};
};

/// A variable's handle is written as its value. Every op that the importer does not know becomes a
/// foreign node, with its data inputs.
class GraphWriter {
 public:
  /// It will write the roots and what they depend on.
  GraphWriter(const FlatGraph& flat, const NodeIndices& roots, WriterResources& resources,
              Graph graph, Values arguments = {});

  /// Write or provide each of these nodes in turn.
  const NodeIndices& order() const { return order_; }
  void write(std::size_t index);
  /// Gives a node's outputs, in place of writing it.
  void provide(std::size_t index, Values outputs);
  Value value_of(Port port) const;

  /// Writes another flat graph into `graph`, and returns its results.
  Values call(const FlatGraph& callee, Graph graph, Values arguments,
              std::size_t result_count) const;

 private:
  Values values_of(const Ports& ports) const;
  Values compute(const FlatNode& node) const;
  Values add_constant(const FlatNode& node) const;
  Values add_variable_node(const FlatNode& node) const;
  Values add_assertion(const FlatNode& node) const;
  Values add_foreign(const FlatNode& node) const;
  Values add_custom_gradient(const FlatNode& node, const Values& values) const;
  Values add_refusal(const FlatNode& node, ErrorCode code, const std::string& reason) const;

  const FlatGraph& flat_;
  NodeIndices order_;
  WriterResources& resources_;
  Graph graph_;
  Values arguments_;
  std::vector<Values> outputs_;
  AssertionTokens tokens_;
};

/// The value of a variable, which fails the run if the variable has none.
Value initialized(Value value, const Variable& variable);

}  // namespace opdock::tensorflow_import
