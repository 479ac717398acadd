// A pass for QDQ graphs: a product of two dequantised tensors becomes one of their codes. It runs
// before constant folding, which would turn the weights into floats.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opdock/fusion/node_queries.hpp>
#include <optional>
#include <vector>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

bool is_byte(DType dtype) { return dtype == DType::uint8 || dtype == DType::int8; }

bool is_single(Value parameter) {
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

  bool is_per_tensor() const { return is_single(scale) && (!zero_point || is_single(zero_point)); }
  /// Whether all is constant, with parameters that vary along no other axis.
  bool is_constant_along(std::size_t axis) const {
    const auto fits = [&](Value parameter) {
      return parameter.is_constant() &&
             (is_single(parameter) ||
              (parameter.rank() == 1 && node.property<std::int64_t>("block_size") == 0 &&
               normalize_axis(node.property<std::int64_t>("axis"), codes.rank()) == axis));
    };
    return codes.is_constant() && fits(scale) && (!zero_point || fits(zero_point));
  }
  Value zero_point_or_zero() const { return zero_point ? zero_point : codes.like(0); }

  Node node;
  Value codes;
  Value scale;
  Value zero_point;  ///< or nothing
};

struct CodeFactors {
  /// The largest magnitude of a sum.
  double bound() const {
    const std::int64_t depth = weights.codes.constant().size() / columns;
    return 255.0 * 255.0 * static_cast<double>(depth);
  }

  Dequantized input;
  Dequantized weights;
  std::int64_t columns;
};

std::optional<CodeFactors> code_factors(Node node, std::size_t column_axis) {
  const std::optional<Dequantized> input = Dequantized::of(node.input(0));
  const std::optional<Dequantized> weights = Dequantized::of(node.input(1));
  if (!input || !weights || !is_byte(input->codes.dtype()) || !is_byte(weights->codes.dtype()) ||
      !input->is_per_tensor() || input->codes.is_constant() ||
      !weights->is_constant_along(column_axis) || weights->codes.constant().size() == 0) {
    return std::nullopt;
  }
  const CodeFactors factors{*input, *weights, weights->codes.shape()[column_axis]};
  return factors.bound() <= INT32_MAX ? std::optional(factors) : std::nullopt;
}

/// The codes of a bias that is in the units of the sums, and cannot make them overflow.
Value bias_in_sums(Value bias, const CodeFactors& factors) {
  const std::optional<Dequantized> found = bias ? Dequantized::of(bias) : std::nullopt;
  if (!found || found->codes.dtype() != DType::int32 || bias.shape() != Shape{factors.columns} ||
      !found->is_constant_along(0) || !factors.input.scale.is_constant()) {
    return {};
  }
  const auto for_each_column = [&](Value value) {
    auto numbers = value ? value.constant().to_vector<double>() : std::vector<double>{0};
    numbers.resize(factors.columns, numbers.front());
    return numbers;
  };
  const std::vector<double> codes = for_each_column(found->codes);
  const std::vector<double> scales = for_each_column(found->scale);
  const std::vector<double> zero_points = for_each_column(found->zero_point);
  const std::vector<double> weight_scales = for_each_column(factors.weights.scale);
  const auto input_scale = factors.input.scale.constant().scalar<double>();
  const double room = INT32_MAX - factors.bound();
  constexpr double float_rounding = 0x1p-22;
  for (std::size_t column = 0; column < codes.size(); ++column) {
    const double ratio = scales[column] / (input_scale * weight_scales[column]);
    if (!(std::abs(ratio - 1) <= float_rounding) || zero_points[column] != 0 ||
        std::abs(codes[column]) > room) {
      return {};
    }
  }
  return found->codes;
}

/// What a product gives: the value that it replaces, and that value's coding if it is codes.
struct ProductEnd {
  /// Takes in the `quantize` that alone reads the value, if there is one.
  static ProductEnd after(Value value) {
    const Node next = value.only_user();
    if (next.is("quantize") && next.input(0) == value && is_byte(next.output().dtype()) &&
        next.property<std::string_view>("precision") == "auto" &&
        next.input(1).dtype() == DType::float32 && is_single(next.input(1)) && next.input(2) &&
        is_single(next.input(2))) {
      return {next.output(), next.input(1), next.input(2)};
    }
    return {value};
  }

  Value value;
  Value scale = {};
  Value zero_point = {};
};

void convolve_codes(Node node) {
  const std::optional<CodeFactors> factors = code_factors(node, 0);
  if (!factors) {
    return;
  }
  const std::size_t rank = node.output().rank();
  const Value sum_bias = bias_in_sums(node.input(2), *factors);
  const Value real_bias = sum_bias ? Value() : node.input(2);
  if (real_bias && real_bias.shape() != Shape{factors->columns}) {
    return;
  }
  const ProductEnd end = real_bias ? ProductEnd{node.output()} : ProductEnd::after(node.output());
  const auto& [x, w, columns] = *factors;
  Value result = x.codes.graph().add("quantized_convolution",
                                     {x.codes, x.scale, x.zero_point_or_zero(), w.codes, w.scale,
                                      w.zero_point_or_zero(), end.scale, end.zero_point, sum_bias},
                                     node.properties().properties());
  if (real_bias) {
    Shape along_channels = Shape::filled(rank - 1, 1);
    along_channels[0] = columns;
    result = result + real_bias.apply("reshape", {{"shape", along_channels}});
  }
  Graph::replace(end.value, result);
}

void multiply_codes(Node node) {
  if (node.property<bool>("transpose_a") || node.input(0).rank() < 2 || node.input(1).rank() != 2) {
    return;
  }
  const bool is_transposed = node.property<bool>("transpose_b");
  const std::optional<CodeFactors> factors = code_factors(node, is_transposed ? 0 : 1);
  if (!factors) {
    return;
  }
  const Node sum = node.output().only_user();
  const Value sum_bias =
      sum.is("add") ? bias_in_sums(other_operand(sum, node.output()), *factors) : Value();
  const ProductEnd end = ProductEnd::after(sum_bias ? sum.output() : node.output());
  const Dequantized& a = factors->input;
  const Dequantized& b = factors->weights;
  const Values inputs{a.codes,      is_transposed ? b.codes.apply("transpose") : b.codes,
                      a.scale,      b.scale,
                      a.zero_point, b.zero_point,
                      end.scale,    end.zero_point,
                      sum_bias};
  Graph::replace(end.value, a.codes.graph().add("quantized_matmul", inputs));
}

}  // namespace

void define_dequantized_products(Registry& registry) {
  registry.pass("dequantized_products", {.order = 30}, [](Graph graph) {
    graph.for_each_node([](Node node) {
      if (node.is("convolution")) {
        convolve_codes(node);
      } else if (node.is("matmul")) {
        multiply_codes(node);
      }
    });
  });
}

}  // namespace opdock::ops
