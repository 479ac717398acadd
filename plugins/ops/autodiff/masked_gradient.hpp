// Keeps the infinities and NaNs of the side that `where` did not select out of a gradient.
#pragma once

#include <opdock/graph.hpp>

namespace opdock::ops {

/// The gradient, with 0 wherever a `where` made one of its factors 0. A zero that arithmetic gave
/// is left alone: times infinity it stands for a limit, which may be any number.
Value with_masks_reapplied(Value gradient);

}  // namespace opdock::ops
