#include "initializers.hpp"

#include <algorithm>
#include <opdock/importing/protobuf_parsing.hpp>

namespace opdock::tensorflow_import {
namespace {

bool is_unrepeatable(const FlatNode& node) {
  const auto mentions = [&](const char* word) { return node.op.find(word) != std::string::npos; };
  const auto holds_one = [](const auto& inner) {
    return std::ranges::any_of(inner->nodes, is_unrepeatable);
  };
  return node.op == "Placeholder" || mentions("Random") || mentions("TruncatedNormal") ||
         mentions("Multinomial") || std::ranges::any_of(node.graphs, holds_one);
}

std::set<std::string> variables_in(const proto::MetaGraph& meta, std::string_view key) {
  std::set<std::string> nodes;
  for (const proto::MetaGraph::NamedCollection& collection : meta.collection_def()) {
    if (collection.key() != key) {
      continue;
    }
    for (const std::string& packed : collection.value().bytes_list().value()) {
      importing::ArenaMessage<proto::VariableDef> variable;
      importing::merge_message(*variable, packed);
      const std::string& tensor = variable->variable_name();
      nodes.insert(tensor.substr(0, tensor.rfind(':')));
    }
  }
  return nodes;
}

}  // namespace

bool is_initializer(const FlatGraph& graph, const FlatNode& node) {
  if ((node.op != "Assign" && node.op != "AssignVariableOp") || node.inputs.empty()) {
    return false;
  }
  const FlatNode& target = graph.nodes[node.inputs[0].node];
  return is_variable(target) && node.name == target.name + "/Assign";
}

std::string init_op_of(const proto::MetaGraph& meta) {
  for (const proto::MetaGraph::NamedSignature& signature : meta.signature_def()) {
    if (signature.key() == "__saved_model_init_op" && signature.value().outputs_size() > 0) {
      return signature.value().outputs(0).value().name();
    }
  }
  for (const char* key : {"saved_model_main_op", "legacy_init_op"}) {
    for (const proto::MetaGraph::NamedCollection& collection : meta.collection_def()) {
      if (collection.key() == key && collection.value().node_list().value_size() > 0) {
        return collection.value().node_list().value(0);
      }
    }
  }
  return "";
}

std::set<std::string> trainable_variables(const proto::MetaGraph& meta) {
  std::set<std::string> nodes = variables_in(meta, "trainable_variables");
  for (const std::string& local : variables_in(meta, "local_variables")) {
    nodes.erase(local);
  }
  return nodes;
}

std::vector<bool> unrepeatable_nodes(const FlatGraph& graph) {
  std::vector<bool> found(graph.nodes.size());
  for (const std::size_t index : sort_topologically(graph, visible_nodes(graph))) {
    const FlatNode& node = graph.nodes[index];
    found[index] =
        is_unrepeatable(node) ||
        std::ranges::any_of(node.inputs, [&](Port input) -> bool { return found[input.node]; });
  }
  return found;
}

}  // namespace opdock::tensorflow_import
