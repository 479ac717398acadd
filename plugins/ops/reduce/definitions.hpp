// Each function defines the ops of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_reduce(Registry& registry);
[[gnu::cold]] void define_composite_reductions(Registry& registry);
[[gnu::cold]] void define_arg_reduce(Registry& registry);
[[gnu::cold]] void define_softmax(Registry& registry);

Value reduce_gradient(const Backward& node);

}  // namespace opdock::ops
