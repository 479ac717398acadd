// Statistics of 3x3 filters, which decide whether Winograd's algorithm is accurate enough for them.
#pragma once

#include "filters.hpp"

namespace opdock::cpu {

/// Whether every filter looks trained. A designed one, such as a box, a Sobel or a masked filter,
/// promises what only a direct sum keeps: exact counts, a sign, or ignoring some of its window.
bool are_trained_filters(const FilterLayout& layout, const float* weights);

/// For each input channel of a group, the sum over the filters of that channel's share of their
/// squared weights. Times the square of an input, it measures how much that input counts.
void measure_channel_importance(const FilterLayout& layout, const float* weights, Index group,
                                float* importance);

}  // namespace opdock::cpu
