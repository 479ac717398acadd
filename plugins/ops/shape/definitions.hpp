// Each function defines the ops of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_views(Registry& registry);
[[gnu::cold]] void define_measures(Registry& registry);
[[gnu::cold]] void define_permute(Registry& registry);
[[gnu::cold]] void define_broadcast(Registry& registry);
[[gnu::cold]] void define_concat(Registry& registry);
[[gnu::cold]] void define_slice(Registry& registry);
[[gnu::cold]] void define_gather(Registry& registry);
[[gnu::cold]] void define_pad(Registry& registry);
[[gnu::cold]] void define_range(Registry& registry);
[[gnu::cold]] void define_checks(Registry& registry);

}  // namespace opdock::ops
