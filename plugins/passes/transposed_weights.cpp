// matmul can read its weights transposed at no cost, so constant-folding their transpose would only
// copy them. Language models transpose their embeddings, the largest weights that they have.
#include "passes.hpp"

namespace opdock::passes {

void keep_weights_untransposed(Graph graph) {
  graph.for_each_node([](Node node) {
    // The pass flattened_matmul expects a flattened one as it is.
    if (!node.is("matmul") || node.input(0).rank() <= 2) {
      return;
    }
    const Node permute = node.input(1).producer();
    if (permute.is("permute") && permute.input(0).is_constant() &&
        permutation_of(permute) == Shape{1, 0}) {
      Graph::replace(node.output(), node.output().graph().add(
                                        "matmul", {node.input(0), permute.input(0)},
                                        {{"transpose_a", node.property<bool>("transpose_a")},
                                         {"transpose_b", !node.property<bool>("transpose_b")}}));
    }
  });
}

}  // namespace opdock::passes
