#include "lowering.hpp"

#include "side_effects.hpp"
#include "tensor_array_writes.hpp"
#include "v1_control_flow.hpp"

namespace opdock::tensorflow_import {

std::vector<FinalValue> lower(FlatGraph& graph, const NodeIndices& needed, AssignmentsRun run,
                              importing::ExpansionBudget& expansion) {
  for (FlatNode& node : graph.nodes) {
    node.is_hidden = true;
  }
  for (const std::size_t index : needed) {
    graph.nodes[index].is_hidden = false;
  }
  order_tensor_array_writes(graph, expansion);
  functionalize_control_flow(graph, {expansion});
  std::vector<FinalValue> finals = thread_variables(graph, run, expansion);
  refuse_side_effects(graph, expansion);
  return finals;
}

}  // namespace opdock::tensorflow_import
