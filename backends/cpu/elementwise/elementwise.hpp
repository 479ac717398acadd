// Elementwise ops as functions of arrays, alone and in chains.
#pragma once

#include <functional>
#include <opdock/graph.hpp>

#include "simd/kernels.hpp"

namespace opdock::cpu {

/// `count` is not 0. The output may be an input.
using ArrayFunction = std::function<void(const void* const* inputs, void* output, Index count)>;

/// The SIMD kernel of a node whose inputs and output are float32, or nothing.
ArrayFunction simd_function(Node node, const Kernels& kernels);

/// Replaces each group of several elementwise nodes, of any plugin, that has one result.
void claim_elementwise_chains(Graph graph, const Kernels& kernels);

}  // namespace opdock::cpu
