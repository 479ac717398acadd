// Each claim replaces a node, and perhaps some after it, if this backend can run it.
#pragma once

#include <map>
#include <opdock/graph.hpp>
#include <optional>

#include "channels_last.hpp"
#include "simd/kernels.hpp"

namespace opdock::cpu {

void compile_graph(Graph graph, const Kernels& kernels);

/// Whether the node is this op, and fails if its inputs do not fit it. They were checked when it
/// was added, but folding may have revealed their sizes since, and a compiled kernel trusts those.
bool is_checked(Node node, std::string_view op);

/// The packed form of constant matrices, by whether they are read transposed.
using PackedMatrices = std::map<std::pair<const opdock_value*, bool>, Value>;

void claim_convolution(Node node, const Kernels& kernels, ChannelsLast& layout);
void claim_transposed_convolution(Node node, const Kernels& kernels, ChannelsLast& layout);
void claim_weight_gradient(Node node, const Kernels& kernels, ChannelsLast& layout);
void claim_pool(Node node, const Kernels& kernels, ChannelsLast& layout);
void claim_max_pool_gradient(Node node, const Kernels& kernels, ChannelsLast& layout);
/// A product with one matrix that is constant, or that many rows share.
void claim_linear(Node node, const Kernels& kernels, PackedMatrices& shared);
/// Any other product.
void claim_matmul(Node node, const Kernels& kernels);
void claim_attention(Node node, const Kernels& kernels);
void claim_recurrent_steps(Node node, const Kernels& kernels);
void claim_softmax(Node node, const Kernels& kernels);
void claim_layer_norm(Node node, const Kernels& kernels);
void claim_reduce(Node node, const Kernels& kernels);
void claim_arg_reduce(Node node, const Kernels& kernels);
void claim_elementwise(Node node, const Kernels& kernels);

using VectorTypes = Floats::With<std::int32_t, std::int64_t>;

/// A few integers are usually sizes, which the host works out while it plans.
inline bool is_worth_vectors(Value value) {
  constexpr Index most_sizes = 64;
  const Type type = value.type();
  return VectorTypes::contains(type.dtype) &&
         (is_float(type.dtype) || !type.is_concrete() || element_count(type.shape) > most_sizes);
}

struct UnaryCall {
  Unary function;
  double parameter = 0;
};

/// The vector function that a node is, if any.
std::optional<UnaryCall> unary_call_of(Node node);

/// Puts a compiled node with one output in the node's place.
inline void replace_with(Node node, const std::string& label, Kernel kernel, const Values& inputs) {
  const Graph graph = node.output().graph();
  Graph::replace(node.output(), graph.add_compiled(label, std::move(kernel), inputs, node).front());
}

}  // namespace opdock::cpu
