// Each function defines the ops of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_branch(Registry& registry);
[[gnu::cold]] void define_loop(Registry& registry);
[[gnu::cold]] void define_scan(Registry& registry);
[[gnu::cold]] void define_sequence(Registry& registry);
[[gnu::cold]] void define_optional(Registry& registry);
[[gnu::cold]] void define_gradient_roles(Registry& registry);
[[gnu::cold]] void define_sparse_gradients(Registry& registry);

}  // namespace opdock::ops
