// The int8 matmul. Its right operand is packed once if it is constant, and otherwise in each run.
#include <opdock/shapes/matmul.hpp>

#include "int8_layer.hpp"

namespace opdock::cpu::quantized {
namespace {

InputRows locate_matrix_rows(const Shape& input, ByteConversion conversion) {
  if (input.back() == 0) {
    // The microkernel takes at least one step, which reads only padding.
    return {{{1, 0, 1}, {0, 1, 1}, {step_depth}, {0}, conversion, false},
            {input, Shape::filled(input.size(), 0)},
            {0}};
  }
  const Shape strides = strides_of(input);
  return {
      {input, strides, {}, {}, conversion, input.back() % step_depth != 0}, {input, strides}, {0}};
}

/// Without a dot product that takes any weights, the float32 GEMM is faster.
bool can_pack_in_each_run(Node node, Target target) {
  const Value zero_point = node.input(3);
  return target.integers->pack_panel != nullptr && has_int8_operands(node) &&
         node.input(1).rank() >= 2 && node.input(0).rank() >= node.input(1).rank() &&
         (!zero_point || element_count(zero_point.shape()) == 1);
}

}  // namespace

void claim_int8_matmul(Node node, Target target) {
  const bool is_constant = has_packable_int8_weights(node) && node.input(1).rank() == 2;
  if (!node.output().type().ranked || (!is_constant && !can_pack_in_each_run(node, target))) {
    return;
  }
  const Shape weights = node.input(1).shape();
  const Index columns = weights.back();
  // No operand of the epilogue matches a size that is not known.
  const Int8Epilogue epilogue =
      find_int8_epilogue({node.output(), is_known(columns) ? columns : INT64_MIN, 0}, target);
  Int8Layer layer;
  if (is_constant) {
    Int8Matrix matrix = matrix_of(node, columns, 1);
    add_run(matrix, weights[0], [&](Index row) { return row * columns; });
    layer.weights = std::make_shared<PackedInt8Weights>(matrix, *target.integers,
                                                        node.output().graph().threads());
    layer.output_shape = [weights](const Shape& input) {
      return matmul_shape(input, false, weights, false);
    };
  }
  layer.locate_rows = locate_matrix_rows;
  Graph::replace(epilogue.result, add_int8_layer(node, layer, node.input(0), epilogue, target));
}

}  // namespace opdock::cpu::quantized
