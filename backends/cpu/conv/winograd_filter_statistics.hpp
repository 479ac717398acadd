// Statistics of filters, which decide whether Winograd's algorithm is accurate enough for them.
#pragma once

#include "filters.hpp"

namespace opdock::cpu {

/// A patch may have 32 times the 2-norm of a window. In an even image it has up to twice that norm.
inline constexpr float min_share_of_energy = 1.0F / 1024;
/// Below this the squares underflow.
inline constexpr float min_measurable_energy = 1e-30F;

/// Whether every filter looks trained. A designed one, such as a box, a Sobel or a masked filter,
/// promises what only a direct sum keeps: exact counts, a sign, or ignoring some of its window.
bool are_trained_filters(const FilterLayout& layout, const float* weights);

/// For each input channel of a group, the sum over the filters of that channel's share of their
/// squared weights. Times the square of an input, it measures how much that input counts.
void measure_channel_importance(const FilterLayout& layout, const float* weights, Index group,
                                float* importance);

}  // namespace opdock::cpu
