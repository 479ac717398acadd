// Convolution by Winograd's algorithm along one axis, for the windows that the two-dimensional form
// does not take: 1-D, dilated, or larger than 3x3. A tile is 4 outputs. A long filter is cut into
// chunks 4 taps apart, so that all its chunks read the same transformed tiles. That halves the
// multiplications, or better.
#pragma once

#include <optional>

#include "filters.hpp"

namespace opdock::cpu {

/// Nothing unless the algorithm suits this convolution and its weights.
std::optional<Filters> winograd_line_filters(Node convolution, const FilterLayout& layout,
                                             const Kernels& kernels);

}  // namespace opdock::cpu
