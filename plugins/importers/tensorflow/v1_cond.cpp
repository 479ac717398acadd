// A Switch sends its data into one of two branches, and whatever reads that, as data or as a
// control input, runs in that branch. A Merge of the two branches ends them.
#include <algorithm>
#include <opdock/limits.hpp>
#include <optional>
#include <tuple>
#include <utility>

#include "v1_control_flow.hpp"

namespace opdock::tensorflow_import {
namespace {

/// The control-flow context of a node: its position in the tree of branches.
struct Branch {
  const Branch* outer = nullptr;
  Port predicate{};
  bool is_taken_if = false;
  std::size_t depth = 0;
};

/// Merges of one predicate become one If, unless one depends on another, when their generations
/// differ: the generation is the number of outermost Merges on the longest path to a node.
struct MergeKey {
  std::size_t generation = 0;
  Port predicate{};
  /// Merges that wait for assignments are grouped by those instead, so that an If makes each once,
  /// and only for the Merges that need it.
  std::optional<std::size_t> assignment{};

  friend std::strong_ordering operator<=>(const MergeKey&, const MergeKey&) = default;
};
using MergeGroups = std::map<MergeKey, NodeIndices>;

/// Disjoint sets of the assignments inside branches. A node that depends on two joins their sets.
class AssignmentSets {
 public:
  explicit AssignmentSets(std::size_t node_count) : parents_(node_count) {}

  void add(std::size_t assignment) { parents_[assignment] = assignment; }
  void add_dependency(std::size_t node, std::size_t earlier) {
    if (const std::optional<std::size_t> set = set_of(earlier)) {
      parents_[set_of(node).value_or(node)] = set;
    }
  }
  std::optional<std::size_t> set_of(std::size_t node) {
    while (parents_[node] && parents_[node] != node) {
      parents_[node] = parents_[*parents_[node]];
      node = *parents_[node];
    }
    return parents_[node];
  }

 private:
  std::vector<std::optional<std::size_t>> parents_;
};

bool is_switch(const FlatNode& node) { return node.op == "Switch" && node.refusal.empty(); }

std::optional<Port> passed_predicate(const FlatNode& node, std::size_t output) {
  return is_switch(node) ? node.inputs[0] : forwarded_input(node, output);
}

class BranchFinder {
 public:
  explicit BranchFinder(FlatGraph& graph)
      : graph_(graph),
        predicates_(graph, passed_predicate),
        contexts_(graph.nodes.size()),
        generations_(graph.nodes.size()) {}

  /// Hides the nodes inside branches, and returns the outermost Merges.
  MergeGroups find() {
    const NodeIndices order = sort_topologically(graph_, visible_nodes(graph_));
    for (const std::size_t index : order) {
      assign_context(index);
    }
    for (const std::size_t index : order) {
      FlatNode& node = graph_.nodes[index];
      node.is_hidden = contexts_[index] != &outside_ || is_switch(node);
    }
    return group_merges(order);
  }

  /// Which input of a Merge comes from the branch that this value of the predicate takes.
  std::size_t input_if(const FlatNode& merge, bool value) const {
    return taken_if_.at(&merge - graph_.nodes.data()) == value ? 0 : 1;
  }

  /// Inside a branch, the Switches that lead into it only forward their data.
  void open_outermost_switches() {
    for (const std::size_t index : outermost_switches_) {
      FlatNode& node = graph_.nodes[index];
      node.controls.push_back(node.inputs[1].node);
      node.forward({node.inputs[0], node.inputs[0]});
    }
  }

 private:
  MergeGroups group_merges(const NodeIndices& order) {
    AssignmentSets sets(graph_.nodes.size());
    for (const std::size_t index : order) {
      const FlatNode& node = graph_.nodes[index];
      if (node.is_hidden && assigns(node)) {
        sets.add(index);
      }
      for (const std::size_t earlier : predecessors(node)) {
        if (graph_.nodes[earlier].is_hidden) {
          sets.add_dependency(index, earlier);
        }
      }
    }
    MergeGroups groups;
    for (auto [merge, key] : outermost_merges_) {
      key.assignment = sets.set_of(merge);
      key.generation = key.assignment ? 0 : key.generation;
      groups[key].push_back(merge);
    }
    return groups;
  }

  const Branch* branch_of(Port port) {
    const Branch* outer = contexts_[port.node];
    if (!is_switch(graph_.nodes[port.node]) || outer == &conflicting_) {
      return outer;
    }
    check_limit(Limit::nesting, outer->depth + 1, "the nesting of branches");
    const Branch branch{outer, predicates_.of(graph_.nodes[port.node].inputs[1]), port.index == 1,
                        outer->depth + 1};
    return &branches_.try_emplace({outer, branch.predicate, branch.is_taken_if}, branch)
                .first->second;
  }

  /// The inner of two nested contexts.
  const Branch* inner_of(const Branch* first, const Branch* second) const {
    if (first == &conflicting_ || second == &conflicting_) {
      return &conflicting_;
    }
    const Branch* deeper = first->depth > second->depth ? first : second;
    const Branch* other = deeper == first ? second : first;
    const Branch* around = deeper;
    while (around->depth > other->depth) {
      around = around->outer;
    }
    return around == other ? deeper : &conflicting_;
  }

  void assign_context(std::size_t index) {
    const FlatNode& node = graph_.nodes[index];
    for (const std::size_t earlier : predecessors(node)) {
      generations_[index] = std::max(generations_[index], generations_[earlier]);
    }
    if (node.op == "Merge" && node.refusal.empty()) {
      assign_merge_context(index);
      return;
    }
    const Branch* context = &outside_;
    for (const Port input : node.inputs) {
      context = inner_of(context, branch_of(input));
    }
    for (const std::size_t control : node.controls) {
      context = inner_of(context, contexts_[control]);
    }
    contexts_[index] = context;
    if (is_switch(node) && context == &outside_) {
      outermost_switches_.push_back(index);
    }
  }

  void assign_merge_context(std::size_t index) {
    FlatNode& merge = graph_.nodes[index];
    const auto branch_at = [&](std::size_t position) {
      const bool has_context = merge.inputs.size() == 2 && contexts_[merge.inputs[position].node];
      return has_context ? branch_of(merge.inputs[position]) : &conflicting_;
    };
    const Branch* first = branch_at(0);
    const Branch* second = branch_at(1);
    if (first->outer == nullptr || first->outer != second->outer ||
        first->predicate != second->predicate || first == second) {
      merge.refuse(ErrorCode::unsupported, "a Merge must join the two branches of one predicate");
      contexts_[index] = &outside_;
      return;
    }
    contexts_[index] = first->outer;
    if (first->outer == &outside_) {
      taken_if_[index] = first->is_taken_if;
      outermost_merges_.emplace_back(index, MergeKey{generations_[index]++, first->predicate});
    }
  }

  FlatGraph& graph_;
  ProducerFinder predicates_;
  Branch outside_;
  /// The context of a node that reads two branches of which neither is inside the other.
  Branch conflicting_;
  std::map<std::tuple<const Branch*, Port, bool>, Branch> branches_;
  std::vector<const Branch*> contexts_;
  std::vector<std::size_t> generations_;
  NodeIndices outermost_switches_;
  std::map<std::size_t, bool> taken_if_;
  std::vector<std::pair<std::size_t, MergeKey>> outermost_merges_;
};

/// For each Merge, the tensor that it gives and that tensor's position among its inputs.
Ports branch_results(FlatGraph& graph, const BranchFinder& finder, const NodeIndices& merges,
                     bool value) {
  Ports results;
  for (const std::size_t merge : merges) {
    const std::size_t position = finder.input_if(graph.nodes[merge], value);
    results.push_back(graph.nodes[merge].inputs[position]);
    results.push_back({graph.add({.op = "_Value",
                                  .value = Tensor::of(static_cast<std::int32_t>(position)),
                                  .is_hidden = true})});
  }
  return results;
}

}  // namespace

void functionalize_conds(FlatGraph& graph, Nesting nesting) {
  BranchFinder finder(graph);
  const MergeGroups groups = finder.find();
  finder.open_outermost_switches();
  for (const auto& [key, merges] : groups) {
    FlatNode choice{.name = graph.nodes[merges.front()].name + "/If",
                    .op = "If",
                    .inputs = {key.predicate},
                    .output_count = 2 * merges.size()};
    SubgraphExtractor extractor(graph, choice, nesting);
    extractor.extract(branch_results(graph, finder, merges, true));
    extractor.extract(branch_results(graph, finder, merges, false));
    const std::size_t index = graph.add(std::move(choice));
    for (std::size_t position = 0; position < merges.size(); ++position) {
      graph.nodes[merges[position]].forward({{index, 2 * position}, {index, (2 * position) + 1}});
    }
  }
}

}  // namespace opdock::tensorflow_import
