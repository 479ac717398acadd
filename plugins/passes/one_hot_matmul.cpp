// Turns the product of one-hot rows and a constant matrix into a lookup of that matrix's rows. JAX
// and Keras models write an embedding so.
#include <algorithm>
#include <cmath>
#include <opdock/pattern.hpp>

#include "passes.hpp"

namespace opdock::passes {
namespace {

/// Whether the constant is 0, 1, ... count - 1 along its last axis, and has no other long one.
bool counts_to(Value positions, std::int64_t count) {
  return positions.rank() > 0 && positions.dim(-1) == count &&
         std::ranges::equal(positions.constant().to_vector<std::int64_t>(), axis_range(0, count));
}

/// Zero times an infinite weight would be NaN, in every row.
bool is_finite_matrix(Value weights) {
  const Tensor narrow = weights.constant().cast(DType::float32);
  return std::ranges::all_of(narrow.values<float>(),
                             [](float weight) { return std::isfinite(weight); });
}

void look_up_rows(Node matmul, Value indices, Value positions) {
  const Value weights = matmul.input(1);
  const std::int64_t count = weights.dim(0);
  if ((indices.dtype() != DType::int32 && indices.dtype() != DType::int64) ||
      indices.rank() < std::max<std::size_t>(positions.rank(), 1) || indices.shape().back() != 1 ||
      count == 0 || !counts_to(positions, count) || !is_finite_matrix(weights)) {
    return;
  }
  const Graph graph = weights.graph();
  // An index that matches no position gives a row of zeros. Adding 0 makes -0 the +0 of a sum.
  const Value zeros = graph.constant(Tensor::zeros(weights.dtype(), {1, weights.dim(1)}));
  const Value table = folded(graph.add("concat", {folded(weights + 0), zeros}, {{"axis", 0}}));
  const Value index = indices.apply("squeeze", {{"axes", Shape{-1}}});
  const Value end = index.like(static_cast<double>(count));
  const Value row = graph.add("where", {graph.add("less", {index, index.like(0)}), end,
                                        graph.add("minimum", {index, end})});
  Graph::replace(matmul.output(), graph.add("gather", {table, row}));
}

}  // namespace

void replace_one_hot_matmuls(Graph graph) {
  using namespace pattern;
  Value indices;
  Value positions;
  Value on;
  Value off;
  const Pattern is_hot = op("equal", {any(indices), constant(positions)});
  const Pattern one_hot = either(
      op("cast", {is_hot}), op("where", {is_hot, capture(on, number(1)), capture(off, number(0))}));
  graph.for_each_node([&](Node node) {
    indices = positions = on = off = {};
    if (node.is("matmul") && node.input(1).is_constant() && node.input(1).rank() == 2 &&
        !node.property<bool>("transpose_a") && !node.property<bool>("transpose_b") &&
        Floats::contains(node.output().dtype()) && match(node.input(0), one_hot) &&
        node.input(0).rank() == indices.rank()) {
      look_up_rows(node, indices, positions);
    }
  });
}

}  // namespace opdock::passes
