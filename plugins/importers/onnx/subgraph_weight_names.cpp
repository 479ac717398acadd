#include "subgraph_weight_names.hpp"

#include <unordered_map>

namespace opdock::onnx_import {
namespace {

std::unordered_map<std::string, std::size_t> count_names(const FlatGraph& main) {
  std::unordered_map<std::string, std::size_t> counts;
  for (const proto::ValueInfoProto& input : main.source->input()) {
    ++counts[input.name()];
  }
  for (const proto::TensorProto& tensor : main.source->initializer()) {
    ++counts[tensor.name()];
  }
  for (const proto::SparseTensorProto& sparse : main.source->sparse_initializer()) {
    ++counts[sparse.values().name()];
  }
  for (const proto::NodeProto& node : main.source->node()) {
    for (const std::string& output : node.output()) {
      ++counts[output];
    }
  }
  for (const SubgraphWeight& weight : main.subgraph_weights) {
    ++counts[weight.tensor->name()];
  }
  return counts;
}

}  // namespace

std::vector<std::string> subgraph_weight_names(const FlatGraph& main) {
  std::vector<std::string> names;
  if (main.subgraph_weights.empty()) {
    return names;
  }
  std::unordered_map<std::string, std::size_t> counts = count_names(main);
  for (const SubgraphWeight& weight : main.subgraph_weights) {
    std::string& name = names.emplace_back(weight.tensor->name());
    if (counts.at(name) > 1) {
      const std::string qualified = message(weight.path, "/", name);
      name = qualified;
      while (!counts.try_emplace(name, 1).second) {
        name = message(qualified, "_", counts[qualified]++);
      }
    }
  }
  return names;
}

}  // namespace opdock::onnx_import
