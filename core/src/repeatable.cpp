#include "repeatable.hpp"

#include <algorithm>

#include "lowering.hpp"
#include "specializer.hpp"

namespace opdock::core {
namespace {

Recipe without_draws(Recipe recipe) {
  return [recipe = std::move(recipe)](Ir& graph, const IrValues& inputs) {
    const std::size_t first_new = graph.value_count();
    IrValues outputs = recipe(graph, inputs);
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
  const Recipe recipe = without_draws(subgraph_recipe(holder));
  for (IrValue* output : add_recipe(graph, recipe, inputs, original.outputs().size())) {
    graph.add_output({}, output);
  }
  return checked;
}

}  // namespace

void forbid_random_draws(IrNode& node) {
  Operation& operation = node.operation;
  if (operation.op == nullptr) {
    if (!node.is_for_gradients) {
      node.recipe = without_draws(node.recipe);
      operation.kernel = deferred_kernel(node.graph->context(), node.recipe);
    }
    return;
  }
  const std::string origin = describe(operation.origin);
  require(
      !operation.kernel || !operation.kernel->has(Trait::random), origin,
      origin.empty() ? "" : ": ", operation.title(),
      " draws random numbers in a branch, a loop or an op that its gradient must compute again");
  for (std::size_t index = 0; index < operation.op->specs.size(); ++index) {
    const Tensor value = operation.properties.values()[index];
    if (value && value.dtype() == DType::graph) {
      operation.properties.set(operation.op->specs[index].name, without_draws(value));
    }
  }
}

}  // namespace opdock::core
