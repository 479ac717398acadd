#include "repeated_draws.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/lowering.hpp"

namespace opdock::core {
namespace {

Expansion without_draws(Expansion expansion) {
  return [expansion = std::move(expansion)](Ir& graph, const IrValues& inputs) {
    const std::size_t first_new = graph.value_count();
    IrValues outputs = expansion(graph, inputs);
    for (IrNode* node : graph.nodes_for(outputs)) {
      if (node->outputs.front()->id >= first_new) {
        forbid_random_draws(*node);
      }
    }
    return outputs;
  };
}

Tensor without_draws(const Tensor& holder) {
  const Ir& original = subgraph_in(holder);
  Tensor checked = new_subgraph(original);
  Ir& graph = ir_of(*checked.data_as<opdock_graph*>());
  IrValues inputs(original.inputs().size());
  std::ranges::generate(inputs, [&] { return graph.add_input({}); });
  const Expansion expansion = without_draws(subgraph_expansion(holder));
  for (IrValue* output : add_expansion(graph, expansion, inputs, original.outputs().size())) {
    graph.add_output({}, output);
  }
  return checked;
}

/// The nodes that draw, by origin. Both are in the order in which they were added.
std::vector<std::vector<IrNode*>> draws_by_origin(const Ir& graph) {
  std::vector<IrNode*> nodes = graph.nodes_for(graph.output_values());
  std::erase_if(nodes, [](const IrNode* node) {
    const Operation& operation = node->operation;
    return operation.op == nullptr || !operation.origin || !operation.kernel ||
           !operation.kernel->has(Trait::random);
  });
  std::ranges::sort(nodes, {}, &IrNode::id);
  std::vector<std::vector<IrNode*>> groups;
  std::unordered_map<const Origin*, std::size_t> positions;
  for (IrNode* node : nodes) {
    const auto [found, is_new] = positions.try_emplace(node->operation.origin.get(), groups.size());
    (is_new ? groups.emplace_back() : groups[found->second]).push_back(node);
  }
  return groups;
}

bool are_alike(const IrNode* first, const IrNode* second) {
  return first->operation.op == second->operation.op &&
         first->outputs.size() == second->outputs.size();
}

}  // namespace

void mark_repeated_draws(Ir& graph) {
  for (const std::vector<IrNode*>& draws : draws_by_origin(graph)) {
    const std::shared_ptr<const Origin> own = draws.front()->operation.origin;
    const auto marked = std::make_shared<Origin>(*own);
    marked->repeats = own->repeats ? own->repeats : own;
    for (IrNode* node : draws) {
      node->operation.origin = marked;
    }
  }
}

void merge_repeated_draws(Ir& graph) {
  std::unordered_map<const Origin*, std::vector<IrNode*>> earliest;
  for (const std::vector<IrNode*>& draws : draws_by_origin(graph)) {
    const Origin& origin = *draws.front()->operation.origin;
    const auto [first, is_first] =
        earliest.try_emplace(origin.repeats ? origin.repeats.get() : &origin, draws);
    if (is_first || !std::ranges::equal(draws, first->second, are_alike)) {
      continue;
    }
    for (std::size_t index = 0; index < draws.size(); ++index) {
      for (std::size_t output = 0; output < draws[index]->outputs.size(); ++output) {
        graph.replace(draws[index]->outputs[output], first->second[index]->outputs[output]);
      }
    }
  }
}

void forbid_random_draws(IrNode& node) {
  Operation& operation = node.operation;
  if (operation.op == nullptr) {
    if (!node.is_for_gradients) {
      node.expansion = without_draws(node.expansion);
      Context& context = node.graph->context();
      operation.kernel = context.compiler().deferred_kernel(context, node.expansion);
    }
    return;
  }
  const std::string origin = describe(operation.origin);
  require(!operation.kernel || !operation.kernel->has(Trait::random), ErrorCode::unsupported,
          origin, origin.empty() ? "" : ": ", operation.title(),
          " draws random numbers or holds state, in a branch, a loop or an op that its gradient "
          "must compute again");
  for (std::size_t index = 0; index < operation.op->specs.size(); ++index) {
    const Tensor value = operation.properties.values()[index];
    if (value && value.dtype() == DType::graph) {
      operation.properties.set(operation.op->specs[index].name, without_draws(value));
    }
  }
}

}  // namespace opdock::core
