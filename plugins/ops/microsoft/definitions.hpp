// Each function defines the ops, or the pass, of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_fused_ops(Registry& registry);
[[gnu::cold]] void define_block_weights(Registry& registry);
[[gnu::cold]] void define_four_bit_products(Registry& registry);
[[gnu::cold]] void define_quantized_layers(Registry& registry);

}  // namespace opdock::ops
