// Topological sorting. An importer must add each node after its producers, but files often list
// their nodes in any order.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <opdock/error.hpp>
#include <string>
#include <vector>

namespace opdock::importing {

using NodeIndices = std::vector<std::size_t>;

/// A graph whose nodes are numbered from 0.
struct Dependencies {
  std::size_t node_count = 0;
  /// The nodes whose outputs this one reads.
  std::function<NodeIndices(std::size_t node)> producers_of;
  /// How an error names the node: "node 'stem' (Conv)".
  std::function<std::string(std::size_t node)> describe;
};

namespace detail {

/// A node on the path of a depth-first search, and how many of its reads have been followed.
struct PathStep {
  std::size_t node;
  NodeIndices reads;
  std::size_t followed = 0;
};

[[noreturn]] inline void fail_on_cycle(const Dependencies& graph, const std::vector<PathStep>& path,
                                       std::size_t repeated) {
  constexpr int max_shown = 8;
  auto step = std::ranges::find(path, repeated, &PathStep::node);
  std::string chain;
  for (int shown = 0; step != path.end() && shown < max_shown; ++step, ++shown) {
    chain += graph.describe(step->node) + " reads ";
  }
  fail("the graph has a cycle: ", chain, step == path.end() ? "" : "... ",
       graph.describe(repeated));
}

}  // namespace detail

/// Returns the roots and every node that they depend on, producers first. Roots that are sorted
/// already keep their order. Fails on a cycle, and names the nodes in it. It does not recurse, so
/// the graph may be of any depth.
inline NodeIndices topological_order(const Dependencies& graph, const NodeIndices& roots) {
  enum class Progress : std::uint8_t { waiting, on_path, placed };
  std::vector<Progress> progress(graph.node_count, Progress::waiting);
  std::vector<detail::PathStep> path;
  NodeIndices order;
  const auto enter = [&](std::size_t node) {
    if (progress[node] == Progress::on_path) {
      detail::fail_on_cycle(graph, path, node);
    }
    if (progress[node] == Progress::waiting) {
      progress[node] = Progress::on_path;
      path.push_back({node, graph.producers_of(node)});
    }
  };
  for (const std::size_t root : roots) {
    enter(root);
    while (!path.empty()) {
      detail::PathStep& step = path.back();
      if (step.followed < step.reads.size()) {
        enter(step.reads[step.followed++]);
      } else {
        progress[step.node] = Progress::placed;
        order.push_back(step.node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace opdock::importing
