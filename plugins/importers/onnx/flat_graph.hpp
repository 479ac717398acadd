// An ONNX graph with its functions inlined, its names resolved and its nodes in order. It points
// into the messages that it was made from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <opdock/error.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "messages.hpp"

namespace opdock::onnx_import {

/// Identifies a value in the whole model. Names cannot, since subgraphs and functions reuse them.
using ValueId = std::size_t;
inline constexpr ValueId absent_value = 0;

struct FlatGraph;

struct FlatAttribute {
  std::string_view name;
  const proto::AttributeProto* value;
  std::shared_ptr<const FlatGraph> graph;  ///< if the value is one
};

struct FlatNode {
  const proto::NodeProto* source = nullptr;
  /// The node's own name, after those of the calls that it was inlined for.
  std::string name;
  std::int64_t version = 0;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<FlatAttribute> attributes;
  /// The outer values that any of its subgraphs reads, in ascending order.
  std::vector<ValueId> captures;
  /// For a Gradient node: the values that its attributes xs, zs and y name.
  std::vector<ValueId> named;
  /// What remains of a call once its body is inlined: its outputs are its inputs.
  bool is_return = false;
  /// It came from a function's body, so the names of its outputs are not the graph's.
  bool is_inlined = false;
};

/// A float initializer of a subgraph. The main graph holds it and the subgraph captures it, so that
/// it can be fetched, overridden and trained.
struct SubgraphWeight {
  ValueId id;
  const proto::TensorProto* tensor;
  /// "node/attribute", of the subgraph.
  std::string path;
};

struct FlatGraph {
  const proto::GraphProto* source = nullptr;
  // One for each entry of the source's list. An input with an initializer shares its id.
  std::vector<ValueId> inputs;
  std::vector<ValueId> initializers;
  std::vector<ValueId> sparse_initializers;
  std::vector<ValueId> outputs;
  /// Only in the main graph: those of all graphs within it.
  std::vector<SubgraphWeight> subgraph_weights;

  std::vector<FlatNode> nodes;
  /// The values of enclosing graphs that it reads, in ascending order.
  std::vector<ValueId> captures;
  /// The expansion cost, in nodes, of one more copy of it and its subgraphs.
  std::uint64_t cost = 0;
  /// The levels of graphs within it.
  std::size_t depth = 0;
};

inline bool is_gradient_op(const proto::NodeProto& node) {
  return node.op_type() == "Gradient" && node.domain() == "ai.onnx.preview.training";
}

/// "node 'stem' (Conv)". A NUL ends a name, or it would end the whole message.
inline std::string describe(const FlatNode& node) {
  return message("node '", node.name.c_str(), "' (", node.source->op_type().c_str(), ")");
}

}  // namespace opdock::onnx_import
