// Each function defines the ops of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_onnx_attention(Registry& registry);
[[gnu::cold]] void define_microsoft_attention(Registry& registry);
[[gnu::cold]] void define_group_query_attention(Registry& registry);
[[gnu::cold]] void define_grown_cache(Registry& registry);
[[gnu::cold]] void define_rotary_embedding(Registry& registry);
[[gnu::cold]] void define_linear_attention(Registry& registry);
[[gnu::cold]] void define_causal_convolution(Registry& registry);

}  // namespace opdock::ops
