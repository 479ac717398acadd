// Each function defines the ops, or the pass, of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_quantize(Registry& registry);
[[gnu::cold]] void define_integer_products(Registry& registry);
[[gnu::cold]] void define_dequantized_products(Registry& registry);
[[gnu::cold]] void define_unpack_bits(Registry& registry);

}  // namespace opdock::ops
