// Matmul and convolution of int8 and other quantised tensors, with exact int32 sums. Where no
// backend claims them they run as float32 GEMMs, which every backend does quickly, in slices whose
// sums stay below 2^24.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/narrow_formats.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/matmul.hpp>
#include <opdock/shapes/sizes.hpp>
#include <opdock/shapes/window.hpp>
#include <opdock/shapes/window_properties.hpp>

namespace opdock::ops {
namespace {

/// The input or the weights of a matmul or convolution.
struct QuantizedOperand {
  Value values;
  Value zero_point;  ///< absent, or in a shape that broadcasts to the values
  std::int64_t summed_axis;

  /// The largest magnitude of a value less its zero point.
  double bound() const {
    const IntegerRange range = range_of(values.dtype());
    if (!zero_point) {
      return std::max(-range.lowest, range.highest);
    }
    if (!zero_point.is_constant() || is_narrow(zero_point.dtype())) {
      return range.highest - range.lowest;
    }
    double largest = 1;
    for (const double zero : zero_point.constant().to_vector<double>()) {
      largest = std::max({largest, zero - range.lowest, range.highest - zero});
    }
    return largest;
  }

  std::int64_t depth() const {
    const Shape shape = values.shape();
    return shape[normalize_axis(summed_axis, shape.size())];
  }

  QuantizedOperand slice(std::int64_t begin, std::int64_t end) const {
    const Graph graph = values.graph();
    return {graph.add("slice", {values, graph.integers({begin}), graph.integers({end}),
                                graph.integers({summed_axis})}),
            zero_point, summed_axis};
  }

  Value centered(DType dtype) const {
    return zero_point ? cast_to(values, dtype) - cast_to(zero_point, dtype)
                      : cast_to(values, dtype);
  }
};

/// Gives a parameter with one entry for each index of an axis, which `later_axes` follow, a shape
/// that broadcasts. A single number becomes a scalar.
Value along_axis(Value parameter, std::size_t later_axes) {
  if (!parameter || parameter.rank() == 0) {
    return parameter;
  }
  if (element_count(parameter.shape()) == 1) {
    return reshape(parameter, {});
  }
  if (parameter.rank() > 1 || later_axes == 0) {
    return parameter;
  }
  return unsqueeze(parameter, axis_range(1, later_axes + 1));
}

Value single_number(Value parameter, const char* name) {
  if (!parameter || parameter.rank() == 0) {
    return parameter;
  }
  require(may_equal(element_count(parameter.shape()), 1), "the ", name,
          " must be a single number, but has shape ", parameter.shape());
  return reshape(parameter, {});
}

/// How many indices of the summed axis, of `taps` products each, float32 can add up exactly.
std::int64_t exact_depth(const QuantizedOperand& left, const QuantizedOperand& right,
                         std::int64_t taps) {
  const double step = left.bound() * right.bound() * std::max<double>(taps, 1);
  return is_known(taps) ? static_cast<std::int64_t>(0x1p24 / step) : 0;
}

/// The int32 product in float32 slices of at most `longest`, or nothing if it cannot be cut so.
Value sum_of_slices(const QuantizedOperand& left, const QuantizedOperand& right,
                    std::int64_t longest, const std::function<Value(Value, Value)>& multiply) {
  constexpr std::int64_t max_slices = 64;
  const auto product = [&](const QuantizedOperand& a, const QuantizedOperand& b) {
    return cast_to(multiply(a.centered(DType::float32), b.centered(DType::float32)), DType::int32);
  };
  const std::int64_t depth = right.depth();
  if (!is_known(depth) || depth > longest * max_slices) {
    return {};
  }
  if (depth <= longest) {
    return product(left, right);
  }
  const std::int64_t length = divide_rounding_up(depth, divide_rounding_up(depth, longest));
  Value sum;
  for (std::int64_t begin = 0; begin < depth; begin += length) {
    // The last slice is open, so that operands of unequal depth still fail to multiply.
    const std::int64_t end = begin + length < depth ? begin + length : INT64_MAX;
    const Value part = product(left.slice(begin, end), right.slice(begin, end));
    sum = sum ? sum + part : part;
  }
  return sum;
}

/// Inputs 0 and 1 are quantised, and 2 and 3 are their zero points.
void check_quantized_inputs(const Inference& node) {
  for (const std::size_t index : {0, 1}) {
    const DType dtype = node.dtype(index);
    require(is_integer(dtype) && bit_width(dtype) <= 16, ErrorCode::unsupported, "dtype ", dtype,
            " is not supported");
    if (node.has_input(index + 2)) {
      require(node.dtype(index + 2) == dtype, "input ", index, " is ", dtype,
              ", but its zero point is ", node.dtype(index + 2));
    }
  }
}

/// A zero point may vary along any axis of its matrix but the summed one.
void check_matrix_zero_point(std::size_t side, const Shape& matrix, const Shape& zero_point) {
  Shape allowed = matrix;
  Shape given = zero_point;
  allowed[allowed.size() - std::min(side + 1, allowed.size())] = 1;
  if (side == 0 && given.size() == 1 && matrix.size() > 1) {
    given.push_back(1);
  }
  require(may_broadcast_to(given, allowed), "a zero point of shape ", zero_point,
          " does not fit the ", side == 0 ? "rows" : "columns", " of shape ", matrix);
}

void infer_integer_matmul(const Inference& node) {
  check_quantized_inputs(node);
  node.set_output(0, DType::int32);
  node.set_output(0, DType::int32, matmul_shape(node.shape(0), false, node.shape(1), false));
  for (const std::size_t side : {0, 1}) {
    if (node.has_input(side + 2)) {
      check_matrix_zero_point(side, node.shape(side), node.shape(side + 2));
    }
  }
}

Value decompose_integer_matmul(const Decomposition& node) {
  // The subtraction would broadcast along the summed axis too, so sizes left open must be seen.
  for (const std::size_t side : {0, 1}) {
    if (const Value zero_point = node.input(side + 2); zero_point && zero_point.rank() > 1) {
      check_matrix_zero_point(side, node.input(side).shape(), zero_point.known_shape());
    }
  }
  const Value a = node.input(0);
  const Value b = node.input(1);
  const QuantizedOperand left{a, along_axis(node.input(2), a.rank() > 1 ? 1 : 0), -1};
  const QuantizedOperand right{b, along_axis(node.input(3), 0), b.rank() > 1 ? -2 : -1};
  const auto multiply = [&](Value x, Value y) { return node.add("matmul", {x, y}); };
  if (const Value sum = sum_of_slices(left, right, exact_depth(left, right, 1), multiply)) {
    return sum;
  }
  // Through int64, a sum that overflows int32 wraps.
  const Value wide = multiply(left.centered(DType::float64), right.centered(DType::float64));
  return cast_to(cast_to(wide, DType::int64), DType::int32);
}

/// A parameter of the weights, or a bias, has one entry in all or one for each filter.
void check_per_filter(const Shape& parameter, const Shape& weights) {
  require(may_broadcast_to(parameter, Shape{weights[0]}), "a parameter of shape ", parameter,
          " does not fit weights of shape ", weights);
}

Value per_filter(Value parameter, Value weights, std::size_t later_axes) {
  if (parameter) {
    check_per_filter(parameter.shape(), weights.shape());
  }
  return along_axis(parameter, later_axes);
}

/// The channels are checked by the decomposition, or by the backend that claims the node.
void infer_integer_convolution(const Inference& node) {
  check_quantized_inputs(node);
  node.set_output(0, DType::int32);
  const Shape x = node.shape(0);
  const Shape w = node.shape(1);
  require(w.size() >= 3, "expected weights [out, in, window...], but got shape ", w);
  require(x.size() == w.size(), "an input of shape ", x, " does not fit weights of shape ", w);
  Shape shape{x[0], w[0]};
  shape.append(
      resolve_window(WindowSettings::read(node), x.slice(2, x.size()), filter_size(node, w))
          .output);
  node.set_output(0, DType::int32, shape);
  if (node.has_input(3)) {
    check_per_filter(node.shape(3), w);
  }
}

Value decompose_integer_convolution(const Decomposition& node) {
  const Value w = node.input(1);
  const QuantizedOperand input{node.input(0), single_number(node.input(2), "input's zero point"),
                               1};
  const QuantizedOperand weights{w, per_filter(node.input(3), w, w.rank() - 1), 1};
  const auto convolve = [&](Value image, Value filters) {
    return node.add("convolution", {image, filters}, node.properties());
  };
  const std::int64_t longest =
      exact_depth(input, weights, element_count(w.shape().slice(2, w.rank())));
  if (node.property<std::int64_t>("groups") == 1 || weights.depth() <= longest) {
    if (const Value sum = sum_of_slices(input, weights, longest, convolve)) {
      return sum;
    }
  }
  return convolve(input.centered(DType::int32), weights.centered(DType::int32));
}

Value in_float32(Value value) { return cast_to(value, DType::float32); }

/// The epilogue: scales the int32 sums, and requantises them if inputs 6 and 7 give a scale and a
/// zero point.
Value rescale(const Decomposition& node, Value sums, Value scale) {
  const Value y_scale = single_number(node.input(6), "result's scale");
  if (!y_scale) {
    return in_float32(sums) * scale;
  }
  // Multiplying once, by the ratio of the scales, rounds as integer kernels do.
  const Value steps = in_float32(sums) * (scale / in_float32(y_scale));
  return node.add("quantize",
                  {steps, steps.like(1), single_number(node.input(7), "result's zero point")});
}

/// The matmul of both operands less their zero points: int32 for integers, float32 for float8.
Value centered_matmul(const Decomposition& node, Value a, Value b) {
  if (is_integer(a.dtype()) && is_integer(b.dtype())) {
    return node.add("integer_matmul", {a, b, node.input(4), node.input(5)});
  }
  const QuantizedOperand left{a, along_axis(node.input(4), 1), -1};
  const QuantizedOperand right{b, along_axis(node.input(5), 0), -2};
  return node.add("matmul", {left.centered(DType::float32), right.centered(DType::float32)});
}

Value decompose_quantized_matmul(const Decomposition& node) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  // Only its sizes tell whether a scale or zero point of a higher rank is one number.
  for (std::size_t index = 2; index <= 5; ++index) {
    const Value parameter = node.input(index);
    if (parameter && parameter.rank() > std::max<std::size_t>(node.input(index % 2).rank(), 2)) {
      parameter.known_shape();
    }
  }
  // Vectors become matrices, so that the scales of rows and columns line up with the result.
  Shape added;
  const auto as_matrix = [&](Value operand, std::int64_t axis) {
    if (operand.rank() != 1) {
      return operand;
    }
    added.push_back(axis);
    return unsqueeze(operand, {axis});
  };
  Value sums = centered_matmul(node, as_matrix(a, -2), as_matrix(b, -1));
  if (const Value bias = node.input(8)) {
    sums = sums + bias;
  }
  const Value scale = in_float32(along_axis(node.input(2), 1)) * node.property<double>("alpha") *
                      in_float32(along_axis(node.input(3), 0));
  const Value result = rescale(node, sums, scale);
  return added.empty() ? result : result.apply("squeeze", {{"axes", added}});
}

Value decompose_quantized_convolution(const Decomposition& node) {
  const Value w = node.input(3);
  Value sums = node.add("integer_convolution", {node.input(0), w, node.input(2), node.input(5)},
                        node.properties());
  const std::size_t spatial_axes = w.rank() - 2;
  if (const Value bias = per_filter(node.input(8), w, spatial_axes)) {
    sums = sums + bias;
  }
  return rescale(node, sums,
                 in_float32(single_number(node.input(1), "input's scale")) *
                     in_float32(per_filter(node.input(4), w, spatial_axes)));
}

OpBuilder& with_convolution_properties(OpBuilder& op) {
  with_window_properties(op).property("groups", 1).at_least(1);
  return op.property("window", PropertyKind::integers).at_least(1);
}

}  // namespace

OPDOCK_REGISTER(quantized_gemm, registry) {
  registry.op("integer_matmul", "The int32 product of a and b, each less its zero points")
      .inputs({"a", "b", "a_zero_point?", "b_zero_point?"})
      .infer(infer_integer_matmul)
      .decompose(decompose_integer_matmul);
  registry
      .op("quantized_matmul",
          "alpha times the product of two quantised matrices, with a bias added to the integer "
          "sums; float32 unless y_scale is given")
      .inputs({"a", "b", "a_scale", "b_scale", "a_zero_point?", "b_zero_point?", "y_scale?",
               "y_zero_point?", "bias?"})
      .property("alpha", 1.0)
      .decompose(decompose_quantized_matmul);
  with_convolution_properties(
      registry.op("integer_convolution",
                  "The int32 convolution of x and w, less their zero points"))
      .inputs({"x", "w", "x_zero_point?", "w_zero_point?"})
      .infer(infer_integer_convolution)
      .decompose(decompose_integer_convolution);
  with_convolution_properties(
      registry.op("quantized_convolution",
                  "The convolution of quantised tensors; float32 unless y_scale is given"))
      .inputs({"x", "x_scale", "x_zero_point", "w", "w_scale", "w_zero_point", "y_scale?",
               "y_zero_point?", "bias?"})
      .decompose(decompose_quantized_convolution);
}

}  // namespace opdock::ops
