// Keeps infinities and NaNs of a branch that `where` did not choose out of a gradient.
#pragma once

#include <opdock/graph.hpp>

namespace opdock::ops {

/// The gradient, with 0 wherever a choice made one of its factors 0. A zero that arithmetic gave is
/// left alone: times infinity it stands for a limit, which may be any number.
Value with_chosen_zeros(Value gradient);

}  // namespace opdock::ops
