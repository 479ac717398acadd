// Backpropagation through a typed graph. It knows no op: rules come from plugins, and so do
// the ops that sum gradients and make zeros.
#pragma once

#include <string>
#include <vector>

#include "graph/ir.hpp"

namespace opdock::core {

struct SweepGoal {
  /// What errors call the values that are summed, and those whose gradients are wanted.
  std::vector<std::string> of;
  std::vector<std::string> wrt;
  /// See opdock_differentiation::values.
  bool repeats_forward;
  /// Gradient rules use comparisons freely, so a second derivative can be zero for that reason.
  bool is_higher_order = false;
};

/// The graph's outputs are `goal.of` and then `goal.wrt`. Adds and returns the gradients of the
/// second. An absent cotangent is ones if `fills_cotangents`, and else zeros.
IrValues sweep_backwards(Ir& graph, const SweepGoal& goal, const IrValues& cotangents,
                         bool fills_cotangents);

}  // namespace opdock::core
