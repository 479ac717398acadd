#include "v1_control_flow.hpp"

#include <algorithm>
#include <opdock/limits.hpp>
#include <unordered_map>
#include <utility>

namespace opdock::tensorflow_import {
namespace {

bool has_op(const FlatGraph& graph, std::string_view op) {
  return std::ranges::any_of(
      graph.nodes, [op](const FlatNode& node) { return !node.is_hidden && node.op == op; });
}

void check_input_count(const FlatNode& node) {
  const std::string_view op = node.op;
  const bool takes_one = op == "Enter" || op == "Exit" || op == "NextIteration" || op == "LoopCond";
  const std::size_t needed = op == "Switch" ? 2 : (takes_one ? 1 : node.inputs.size());
  require(!node.refusal.empty() || node.inputs.size() == needed, describe(node), " has ",
          node.inputs.size(), " inputs, but takes ", needed);
}

}  // namespace

void functionalize_control_flow(FlatGraph& graph, Nesting nesting) {
  check_limit(Limit::nesting, nesting.depth, "the nesting of calls, branches and loops");
  std::ranges::for_each(graph.nodes, check_input_count);
  if (has_op(graph, "Enter")) {
    functionalize_loops(graph, nesting);
  }
  if (has_op(graph, "Switch") || has_op(graph, "Merge")) {
    functionalize_conds(graph, nesting);
  }
  for (const Port result : graph.results) {
    require(!graph.nodes[result.node].is_hidden, "'", graph.nodes[result.node].name,
            "' is a result, but exists only inside a loop or a branch");
  }
}

std::size_t SubgraphExtractor::argument_for(Port outer) {
  const auto [entry, is_new] =
      captures_.try_emplace(outer, owner_.inputs.size() - first_argument(owner_));
  if (is_new) {
    owner_.inputs.push_back(outer);
  }
  return entry->second;
}

void SubgraphExtractor::extract(const Ports& results) {
  FlatGraph inner;
  std::unordered_map<std::size_t, std::size_t> copies;
  NodeIndices unconnected;
  const auto copy_of = [&](std::size_t node) {
    const auto [entry, is_new] = copies.try_emplace(node, inner.nodes.size());
    if (is_new) {
      nesting_.expansion.charge(expansion_cost(graph_.nodes[node]));
      unconnected.push_back(inner.add(graph_.nodes[node]));
      inner.nodes.back().is_hidden = false;
    }
    return entry->second;
  };
  std::map<Port, std::size_t> arguments;
  const auto argument_node = [&](Port outer) {
    const auto [entry, is_new] = arguments.try_emplace(outer, inner.nodes.size());
    if (is_new) {
      inner.add({.op = "_Arg", .argument = argument_for(outer)});
    }
    return entry->second;
  };
  const auto ports_inside = [&](Ports ports) {
    for (Port& port : ports) {
      port = graph_.nodes[port.node].is_hidden ? Port{copy_of(port.node), port.index}
                                               : Port{argument_node(port)};
    }
    return ports;
  };
  inner.results = ports_inside(results);
  while (!unconnected.empty()) {
    const std::size_t index = unconnected.back();
    unconnected.pop_back();
    Ports inputs = ports_inside(inner.nodes[index].inputs);
    NodeIndices controls;
    for (const std::size_t control : std::exchange(inner.nodes[index].controls, {})) {
      if (graph_.nodes[control].is_hidden) {
        controls.push_back(copy_of(control));
      } else {
        owner_.controls.push_back(control);
      }
    }
    inner.nodes[index].inputs = std::move(inputs);
    inner.nodes[index].controls = std::move(controls);
  }
  functionalize_control_flow(inner, {nesting_.expansion, nesting_.depth + 1});
  owner_.graphs.push_back(as_subgraph(std::move(inner)));
}

}  // namespace opdock::tensorflow_import
