#include "expansion_cost.hpp"

#include <algorithm>
#include <opdock/limits.hpp>

namespace opdock::onnx_import {
namespace {

using importing::ExpansionCost;

void add_entry(ExpansionCost& cost, std::size_t bytes) {
  ++cost.entries;
  cost.bytes += bytes;
}

template <class NodeOrFunction>
ExpansionCost cost_of_names(const NodeOrFunction& owner) {
  ExpansionCost cost;
  for (const Repeated<std::string>* names : {&owner.input(), &owner.output()}) {
    for (const std::string& name : *names) {
      add_entry(cost, name.size());
    }
  }
  return cost;
}

}  // namespace

ExpansionCost node_cost(const FlatNode& node) {
  const proto::NodeProto& source = *node.source;
  ExpansionCost cost = cost_of_names(source);
  cost.nodes = 1;
  cost.outputs = source.output_size();
  cost.bytes += node.name.size() + source.op_type().size() + source.domain().size();
  for (const proto::AttributeProto& attribute : source.attribute()) {
    add_entry(cost, attribute.name().size() + attribute.ref_attr_name().size());
  }
  return cost;
}

ExpansionCost interface_cost(const proto::GraphProto& graph) {
  ExpansionCost cost{.nodes = 1};
  for (const Repeated<proto::ValueInfoProto>* values : {&graph.input(), &graph.output()}) {
    for (const proto::ValueInfoProto& value : *values) {
      add_entry(cost, value.ByteSizeLong());
    }
  }
  for (const proto::TensorProto& tensor : graph.initializer()) {
    add_entry(cost, tensor.name().size());
  }
  for (const proto::SparseTensorProto& sparse : graph.sparse_initializer()) {
    add_entry(cost, sparse.values().name().size());
  }
  cost.outputs = cost.entries;
  return cost;
}

ExpansionCost interface_cost(const proto::FunctionProto& function) {
  return cost_of_names(function);
}

ExpansionCost capture_cost(const FlatNode& node) {
  const std::uint64_t graphs = std::ranges::count_if(
      node.attributes, [](const FlatAttribute& attribute) { return attribute.graph != nullptr; });
  return {.outputs = graphs > 2 || node.is_inlined ? graphs * node.captures.size() : 0};
}

void measure(FlatGraph& graph) {
  graph.cost = interface_cost(*graph.source).in_nodes();
  for (const FlatNode& node : graph.nodes) {
    graph.cost += node_cost(node).in_nodes();
    for (const FlatAttribute& attribute : node.attributes) {
      if (attribute.graph) {
        graph.cost +=
            attribute.graph->cost + ExpansionCost{.outputs = node.captures.size()}.in_nodes();
        graph.depth = std::max(graph.depth, attribute.graph->depth + 1);
      }
    }
  }
  check_limit(Limit::nesting, graph.depth, "the nesting of subgraphs");
}

}  // namespace opdock::onnx_import
