// Each function defines the ops of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_arithmetic(Registry& registry);
[[gnu::cold]] void define_conditions(Registry& registry);
[[gnu::cold]] void define_bits(Registry& registry);
[[gnu::cold]] void define_classes(Registry& registry);
[[gnu::cold]] void define_fake_quantize(Registry& registry);
[[gnu::cold]] void define_multinomial(Registry& registry);
[[gnu::cold]] void define_random(Registry& registry);
[[gnu::cold]] void define_parsing(Registry& registry);
[[gnu::cold]] void define_search_sorted(Registry& registry);
[[gnu::cold]] void define_segments(Registry& registry);
[[gnu::cold]] void define_special_functions(Registry& registry);

Value segment_reduce_gradient(const Backward& node);
Values bincount_gradient(const Backward& node);

}  // namespace opdock::ops
