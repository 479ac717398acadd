#include "claims.hpp"
#include "elementwise.hpp"
#include "integer/claims.hpp"

namespace opdock::cpu {

void compile_graph(Graph graph, const Kernels& kernels) {
  // First whatever takes in its neighbours, so that those are still there to be taken.
  ChannelsLast layout;
  graph.for_each_node([&](Node node) {
    integer::claim_layer(node, kernels, layout);
    if (node.is("convolution")) {
      claim_expanded_depthwise(node, kernels, layout);
    }
    if (node.is("convolution")) {
      claim_convolution(node, kernels, layout);
    } else if (node.is("transposed_convolution")) {
      claim_transposed_convolution(node, kernels, layout);
    } else if (node.is("convolution_weight_gradient")) {
      claim_weight_gradient(node, kernels, layout);
    } else if (node.is("pool")) {
      claim_pool(node, kernels, layout);
    } else if (node.is("max_pool_gradient")) {
      claim_max_pool_gradient(node, kernels, layout);
    } else if (node.is("matmul")) {
      claim_linear(node, kernels);
    } else if (node.is("attention")) {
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
    } else if (node.is("lstm_steps") || node.is("gru_steps")) {
      claim_recurrent_steps(node, kernels);
    } else if (node.is("softmax")) {
      claim_softmax(node, kernels);
    } else if (node.is("layer_norm")) {
      claim_layer_norm(node, kernels);
    } else if (node.is("reduce")) {
      claim_reduce(node, kernels);
    } else if (node.is("arg_reduce")) {
      claim_arg_reduce(node, kernels);
    } else if (node.is_elementwise()) {
      claim_elementwise(node, kernels);
    }
  });
}

}  // namespace opdock::cpu
