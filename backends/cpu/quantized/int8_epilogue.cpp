#include "int8_epilogue.hpp"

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

Int8Epilogue find_int8_epilogue(EpilogueMatcher matcher, const Kernels& kernels) {
  Int8Epilogue epilogue{.int32_bias = matcher.take("add")};
  if (matcher.take_cast()) {
    epilogue.kind = OutputKind::float32;
    epilogue.scale = matcher.take("mul", true);
    epilogue.bias = matcher.take("add");
    const Epilogue float_part = matcher.take_epilogue(kernels);
    epilogue.residual = float_part.residual;
    epilogue.activation = float_part.activation;
  }
  epilogue.result = matcher.result();
  const Node next = epilogue.result.only_user();
  if (next.is("quantize") && constant_quant_params(next) && !epilogue.activation.function) {
    epilogue.params = *constant_quant_params(next);
    const bool only_scales = !epilogue.bias && !epilogue.residual &&
                             !epilogue.activation.clamp.is_active() && epilogue.params.scale == 1;
    epilogue.kind = only_scales ? OutputKind::scaled_int8 : OutputKind::int8;
    epilogue.result = next.output();
  }
  return epilogue;
}

}  // namespace opdock::cpu::quantized
