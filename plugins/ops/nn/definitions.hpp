// Each function defines the ops of the source file that it is named after.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::ops {

[[gnu::cold]] void define_convolution(Registry& registry);
[[gnu::cold]] void define_transposed_convolution(Registry& registry);
[[gnu::cold]] void define_convolution_gradient(Registry& registry);
[[gnu::cold]] void define_pool(Registry& registry);
[[gnu::cold]] void define_batch_norm(Registry& registry);
[[gnu::cold]] void define_layer_norm(Registry& registry);
[[gnu::cold]] void define_attention(Registry& registry);
[[gnu::cold]] void define_dropout(Registry& registry);

// In convolution_gradient.cpp.
Values convolution_gradient(const Backward& node);
Values transposed_convolution_gradient(const Backward& node);
Value col2im_gradient(const Backward& node);

}  // namespace opdock::ops
