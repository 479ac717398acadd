#include "tensor_array_writes.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace opdock::tensorflow_import {
namespace {

// Each of these has the handle as its first input, and the flow as its last.
bool writes_array(const FlatNode& node) {
  return !node.inputs.empty() &&
         (node.op == "TensorArrayWriteV3" || node.op == "TensorArrayScatterV3" ||
          node.op == "TensorArraySplitV3");
}
bool reads_array(const FlatNode& node) {
  return !node.inputs.empty() &&
         (node.op == "TensorArrayReadV3" || node.op == "TensorArrayGatherV3" ||
          node.op == "TensorArrayConcatV3" || node.op == "TensorArraySizeV3");
}

bool is_boundary(const FlatNode& node) {
  return node.op == "Enter" || node.op == "Exit" || node.op == "NextIteration" ||
         node.op == "Merge";
}

std::optional<Port> passed_handle(const FlatNode& node, std::size_t output) {
  const bool passes_first = (node.op == "Enter" || node.op == "Switch") && !node.inputs.empty();
  return passes_first ? node.inputs.front() : forwarded_input(node, output);
}

/// The inputs from which a node may take an array's flow.
NodeIndices flow_sources(const FlatNode& node) {
  if (writes_array(node) || reads_array(node)) {
    return {node.inputs.back().node};
  }
  if (node.op == "Switch" && !node.inputs.empty()) {
    return {node.inputs.front().node};
  }
  return is_forwarding(node) || is_boundary(node) ? nodes_of(node.inputs) : NodeIndices();
}

/// Nodes, each with whether a path to it crosses the boundary of a loop or branch.
using Reached = std::map<std::size_t, bool>;

class WriteOrderer {
 public:
  WriteOrderer(FlatGraph& graph, importing::ExpansionBudget& expansion)
      : graph_(graph),
        expansion_(expansion),
        visible_(visible_nodes(graph)),
        handles_(graph, passed_handle),
        sources_(graph.nodes.size()),
        flow_users_(graph.nodes.size()),
        users_(graph.nodes.size()) {
    for (const std::size_t index : visible_) {
      sources_[index] = flow_sources(graph.nodes[index]);
      for (const std::size_t source : sources_[index]) {
        flow_users_[source].push_back(index);
      }
      for (const std::size_t earlier : predecessors(graph.nodes[index])) {
        users_[earlier].push_back(index);
      }
    }
  }

  void run() {
    std::map<std::size_t, Reached> writes_before;
    for (const auto& [awaited, waiting] : awaited_flows()) {
      const Reached writes = writes_on(awaited);
      for (const auto& [later, is_across] : reach(waiting, users_)) {
        if (!reads_array(graph_.nodes[later])) {
          continue;
        }
        expansion_.charge({.entries = writes.size()});
        for (const auto& [write, was_across] : writes) {
          if (array_of(write) == array_of(later)) {
            writes_before[later][write] |= is_across || was_across;
          }
        }
      }
    }
    for (const auto& [read, writes] : writes_before) {
      add_missing(read, writes);
    }
  }

 private:
  Reached reach(const NodeIndices& starts, const std::vector<NodeIndices>& edges) {
    Reached reached;
    std::vector<std::pair<std::size_t, bool>> pending;
    pending.reserve(starts.size());
    for (const std::size_t start : starts) {
      pending.emplace_back(start, false);
    }
    std::size_t steps = 0;
    for (; !pending.empty(); ++steps) {
      const std::size_t node = pending.back().first;
      const bool is_across = pending.back().second || is_boundary(graph_.nodes[node]);
      pending.pop_back();
      const auto [entry, is_new] = reached.try_emplace(node, is_across);
      if (is_new || (is_across && !std::exchange(entry->second, true))) {
        for (const std::size_t next : edges[node]) {
          pending.emplace_back(next, is_across);
        }
      }
    }
    expansion_.charge({.entries = steps});
    return reached;
  }

  /// The nodes that have a written flow and are control inputs, each with those that wait for it.
  std::map<std::size_t, NodeIndices> awaited_flows() {
    NodeIndices writes = visible_;
    std::erase_if(writes, [&](std::size_t index) { return !writes_array(graph_.nodes[index]); });
    const Reached flows = reach(writes, flow_users_);
    std::map<std::size_t, NodeIndices> awaited;
    for (const std::size_t index : visible_) {
      for (const std::size_t control : graph_.nodes[index].controls) {
        if (flows.contains(control)) {
          awaited[control].push_back(index);
        }
      }
    }
    return awaited;
  }

  Reached writes_on(std::size_t flow) {
    Reached writes = reach({flow}, sources_);
    std::erase_if(writes,
                  [&](const auto& each) { return !writes_array(graph_.nodes[each.first]); });
    return writes;
  }

  std::size_t array_of(std::size_t user) {
    return handles_.of(graph_.nodes[user].inputs.front()).node;
  }

  /// No index is written twice, so the order of the writes does not matter.
  void add_missing(std::size_t read, const Reached& writes) {
    const Reached seen = writes_on(read);
    for (const auto& [write, is_across] : writes) {
      if (seen.contains(write)) {
        continue;
      }
      if (is_across) {
        graph_.nodes[read].refusal = message(
            "it reads a TensorArray after ", describe(graph_.nodes[write]),
            ", but only a control input across a loop or a branch orders them; pass it that "
            "write's flow");
        return;
      }
      expansion_.charge(expansion_cost(graph_.nodes[write]));
      FlatNode again = graph_.nodes[write];
      again.inputs.back() = graph_.nodes[read].inputs.back();
      const Port flow{graph_.add(std::move(again))};
      graph_.nodes[read].inputs.back() = flow;
    }
  }

  FlatGraph& graph_;
  importing::ExpansionBudget& expansion_;
  NodeIndices visible_;
  ProducerFinder handles_;
  std::vector<NodeIndices> sources_;
  std::vector<NodeIndices> flow_users_;
  std::vector<NodeIndices> users_;
};

}  // namespace

void order_tensor_array_writes(FlatGraph& graph, importing::ExpansionBudget& expansion) {
  if (std::ranges::any_of(graph.nodes, writes_array)) {
    WriteOrderer(graph, expansion).run();
  }
}

}  // namespace opdock::tensorflow_import
