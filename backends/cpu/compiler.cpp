#include "claims.hpp"
#include "elementwise.hpp"
#include "integer/claims.hpp"

namespace opdock::cpu {

bool is_checked(Node node, std::string_view op) {
  if (!node.is(op)) {
    return false;
  }
  const Values again = node.output().graph().add(
      std::string(op), node.inputs(), node.properties().properties(), node.outputs().size());
  again.front().producer().prune();
  return true;
}

void compile_graph(Graph graph, const Kernels& kernels) {
  // First whatever takes in its neighbours, so that those are still there to be taken.
  ChannelsLast layout;
  PackedMatrices matrices;
  graph.for_each_node([&](Node node) {
    integer::claim_layer(node, kernels, layout);
    if (is_checked(node, "convolution")) {
      claim_convolution(node, kernels, layout);
    } else if (is_checked(node, "transposed_convolution")) {
      claim_transposed_convolution(node, kernels, layout);
    } else if (is_checked(node, "convolution_weight_gradient")) {
      claim_weight_gradient(node, kernels, layout);
    } else if (is_checked(node, "pool")) {
      claim_pool(node, kernels, layout);
    } else if (is_checked(node, "max_pool_gradient")) {
      claim_max_pool_gradient(node, kernels, layout);
    } else if (is_checked(node, "matmul")) {
      claim_linear(node, kernels, matrices);
    } else if (is_checked(node, "attention")) {
      claim_attention(node, kernels);
    } else if (node.is_open()) {
      layout.carry_through(node);
    }
  });
  graph.for_each_node([](Node node) {
    if (node.is("permute")) {
      cancel_permute(node);
    }
  });
  integer::claim_codings(graph, kernels);
  claim_elementwise_chains(graph, kernels);
  graph.for_each_node([&](Node node) {
    if (node.is("permute")) {
      claim_permute_as_view(node);
    } else if (node.is("matmul")) {
      claim_matmul(node, kernels);
    } else if (is_checked(node, "lstm_steps") || is_checked(node, "gru_steps")) {
      claim_recurrent_steps(node, kernels);
    } else if (is_checked(node, "softmax")) {
      claim_softmax(node, kernels);
    } else if (is_checked(node, "layer_norm")) {
      claim_layer_norm(node, kernels);
    } else if (is_checked(node, "reduce")) {
      claim_reduce(node, kernels);
    } else if (is_checked(node, "arg_reduce")) {
      claim_arg_reduce(node, kernels);
    } else if (node.is_elementwise()) {
      claim_elementwise(node, kernels);
    }
  });
}

}  // namespace opdock::cpu
