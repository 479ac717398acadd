#include "sizes.hpp"

#include <algorithm>
#include <opdock/limits.hpp>

namespace opdock::onnx_import {
namespace {

using importing::Repetition;

void add_entry(Repetition& size, std::size_t bytes) {
  ++size.entries;
  size.bytes += bytes;
}

template <class NodeOrFunction>
Repetition size_of_names(const NodeOrFunction& owner) {
  Repetition size;
  for (const Repeated<std::string>* names : {&owner.input(), &owner.output()}) {
    for (const std::string& name : *names) {
      add_entry(size, name.size());
    }
  }
  return size;
}

}  // namespace

Repetition own_size(const FlatNode& node) {
  const proto::NodeProto& source = *node.source;
  Repetition size = size_of_names(source);
  size.nodes = 1;
  size.outputs = source.output_size();
  size.bytes += node.name.size() + source.op_type().size() + source.domain().size();
  for (const proto::AttributeProto& attribute : source.attribute()) {
    add_entry(size, attribute.name().size() + attribute.ref_attr_name().size());
  }
  return size;
}

Repetition interface_size(const proto::GraphProto& graph) {
  Repetition size{.nodes = 1};
  for (const Repeated<proto::ValueInfoProto>* values : {&graph.input(), &graph.output()}) {
    for (const proto::ValueInfoProto& value : *values) {
      add_entry(size, value.ByteSizeLong());
    }
  }
  for (const proto::TensorProto& tensor : graph.initializer()) {
    add_entry(size, tensor.name().size());
  }
  for (const proto::SparseTensorProto& sparse : graph.sparse_initializer()) {
    add_entry(size, sparse.values().name().size());
  }
  size.outputs = size.entries;
  return size;
}

Repetition interface_size(const proto::FunctionProto& function) { return size_of_names(function); }

Repetition repeated_captures(const FlatNode& node) {
  const std::uint64_t graphs = std::ranges::count_if(
      node.attributes, [](const FlatAttribute& attribute) { return attribute.graph != nullptr; });
  return {.outputs = graphs > 2 || node.is_inlined ? graphs * node.captures.size() : 0};
}

void measure(FlatGraph& graph) {
  graph.size = interface_size(*graph.source).in_nodes();
  for (const FlatNode& node : graph.nodes) {
    graph.size += own_size(node).in_nodes();
    for (const FlatAttribute& attribute : node.attributes) {
      if (attribute.graph) {
        graph.size +=
            attribute.graph->size + Repetition{.outputs = node.captures.size()}.in_nodes();
        graph.depth = std::max(graph.depth, attribute.graph->depth + 1);
      }
    }
  }
  check_limit(Limit::nesting, graph.depth, "the nesting of subgraphs");
}

}  // namespace opdock::onnx_import
