// The claims of the nodes that read or write quantised tensors.
#pragma once

#include <opdock/graph.hpp>

#include "../channels_last.hpp"
#include "../simd/kernels.hpp"

namespace opdock::cpu::integer {

/// Claims a product or a dynamic quantisation, or keeps codes channels-last through the node.
void claim_layer(Node node, const Kernels& kernels, ChannelsLast& layout);
/// Claims the `quantize` and `dequantize` nodes that no layer has taken in.
void claim_codings(Graph graph, const Kernels& kernels);

}  // namespace opdock::cpu::integer
