// The built-in passes, in the order in which plugin.cpp registers them, and the queries that they
// share.
#pragma once

#include <algorithm>
#include <opdock/fusion/node_queries.hpp>
#include <opdock/graph.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>

namespace opdock::passes {

void sink_guards(Graph graph);
void fuse_qdq(Graph graph);
void fuse_int4_matmuls(Graph graph);
void keep_weights_untransposed(Graph graph);
void fold_constants(Graph graph);
void remove_dead_code(Graph graph);
void eliminate_common_subexpressions(Graph graph);
void refine_shapes(Graph graph);
void recover_activations(Graph graph);
void recover_layer_norm(Graph graph);
void remove_flattens(Graph graph);
void merge_masks(Graph graph);
void recover_attention(Graph graph);
void fold_batch_norm(Graph graph);
void forward_shapes(Graph graph);
void unflatten_matmuls(Graph graph);
void replace_one_hot_matmuls(Graph graph);
void fold_padding(Graph graph);
void sink_permutes(Graph graph);
void reorder_pointwise_convolutions(Graph graph);
void hoist_gathers(Graph graph);
void pack_tokens(Graph graph, bool zeroes_outputs);

/// The constant that `value` computes, if its producer reads only constants; else `value`.
Value folded(Value value);

/// Whether the node can be evaluated at compile time, or merged with an equal one.
bool is_pure(Node node);

/// Building a large pattern costs more than compiling a small graph, so a pass asks this first.
inline bool contains_op(Graph graph, std::string_view op) {
  return std::ranges::any_of(graph.nodes(), [&](Node node) { return node.is(op); });
}

/// The order of a permute. It defers until the input's rank, which checks that order, is known.
inline Shape permutation_of(Node permute) {
  permute.input(0).rank();
  return order_of(permute);
}

inline Shape swapping_last_axes(std::size_t rank) {
  Shape order = axis_range(0, rank);
  std::swap(order[rank - 2], order.back());
  return order;
}

inline Value with_last_axes_swapped(Value value) {
  return value.apply("permute", {{"order", swapping_last_axes(value.rank())}});
}

/// Whether broadcasting with `other` is known to leave the shape of `x` as it is.
inline bool keeps_shape(Value x, Value other) {
  const Shape dims = x.shape();
  const Shape others = other.shape();
  if (others.size() > dims.size()) {
    return false;
  }
  for (std::size_t axis = 0; axis < others.size(); ++axis) {
    const std::int64_t dim = dims[dims.size() - others.size() + axis];
    if (others[axis] != 1 && (others[axis] != dim || dim == unknown_dim)) {
      return false;
    }
  }
  return true;
}

}  // namespace opdock::passes
