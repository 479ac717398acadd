// Fuses QDQ patterns: a matmul or convolution of two dequantised int8 tensors becomes a quantised
// one. It runs before constant folding, which would turn the weights into floats.
#include <cmath>
#include <cstdint>
#include <opdock/fusion/node_queries.hpp>
#include <optional>
#include <vector>

#include "passes.hpp"

namespace opdock::passes {
namespace {

bool is_8_bit(DType dtype) { return dtype == DType::uint8 || dtype == DType::int8; }

bool is_one_number(Value parameter) {
  return parameter.rank() <= 1 && element_count(parameter.shape()) == 1;
}

/// The inputs of a `dequantize` to float32.
struct Dequantized {
  static std::optional<Dequantized> of(Value value) {
    const Node node = value.producer();
    if (!node.is("dequantize") || value.dtype() != DType::float32 ||
        node.input(1).dtype() != DType::float32 ||
        (node.input(2) && node.input(2).dtype() != node.input(0).dtype())) {
      return std::nullopt;
    }
    return Dequantized{node, node.input(0), node.input(1), node.input(2)};
  }

  bool is_per_tensor() const {
    return is_one_number(scale) && (!zero_point || is_one_number(zero_point));
  }
  /// Whether all is constant, with parameters that vary along no other axis.
  bool is_constant_along(std::size_t axis) const {
    const auto fits = [&](Value parameter) {
      return parameter.is_constant() &&
             (is_one_number(parameter) ||
              (parameter.rank() == 1 && node.property<std::int64_t>("block_size") == 0 &&
               normalize_axis(node.property<std::int64_t>("axis"), quantized.rank()) == axis));
    };
    return quantized.is_constant() && fits(scale) && (!zero_point || fits(zero_point));
  }
  Value zero_point_or_zero() const { return zero_point ? zero_point : quantized.like(0); }

  Node node;
  Value quantized;
  Value scale;
  Value zero_point;  ///< or nothing
};

struct Int8Operands {
  /// The largest magnitude of a sum.
  double bound() const {
    const std::int64_t depth = weights.quantized.constant().size() / columns;
    return 255.0 * 255.0 * static_cast<double>(depth);
  }

  Dequantized input;
  Dequantized weights;
  std::int64_t columns;
};

std::optional<Int8Operands> int8_operands(Node node, std::size_t column_axis) {
  const std::optional<Dequantized> input = Dequantized::of(node.input(0));
  const std::optional<Dequantized> weights = Dequantized::of(node.input(1));
  if (!input || !weights || !is_8_bit(input->quantized.dtype()) ||
      !is_8_bit(weights->quantized.dtype()) || !input->is_per_tensor() ||
      input->quantized.is_constant() || !weights->is_constant_along(column_axis) ||
      weights->quantized.constant().size() == 0) {
    return std::nullopt;
  }
  const Int8Operands operands{*input, *weights, weights->quantized.shape()[column_axis]};
  return operands.bound() <= INT32_MAX ? std::optional(operands) : std::nullopt;
}

/// The int32 values of a bias that is a whole number of the sums' units, and which cannot make them
/// overflow. A short one is a float constant by now, since the host has dequantised it.
Value int32_bias(Value bias, const Int8Operands& operands) {
  const std::optional<Dequantized> found = bias ? Dequantized::of(bias) : std::nullopt;
  const bool is_int32 =
      found && found->quantized.dtype() == DType::int32 && found->is_constant_along(0);
  if ((!is_int32 && !bias.is_constant()) || bias.shape() != Shape{operands.columns} ||
      !operands.input.scale.is_constant()) {
    return {};
  }
  const auto for_each_column = [&](Value value, double absent = 0) {
    auto numbers = value ? value.constant().to_vector<double>() : std::vector{absent};
    numbers.resize(operands.columns, numbers.front());
    return numbers;
  };
  const std::vector<double> values = for_each_column(is_int32 ? found->quantized : bias);
  const std::vector<double> scales = for_each_column(is_int32 ? found->scale : Value(), 1);
  const std::vector<double> zero_points = for_each_column(is_int32 ? found->zero_point : Value());
  const std::vector<double> weight_scales = for_each_column(operands.weights.scale);
  const auto input_scale = operands.input.scale.constant().scalar<double>();
  const double room = INT32_MAX - operands.bound();
  constexpr double float_rounding = 0x1p-22;
  std::vector<std::int32_t> units(values.size());
  for (std::size_t column = 0; column < values.size(); ++column) {
    const double ratio = scales[column] / (input_scale * weight_scales[column]);
    const double stored = values[column] - zero_points[column];
    const double whole =
        std::round(std::abs(ratio - 1) <= float_rounding ? stored : stored * ratio);
    if (!(std::abs((stored * ratio) - whole) <= float_rounding * std::abs(whole)) ||
        !(std::abs(whole) <= room)) {
      return {};
    }
    units[column] = static_cast<std::int32_t>(whole);
  }
  return bias.graph().constant(Tensor::of(units));
}

/// The value that the fused op replaces and, if that is quantised, its scale and zero point.
struct Requantization {
  /// Absorbs a `quantize` that is the value's only reader.
  static Requantization after(Value value) {
    const Node next = value.only_user();
    if (next.is("quantize") && next.input(0) == value && is_8_bit(next.output().dtype()) &&
        next.property<std::string_view>("precision") == "auto" &&
        next.input(1).dtype() == DType::float32 && is_one_number(next.input(1)) && next.input(2) &&
        is_one_number(next.input(2))) {
      return {next.output(), next.input(1), next.input(2)};
    }
    return {value};
  }

  Value value;
  Value scale = {};
  Value zero_point = {};
};

void fuse_convolution(Node node) {
  const std::optional<Int8Operands> operands = int8_operands(node, 0);
  if (!operands) {
    return;
  }
  const std::size_t rank = node.output().rank();
  const Value sum_bias = int32_bias(node.input(2), *operands);
  const Value real_bias = sum_bias ? Value() : node.input(2);
  if (real_bias && real_bias.shape() != Shape{operands->columns}) {
    return;
  }
  const Requantization end =
      real_bias ? Requantization{node.output()} : Requantization::after(node.output());
  const auto& [x, w, columns] = *operands;
  Value result =
      x.quantized.graph().add("quantized_convolution",
                              {x.quantized, x.scale, x.zero_point_or_zero(), w.quantized, w.scale,
                               w.zero_point_or_zero(), end.scale, end.zero_point, sum_bias},
                              node.properties().properties());
  if (real_bias) {
    Shape along_channels = Shape::filled(rank - 1, 1);
    along_channels[0] = columns;
    result = result + real_bias.apply("reshape", {{"shape", along_channels}});
  }
  Graph::replace(end.value, result);
}

void fuse_matmul(Node node) {
  if (node.property<bool>("transpose_a") || node.input(0).rank() < 2 || node.input(1).rank() != 2) {
    return;
  }
  const bool is_transposed = node.property<bool>("transpose_b");
  const std::optional<Int8Operands> operands = int8_operands(node, is_transposed ? 0 : 1);
  if (!operands) {
    return;
  }
  const Node sum = node.output().only_user();
  const Value sum_bias =
      sum.is("add") ? int32_bias(other_operand(sum, node.output()), *operands) : Value();
  const Requantization end = Requantization::after(sum_bias ? sum.output() : node.output());
  const Dequantized& a = operands->input;
  const Dequantized& b = operands->weights;
  const Values inputs{a.quantized,  is_transposed ? b.quantized.apply("transpose") : b.quantized,
                      a.scale,      b.scale,
                      a.zero_point, b.zero_point,
                      end.scale,    end.zero_point,
                      sum_bias};
  Graph::replace(end.value, a.quantized.graph().add("quantized_matmul", inputs));
}

/// Splits weights before they are dequantised, as for the Q, K and V of an attention op.
void split_int8_weights(Node split) {
  const std::optional<Dequantized> weights = Dequantized::of(split.input(0));
  const Value sizes = split.input(1);
  if (!weights || !is_8_bit(weights->quantized.dtype()) || weights->quantized.rank() != 2 ||
      (sizes && !sizes.is_constant())) {
    return;
  }
  const std::size_t axis =
      normalize_axis(split.property<std::int64_t>("axis"), weights->quantized.rank());
  const Values outputs = split.outputs();
  if (!weights->is_constant_along(axis) ||
      !std::ranges::all_of(outputs, [](Value part) { return part.only_user().is("matmul"); })) {
    return;
  }
  const Graph graph = outputs.front().graph();
  const auto parts_of = [&](Value whole, std::size_t along) {
    if (!whole || is_one_number(whole)) {
      return Values(outputs.size(), whole);
    }
    Properties properties = split.properties().properties();
    properties.push_back({"axis", along});
    Values parts = graph.add("split", {whole, sizes}, properties, outputs.size());
    if (const Node producer = parts.front().producer()) {
      std::ranges::transform(producer.evaluate(), parts.begin(),
                             [&](const Tensor& part) { return graph.constant(part); });
      producer.prune();
    }
    return parts;
  };
  const Values quantized = parts_of(weights->quantized, axis);
  const Values scales = parts_of(weights->scale, 0);
  const Values zero_points = parts_of(weights->zero_point, 0);
  const Properties properties = weights->node.properties().properties();
  for (std::size_t part = 0; part < outputs.size(); ++part) {
    Graph::replace(
        outputs[part],
        graph.add("dequantize", {quantized[part], scales[part], zero_points[part]}, properties));
  }
}

}  // namespace

void fuse_qdq(Graph graph) {
  graph.for_each_node([](Node node) {
    if (node.is("convolution")) {
      fuse_convolution(node);
    } else if (node.is("matmul")) {
      fuse_matmul(node);
    } else if (node.is("split")) {
      split_int8_weights(node);
    }
  });
}

}  // namespace opdock::passes
