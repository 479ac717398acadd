// Padding without a padded copy. The output is cut into regions, in each of which the same taps
// fall on the input, and the other taps are skipped. That pays for a large image, whose copy is
// dear, and for a window that lies mostly in the padding, as a dilated one on a small image does.
#pragma once

#include <vector>

#include "filters.hpp"
#include "patches.hpp"

namespace opdock::cpu {

struct Region {
  /// Only a region that is the whole output has padding, and so needs scratch memory.
  Patches patches;
  /// A patch as a row of the GEMM's left operand, with Run::skipped for the other taps.
  std::vector<Run> runs;
  /// Where its pixels go, from `output_offset` on.
  RowLayout pixels;
  Index output_offset;
};

/// The share of all windows' taps that fall on the input.
double share_of_taps_inside(const ConvGeometry& geometry);

/// The whole output as one region, unless cutting it saves time. `tap_cost` is the multiply-adds,
/// idle lanes included, of one tap for one pixel.
std::vector<Region> regions_of(const ConvGeometry& geometry, const FilterLayout& layout,
                               Index tap_cost);

}  // namespace opdock::cpu
