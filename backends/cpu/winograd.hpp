// 3x3 convolution by Winograd's algorithm. A tile of 2x2 pixels takes 16 products in place of 36,
// and one of 4x4 takes 36 in place of 144, at the price of 4 times the weights and more rounding.
#pragma once

#include "filters.hpp"

namespace opdock::cpu {

/// The side of the tile that suits a convolution, or a transposed one: 2, 4, or 0 for none.
Index winograd_tile_for(Node convolution, const FilterLayout& layout);

Filters winograd_filters(const FilterLayout& layout, Index tile, const Kernels& kernels);

}  // namespace opdock::cpu
