// Linear (fully connected) layers: a GEMM with packed weights, a bias and an epilogue.
#include <opdock/fusion/node_queries.hpp>
#include <opdock/shapes/matmul.hpp>

#include "claims.hpp"
#include "conv/filters.hpp"

namespace opdock::cpu {
namespace {

/// The operand that is added to `output`, if it has one value for each column.
Value bias_after(Value output, Index columns) {
  const Node sum = output.only_user();
  if (!sum.is("add")) {
    return {};
  }
  const Value bias = other_operand(sum, output);
  const Shape shape = bias.type().shape;
  const bool fits = !shape.empty() && shape.size() <= output.rank() && shape.back() == columns &&
                    element_count(shape) == columns;
  return fits ? bias : Value();
}

/// Weights that change are packed on every run, which only many rows repay.
bool is_worth_packing(Node node) {
  constexpr Index min_rows = 128;
  const Shape input = node.input(0).shape();
  return !input.empty() && (node.input(1).is_constant() ||
                            element_count(input.slice(0, input.size() - 1)) >= min_rows);
}

}  // namespace

void claim_linear(Node node, const Kernels& kernels, PackedMatrices& shared) {
  Value weights = node.input(1);
  if (node.output().dtype() != DType::float32 || weights.rank() != 2 ||
      element_count(weights.known_shape()) == 0 || node.property<bool>("transpose_a") ||
      !is_worth_packing(node)) {
    return;
  }
  bool is_transposed = node.property<bool>("transpose_b");
  if (const Node before = weights.producer();
      before.is("permute") && before.input(0).type().ranked) {
    is_transposed = is_transposed != (order_of(before)[0] == 1);
    weights = before.input(0);
  }
  const MatrixStack matrix = MatrixStack::right(weights.known_shape(), is_transposed);
  const Index depth = matrix.rows;
  const Index columns = matrix.columns;
  const Value bias = bias_after(node.output(), columns);
  const Epilogue epilogue =
      find_epilogue(bias ? node.output().only_user().output() : node.output(), kernels);

  const Filters filters =
      dense_filters({1, depth, columns, 0, matrix.row_stride, matrix.column_stride, {0}}, kernels);
  // An unrolled loop multiplies by the same weights in every step.
  Value& packed = shared[{weights.raw(), is_transposed}];
  if (!packed.is_constant()) {
    packed = pack_weights(node, weights, filters.packing);
  }
  Layer layer;
  layer.output_shape = [=](const Shape& input) {
    return matmul_shape(input, false, {depth, columns}, false);
  };
  // It runs as a 1x1 convolution whose pixels are the rows.
  layer.plan = [depth, plan = filters.plan](const Shape& input) {
    const Index rows = element_count(input) / depth;
    return plan({{1, rows, depth}, resolve_window({}, Shape{rows}, Shape{1})});
  };
  Graph::replace(epilogue.result, add_layer(node, "linear", std::move(layer),
                                            {node.input(0), epilogue.residual, packed, bias},
                                            epilogue.activation, kernels));
}

}  // namespace opdock::cpu
