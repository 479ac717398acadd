// tensordot and einsum flatten a tensor to a matrix, multiply that by the weights and reshape the
// result. matmul needs no flattening, and without the reshape its bias and activation can be fused.
#include <algorithm>

#include "passes.hpp"

namespace opdock::passes {
namespace {

/// Whether the axes from `first` on are known to hold `count` elements.
bool last_axes_hold(const Shape& dims, std::size_t first, std::int64_t count) {
  const Shape last_axes = dims.slice(first, dims.size());
  return is_known(last_axes) && element_count(last_axes) == count;
}

/// x with the axes from `first` on replaced by `last_axes`.
Value with_last_axes(Value x, std::size_t first, const Shape& last_axes) {
  if (x.shape().slice(first, x.rank()) == last_axes) {
    return x;
  }
  Shape shape = Shape::filled(first, 0);
  shape.append(last_axes);
  return x.apply("reshape", {{"shape", shape}, {"copy_zeros", true}});
}

/// The constant of exactly this shape that is added to y, or nothing.
Value bias_of_shape(Value y, const Shape& shape) {
  const Node sum = y.only_user();
  const Value bias = sum.is("add") ? other_operand(sum, y) : Value();
  return bias.is_constant() && bias.shape() == shape ? bias : Value();
}

/// `y` is the reshaped matmul, and shares its first `leading` axes with x.
void multiply_in_place(Value y, Value x, Value weights, std::size_t leading) {
  const Shape last_axes = y.shape().slice(leading, y.rank());
  const Value bias = bias_of_shape(y, last_axes);
  Value result = x.graph().add("matmul", {with_last_axes(x, leading, {weights.dim(0)}), weights});
  if (bias) {
    result = result + folded(with_last_axes(bias, 0, {weights.dim(1)}));
  }
  Graph::replace(bias ? y.only_user().output() : y, with_last_axes(result, leading, last_axes));
}

void unflatten_matmul(Node reshape) {
  const Node matmul = reshape.input(0).producer();
  if (!matmul.is("matmul") || !matmul.output().only_user() ||
      matmul.property<bool>("transpose_a") || matmul.property<bool>("transpose_b") ||
      !matmul.input(0).producer().is("reshape")) {
    return;
  }
  const Value x = matmul.input(0).producer().input(0);
  const Value weights = matmul.input(1);
  if (weights.constant().size() == 0 || weights.rank() != 2) {
    return;
  }
  const Shape from = x.shape();
  const Shape to = reshape.output().shape();
  for (std::size_t axis = 0; axis + 1 < std::min(from.size(), to.size()); ++axis) {
    if (from[axis] != to[axis] || from[axis] == unknown_dim) {
      return;
    }
    if (last_axes_hold(from, axis + 1, weights.dim(0)) &&
        last_axes_hold(to, axis + 1, weights.dim(1))) {
      multiply_in_place(reshape.output(), x, weights, axis + 1);
      return;
    }
  }
}

}  // namespace

void unflatten_matmuls(Graph graph) {
  graph.for_each_node([](Node node) {
    if (node.is("reshape")) {
      unflatten_matmul(node);
    }
  });
}

}  // namespace opdock::passes
