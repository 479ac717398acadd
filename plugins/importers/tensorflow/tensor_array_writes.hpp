// opdock passes a TensorArray's contents along its `flow` tensor. TensorFlow keeps them behind the
// handle, so there a read also sees a write that is ordered before it only by a control input.
#pragma once

#include <opdock/importing/expansion_budget.hpp>

#include "flat_graph.hpp"

namespace opdock::tensorflow_import {

/// Repeats such writes on the flow of the read. Refuses the read if the boundary of a loop or the
/// end of a branch lies between them. Call it before functionalize_control_flow.
void order_tensor_array_writes(FlatGraph& graph, importing::ExpansionBudget& expansion);

}  // namespace opdock::tensorflow_import
