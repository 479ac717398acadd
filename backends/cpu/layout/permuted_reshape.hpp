// Moves a permute past the reshape that reads it, so that it can cancel with a later one. That is
// how a feature map becomes a sequence of tokens and back, and how channels are shuffled.
#pragma once

#include <opdock/graph.hpp>

namespace opdock::cpu {

/// Whether the node only gives its first input another shape.
bool is_reshape(Node node);

/// Replaces a reshape of a permute with a permute of a view, and returns the result, or nothing if
/// that would not help. Where the reshape joins axes that are stored apart, a permute stays before
/// the view: `may_copy` allows that if the view is then NHWC.
Value sink_permute_past_reshape(Node reshape, bool may_copy);

}  // namespace opdock::cpu
