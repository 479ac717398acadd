// Puts variables in SSA form: each assignment gives a new value, and each reader is given the value
// of the last assignment that the graph orders before it. Branches and loops take the values of the
// variables that they use, and return those that they assign.
//
// All the assignments of one variable form a chain, in an order that the graph allows. So none
// loses the update of another that the graph does not order before it.
#pragma once

#include <cstdint>
#include <memory>
#include <opdock/importing/expansion_budget.hpp>
#include <vector>

#include "flat_graph.hpp"

namespace opdock::tensorflow_import {

/// Which of a graph's assignments a run makes.
enum class AssignmentsRun : std::uint8_t {
  /// As in the call of a signature.
  all,
  /// Those that the fetched tensors depend on, as in a TensorFlow 1 session. Each _Assigned node of
  /// the main graph then has its variable and its cause.
  if_needed,
};

struct FinalValue {
  std::shared_ptr<const Variable> variable;
  Port port;
};

/// Call it after functionalize_control_flow. With AssignmentsRun::all, it returns the last value of
/// each variable that is assigned. An assignment whose variable it cannot tell is refused.
std::vector<FinalValue> thread_variables(FlatGraph& graph, AssignmentsRun run,
                                         importing::ExpansionBudget& expansion);

}  // namespace opdock::tensorflow_import
