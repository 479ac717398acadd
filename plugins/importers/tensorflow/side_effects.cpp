#include "side_effects.hpp"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <unordered_map>

namespace opdock::tensorflow_import {
namespace {

bool starts_with_any(std::string_view op, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [op](std::string_view start) { return op.starts_with(start); });
}

bool touches_files(std::string_view op) {
  return starts_with_any(
      op, {"ReadFile", "WriteFile", "Save", "Restore", "MatchingFiles", "MergeV2Checkpoints",
           "ImmutableConst", "InitializeTableFromTextFile", "LoadAndRemapMatrix", "ReaderRead",
           "GenerateVocabRemapping", "WholeFileReader", "TextLine", "TFRecord", "FixedLengthRecord",
           "CreateSummaryFileWriter", "FileSystemSetConfiguration"});
}

bool calls_python(std::string_view op) { return starts_with_any(op, {"PyFunc", "EagerPyFunc"}); }

/// Input 0 of these is the variable.
bool assigns_variable(std::string_view op) {
  const bool scatters =
      op.starts_with("Scatter") && op != "ScatterNd" && op != "ScatterNdNonAliasingAdd";
  return scatters ||
         starts_with_any(
             op, {"Assign", "Apply", "SparseApply", "ResourceApply", "ResourceSparseApply",
                  "ResourceScatter", "StridedSliceAssign", "ResourceStridedSliceAssign",
                  "CountUpTo", "ResourceCountUpTo", "RngSkip", "RngReadAndSkip", "StatefulUniform",
                  "StatefulStandardNormal", "StatefulTruncatedNormal"});
}

struct SideEffect {
  const FlatNode* node;
  /// The variable that it assigns, in the graph that was searched.
  std::optional<Port> variable;
};

class EffectFinder {
 public:
  /// The node's own effect, or the first in its subgraphs. `sources` are those of its graph.
  std::optional<SideEffect> effect_of(const FlatNode& node, ProducerFinder& sources) {
    if (has_side_effect(node.op)) {
      const bool assigns = assigns_variable(node.op) && !node.inputs.empty();
      return {{&node, assigns ? std::optional(sources.of(node.inputs[0])) : std::nullopt}};
    }
    for (const std::shared_ptr<const FlatGraph>& inner : node.graphs) {
      const std::optional<SideEffect> effect = first_effect_in(*inner);
      if (!effect) {
        continue;
      }
      if (!effect->variable || inner->nodes[effect->variable->node].op != "_Arg") {
        return {{effect->node, std::nullopt}};
      }
      const std::size_t first_argument = node.op == "While" ? 0 : 1;
      const std::size_t position = first_argument + inner->nodes[effect->variable->node].argument;
      require(position < node.inputs.size(), "'", node.name, "' lacks its argument ", position);
      return {{effect->node, sources.of(node.inputs[position])}};
    }
    return std::nullopt;
  }

 private:
  /// Copies of a node share its subgraphs, so each is searched once.
  std::optional<SideEffect> first_effect_in(const FlatGraph& graph) {
    if (const auto found = known_.find(&graph); found != known_.end()) {
      return found->second;
    }
    ProducerFinder sources(graph);
    std::optional<SideEffect> effect;
    for (const std::size_t index : visible_nodes(graph)) {
      effect = effect ? effect : effect_of(graph.nodes[index], sources);
    }
    return known_[&graph] = effect;
  }

  std::unordered_map<const FlatGraph*, std::optional<SideEffect>> known_;
};

std::string reason_against(const FlatGraph& graph, const SideEffect& effect) {
  const std::string node = describe(*effect.node);
  if (touches_files(effect.node->op)) {
    return node + " touches files, which a model may not do";
  }
  if (calls_python(effect.node->op)) {
    return node + " calls Python, which a model may not do";
  }
  return message(
      node, " assigns ",
      effect.variable ? "variable '" + graph.nodes[effect.variable->node].name + "'" : "a variable",
      ", but a model keeps no state between runs");
}

}  // namespace

bool has_side_effect(std::string_view op) {
  return touches_files(op) || calls_python(op) || assigns_variable(op);
}

void refuse_side_effects(FlatGraph& graph, importing::ExpansionBudget& expansion) {
  EffectFinder finder;
  ProducerFinder sources(graph);
  const NodeIndices order = sort_topologically(graph, visible_nodes(graph));
  // For each node, a node with an effect that runs no later than it does.
  std::vector<std::optional<std::size_t>> causes(graph.nodes.size());
  std::vector<std::string> reasons(graph.nodes.size());
  NodeIndices refused;
  for (const std::size_t index : order) {
    const FlatNode& node = graph.nodes[index];
    const std::optional<SideEffect> effect = finder.effect_of(node, sources);
    for (const std::size_t earlier : predecessors(node)) {
      causes[index] = causes[earlier] ? causes[earlier] : causes[index];
    }
    if (effect) {
      causes[index] = index;
      reasons[index] = reason_against(graph, *effect);
    }
    const auto has_cause = [&](std::size_t control) { return causes[control].has_value(); };
    if (effect || std::ranges::any_of(node.controls, has_cause)) {
      expansion.charge({.bytes = reasons[*causes[index]].size()});
      refused.push_back(index);
    }
  }
  for (const std::size_t index : refused) {
    graph.nodes[index].refuse(reasons[*causes[index]]);
  }
}

}  // namespace opdock::tensorflow_import
