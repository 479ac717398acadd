// Each function defines the ops of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_resize(Registry& registry);
[[gnu::cold]] void define_grid_sample(Registry& registry);
[[gnu::cold]] void define_roi_align(Registry& registry);
void define_roi_max_pool(Registry& registry);
[[gnu::cold]] void define_non_max_suppression(Registry& registry);
[[gnu::cold]] void define_deformable_convolution(Registry& registry);
[[gnu::cold]] void define_pool_indices(Registry& registry);

Value resize_gradient(const Backward& node);

}  // namespace opdock::ops
