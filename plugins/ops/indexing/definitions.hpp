// Each function defines the ops of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_gather_nd(Registry& registry);
[[gnu::cold]] void define_scatter(Registry& registry);
[[gnu::cold]] void define_index_checks(Registry& registry);
[[gnu::cold]] void define_top_k(Registry& registry);
[[gnu::cold]] void define_unique(Registry& registry);
[[gnu::cold]] void define_nonzero(Registry& registry);
[[gnu::cold]] void define_cumulative(Registry& registry);
[[gnu::cold]] void define_diagonals(Registry& registry);
[[gnu::cold]] void define_reverse_sequence(Registry& registry);
[[gnu::cold]] void define_spatial(Registry& registry);

Values scatter_nd_gradient(const Backward& node);
Values scatter_elements_gradient(const Backward& node);

}  // namespace opdock::ops
