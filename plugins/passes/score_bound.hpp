// How low an additive mask must be to hide a key whatever the scores are.
#pragma once

#include <opdock/graph.hpp>

#include "size_classes.hpp"

namespace opdock::passes {

/// A margin that holds for any scores that are far from overflowing. The lowest float passes it.
inline constexpr double widest_mask_margin = 1e30;

/// A key whose mask is this much below another key's gets the float32 weight 0 exactly. Where the
/// queries and keys are linear layers of a layer norm, their weights bound the scores, and a mask
/// of -10000 usually passes. Otherwise it is widest_mask_margin.
double mask_margin(Node attention, const SizeClasses& classes);

}  // namespace opdock::passes
