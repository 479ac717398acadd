#include "flat_graph.hpp"

#include <algorithm>
#include <utility>

namespace opdock::tensorflow_import {

void FlatNode::forward(Ports ports) {
  op = "IdentityN";
  inputs = std::move(ports);
  output_count = inputs.size();
}

void FlatNode::refuse(std::string reason) {
  refusal = std::move(reason);
  inputs.clear();
  controls.clear();
  graphs.clear();
}

std::size_t FlatGraph::add(FlatNode node) {
  nodes.push_back(std::move(node));
  return nodes.size() - 1;
}

std::string describe(const FlatNode& node) {
  return message("node '", node.name, "' (", node.op, ")");
}

const proto::AttributeValue& attribute_of(const FlatAttributes& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &FlatAttribute::name);
  return found != attributes.end() ? *found->value : proto::AttributeValue::default_instance();
}

bool is_forwarding(const FlatNode& node) {
  const std::string_view op = node.op;
  return node.refusal.empty() && (op == "Identity" || op == "IdentityN" || op == "RefIdentity" ||
                                  op == "ReadVariableOp" || op == "LoopCond");
}

bool is_variable(const FlatNode& node) {
  return node.op == "VarHandleOp" || node.op == "VariableV2" || node.op == "Variable";
}

Port source_of(const FlatGraph& graph, Port port, bool (*forwards)(const FlatNode&)) {
  // The count ends the walk in a graph whose cycle has not been reported yet.
  for (std::size_t steps = 0; steps < graph.nodes.size(); ++steps) {
    const FlatNode& node = graph.nodes[port.node];
    if (!forwards(node) || port.index >= node.inputs.size()) {
      break;
    }
    port = node.inputs[port.index];
  }
  return port;
}

NodeIndices nodes_of(const Ports& ports) {
  NodeIndices nodes(ports.size());
  std::ranges::transform(ports, nodes.begin(), &Port::node);
  return nodes;
}

NodeIndices predecessors(const FlatNode& node) {
  NodeIndices nodes = nodes_of(node.inputs);
  nodes.insert(nodes.end(), node.controls.begin(), node.controls.end());
  return nodes;
}

NodeIndices visible_nodes(const FlatGraph& graph) {
  NodeIndices nodes;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    if (!graph.nodes[index].is_hidden) {
      nodes.push_back(index);
    }
  }
  return nodes;
}

NodeIndices in_order(const FlatGraph& graph, const NodeIndices& roots) {
  const auto read_by = [&](std::size_t node) {
    NodeIndices reads = predecessors(graph.nodes[node]);
    if (graph.nodes[node].op == "Merge") {
      std::erase_if(reads,
                    [&](std::size_t read) { return graph.nodes[read].op == "NextIteration"; });
    }
    return reads;
  };
  return importing::dependency_order(
      {graph.nodes.size(), read_by, [&](std::size_t node) { return describe(graph.nodes[node]); }},
      roots);
}

}  // namespace opdock::tensorflow_import
