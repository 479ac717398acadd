// Constant folding: computes at compile time whatever depends only on constants.
#include <algorithm>
#include <iterator>
#include <opdock/limits.hpp>
#include <optional>
#include <unordered_set>

#include "passes.hpp"

namespace opdock::passes {
namespace {

constexpr double widest_conversion = 8;

/// Of those whose sizes are known.
double bytes_of(const Values& values) {
  double bytes = 0;
  for (const Value value : values) {
    if (const Type type = value ? value.type() : Type(); type.is_concrete()) {
      bytes += static_cast<double>(element_count(type.shape)) * size_of(type.dtype);
    }
  }
  return bytes;
}

/// Whether the result is far larger than the inputs. Filling or repeating during the run is cheaper
/// than keeping that for the model's life.
bool inflates(Node node) {
  constexpr double always_allowed = 1 << 20;
  return bytes_of(node.outputs()) - (widest_conversion * bytes_of(node.inputs())) > always_allowed;
}

/// What folding may add to a graph's constants in all. A run reuses the memory of its tensors, but
/// constants all live at once.
double room_for_results(Graph graph) {
  constexpr double always_allowed = 64 << 20;
  std::unordered_set<const opdock_value*> seen;
  Values constants;
  for (const Node node : graph.nodes()) {
    std::ranges::copy_if(node.inputs(), std::back_inserter(constants), [&](Value input) {
      return input.is_constant() && seen.insert(input.raw()).second;
    });
  }
  return std::min(always_allowed + (widest_conversion * bytes_of(constants)),
                  static_cast<double>(limit_of(Limit::memory)) / 2);
}

/// The bytes of the node's results, less those of the constants that folding it frees.
double growth_by_folding(Node node) {
  Values freed = node.inputs();
  std::erase_if(freed, [](Value input) { return !input || !input.only_user(); });
  return bytes_of(node.outputs()) - bytes_of(freed);
}

bool can_fold(Node node) {
  const Values inputs = node.inputs();
  return std::all_of(inputs.begin(), inputs.end(),
                     [](Value input) { return !input || input.is_constant(); }) &&
         is_pure(node) && !inflates(node);
}

/// Nothing if the node fails: the run then reports that, naming the node.
std::vector<Tensor> try_evaluate(Node node) {
  try {
    return node.evaluate();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

bool is_pure(Node node) {
  // A subgraph may hold a random op.
  const std::span<const opdock_property> properties = node.properties().raw_properties();
  return !node.has(Trait::random) &&
         std::none_of(properties.begin(), properties.end(), [](const opdock_property& property) {
           return property.value != nullptr && property.value->dtype == OPDOCK_GRAPH;
         });
}

Value folded(Value value) {
  const Node node = value.producer();
  const std::vector<Tensor> results =
      node && can_fold(node) ? try_evaluate(node) : std::vector<Tensor>();
  return results.size() == 1 ? value.graph().constant(results.front()) : value;
}

void fold_constants(Graph graph) {
  std::optional<double> room;
  graph.for_each_node([&](Node node) {
    if (!can_fold(node)) {
      return;
    }
    check_stop();
    room = room ? *room : room_for_results(graph);
    const double growth = growth_by_folding(node);
    const std::vector<Tensor> results =
        growth <= *room ? try_evaluate(node) : std::vector<Tensor>();
    *room -= results.empty() ? 0 : growth;
    const Values outputs = node.outputs();
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (outputs[index].is_output() || !outputs[index].users().empty()) {
        Graph::replace(outputs[index], graph.constant(results[index]));
      }
    }
  });
}

}  // namespace opdock::passes
