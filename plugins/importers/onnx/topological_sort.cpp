#include "topological_sort.hpp"

#include <numeric>
#include <opdock/importing/topological_order.hpp>
#include <unordered_map>
#include <utility>

namespace opdock::onnx_import {
namespace {

std::unordered_map<ValueId, std::size_t> producers_among(const std::vector<FlatNode>& nodes) {
  std::unordered_map<ValueId, std::size_t> producers;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const ValueId output : nodes[index].outputs) {
      producers[output] = index;
    }
  }
  producers.erase(absent_value);
  return producers;
}

}  // namespace

std::vector<FlatNode> sort_topologically(std::vector<FlatNode> nodes) {
  const std::unordered_map<ValueId, std::size_t> producers = producers_among(nodes);
  const auto producers_of = [&](std::size_t node) {
    importing::NodeIndices reads;
    for (const std::vector<ValueId>* values :
         {&nodes[node].inputs, &nodes[node].captures, &nodes[node].named}) {
      for (const ValueId value : *values) {
        if (const auto producer = producers.find(value); producer != producers.end()) {
          reads.push_back(producer->second);
        }
      }
    }
    return reads;
  };
  const auto describe_at = [&](std::size_t node) { return describe(nodes[node]); };
  importing::NodeIndices all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<FlatNode> ordered;
  ordered.reserve(nodes.size());
  for (const std::size_t node :
       importing::topological_order({nodes.size(), producers_of, describe_at}, all)) {
    ordered.push_back(std::move(nodes[node]));
  }
  return ordered;
}

}  // namespace opdock::onnx_import
