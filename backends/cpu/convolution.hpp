// What a convolution and a transposed one share.
#pragma once

#include "channels_last.hpp"
#include "filters.hpp"

namespace opdock::cpu {

/// Whether the node is in float32, and has weights and a bias of known sizes that are not 0, and a
/// moderate window.
bool has_packable_weights(Node node);

FilterLayout filter_layout_of(Node convolution);

/// The fastest form for some of the node's filters.
Filters filters_for(Node node, const FilterLayout& layout, const Kernels& kernels);

/// Puts a channels-last layer in the place of the node and its epilogue.
void replace_convolution(Node node, const std::string& label, Layer layer, const Epilogue& epilogue,
                         const Kernels& kernels, ChannelsLast& layout);

/// Claims a convolution and its epilogue together with a depthwise one after them, or gives false.
bool claim_expanded_depthwise(Node node, const Epilogue& first, const Kernels& kernels,
                              ChannelsLast& layout);

/// [batch, size..., channels] from such an input, which must have `inputs` channels.
Shape layer_shape(const Shape& input, Index inputs, const Shape& sizes, Index outputs);

}  // namespace opdock::cpu
