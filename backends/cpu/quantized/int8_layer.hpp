// What an int8 matmul and an int8 convolution share: a GEMM, compiled together with its epilogue.
#pragma once

#include <functional>
#include <memory>

#include "int8_epilogue.hpp"
#include "int8_input.hpp"
#include "int8_weights.hpp"

namespace opdock::cpu::quantized {

/// Where the rows of the GEMM's left operand lie. A row is several runs of equal length, each a
/// multiple of step_depth. A depthwise layer's runs are its taps.
struct InputRows {
  Int8Input staged;
  /// An axis for each of the result's but the last.
  RowLayout rows;
  std::vector<Index> run_offsets;
};

struct Int8Layer {
  /// Without them it is a matmul that packs its right operand in each run, and has no output_shape.
  std::shared_ptr<const PackedInt8Weights> weights;
  /// Those of a depthwise layer for several adjacent pixels at once, or nothing.
  std::shared_ptr<const PackedInt8Weights> wide_weights;
  /// If the layer quantises its input itself.
  std::optional<QuantParams> input_params;
  /// The output shape before the residual broadcasts. It checks the input's, which may be symbolic.
  std::function<Shape(const Shape& input)> output_shape;
  std::function<InputRows(const Shape& input, ByteConversion)> locate_rows;
};

/// The layer of an `integer_matmul` or `integer_convolution`, which reads `input` as its first.
Value add_int8_layer(Node origin, const Int8Layer& layer, Value input, const Int8Epilogue& epilogue,
                     Target target);

/// Whether both operands have 8 bits, and the left has one zero point.
bool has_int8_operands(Node node);
/// Whether the right one is constant too.
bool has_packable_int8_weights(Node node);
Int8Matrix matrix_of(Node node, Index columns, Index column_stride);

/// Appends one run of weights, padded to a multiple of step_depth.
template <class Place>
void add_run(Int8Matrix& matrix, Index length, const Place& place) {
  for (Index index = 0; index < length || index % step_depth != 0; ++index) {
    matrix.places.push_back(index < length ? place(index) : Int8Matrix::no_weight);
  }
}

}  // namespace opdock::cpu::quantized
