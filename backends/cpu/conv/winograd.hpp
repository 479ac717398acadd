// 3x3 convolution by Winograd's algorithm. F(2x2, 3x3) takes 16 multiplications for a tile in place
// of 36, and F(4x4, 3x3) takes 36 in place of 144, for 4 times the weights and more rounding error.
#pragma once

#include "filters.hpp"

namespace opdock::cpu {

/// The side of the tile that suits a convolution, or a transposed one: 2, 4, or 0 for none.
Index winograd_tile_for(Node convolution, const FilterLayout& layout);

Filters winograd_filters(const FilterLayout& layout, Index tile, const Kernels& kernels);

}  // namespace opdock::cpu
