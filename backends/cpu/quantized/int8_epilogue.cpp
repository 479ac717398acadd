#include "int8_epilogue.hpp"

#include <opdock/fusion/elementwise_groups.hpp>
#include <opdock/fusion/node_queries.hpp>

namespace opdock::cpu::quantized {
namespace {

/// The size of the axis that `later_axes` follow, as broadcasting sees it.
Index size_before(const Shape& shape, std::size_t later_axes) {
  return shape.size() > later_axes ? shape[shape.size() - 1 - later_axes] : 1;
}

}  // namespace

Value EpilogueMatcher::take(const char* op, bool accepts_one_number) {
  const Node next = result_.only_user();
  if (!next.is(op)) {
    return {};
  }
  const Value operand = other_operand(next, result_);
  const Type type = operand.type();
  if (!type.is_concrete() || type.dtype != result_.dtype() || type.shape.size() > result_.rank()) {
    return {};
  }
  const Index count = element_count(type.shape);
  if ((count != columns_ || size_before(type.shape, later_axes_) != columns_) &&
      (count != 1 || !accepts_one_number)) {
    return {};
  }
  result_ = next.output();
  return operand;
}

bool EpilogueMatcher::take_cast() {
  const Node next = result_.only_user();
  const bool casts = next.is("cast") && next.output().dtype() == DType::float32;
  result_ = casts ? next.output() : result_;
  return casts;
}

Epilogue EpilogueMatcher::take_epilogue(const Kernels& kernels) {
  const Epilogue float_part = find_epilogue(result_, kernels);
  if (float_part.residual && size_before(float_part.residual.shape(), later_axes_) != columns_) {
    return {{}, {}, result_};
  }
  result_ = float_part.result;
  return float_part;
}

std::optional<QuantParams> EpilogueMatcher::take_quantize() {
  const Node next = result_.only_user();
  const auto params = next.is("quantize") ? constant_quant_params(next) : std::nullopt;
  result_ = params ? next.output() : result_;
  return params;
}

std::optional<ByteTable> EpilogueMatcher::take_table() {
  const ByteFunctions functions(result_);
  result_ = functions.sole_result();
  return functions.table_of(result_);
}

std::optional<QuantizedBinary> EpilogueMatcher::take_binary(const QuantizedKernels& kernels) {
  const Node dequantize = result_.only_user();
  const Node next = dequantize.is("dequantize") ? dequantize.output().only_user() : Node();
  if (!next.is("add") && !next.is("mul")) {
    return std::nullopt;
  }
  // The other `dequantize` is in NHWC already if it came earlier in the graph.
  const Value other = other_operand(next, dequantize.output());
  const bool is_moved = later_axes_ > 0 && other.type().ranked && is_stored_as_nhwc(other);
  std::optional<QuantizedBinary> binary = QuantizedBinary::at(
      next, dequantize.output(), is_moved ? other.producer().input(0) : other, kernels);
  if (!binary || !likely_same_shape(result_.type(), other.type()) ||
      size_before(other.shape(), later_axes_) != columns_) {
    return std::nullopt;
  }
  if (is_moved) {
    binary->right = binary->right.apply("permute", other.producer().properties().properties());
  }
  result_ = binary->result;
  return binary;
}

Int8Epilogue find_int8_epilogue(EpilogueMatcher matcher, Target target) {
  Int8Epilogue epilogue{.int32_bias = matcher.take("add")};
  if (matcher.take_cast()) {
    epilogue.kind = OutputKind::float32;
    epilogue.scale = matcher.take("mul", true);
    epilogue.bias = matcher.take("add");
    const Epilogue float_part = matcher.take_epilogue(*target.floats);
    epilogue.residual = float_part.residual;
    epilogue.activation = float_part.activation;
  }
  if (const auto params = epilogue.activation.function ? std::nullopt : matcher.take_quantize()) {
    epilogue.params = *params;
    const bool only_scales = !epilogue.bias && !epilogue.residual &&
                             !epilogue.activation.clamp.is_active() && epilogue.params.scale == 1;
    epilogue.kind = only_scales ? OutputKind::scaled_int8 : OutputKind::int8;
    epilogue.bytes.first_table = matcher.take_table();
    if (const std::optional<QuantizedBinary> binary = matcher.take_binary(*target.integers)) {
      epilogue.bytes.with_residual = binary->arithmetic;
      epilogue.byte_residual = binary->right;
      epilogue.bytes.last_table = matcher.take_table();
    }
  }
  epilogue.result = matcher.result();
  return epilogue;
}

}  // namespace opdock::cpu::quantized
