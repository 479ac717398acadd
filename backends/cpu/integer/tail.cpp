#include "tail.hpp"

#include <opdock/fusion/node_queries.hpp>

namespace opdock::cpu::integer {
namespace {

/// The size of the axis that `later_axes` follow, as broadcasting sees it.
Index size_before(const Shape& shape, std::size_t later_axes) {
  return shape.size() > later_axes ? shape[shape.size() - 1 - later_axes] : 1;
}

}  // namespace

Value ColumnSteps::take(const char* op, bool accepts_one_number) {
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

bool ColumnSteps::take_cast() {
  const Node next = result_.only_user();
  const bool casts = next.is("cast") && next.output().dtype() == DType::float32;
  result_ = casts ? next.output() : result_;
  return casts;
}

Epilogue ColumnSteps::take_epilogue(const Kernels& kernels) {
  const Epilogue epilogue = find_epilogue(result_, kernels);
  if (epilogue.residual && size_before(epilogue.residual.shape(), later_axes_) != columns_) {
    return {{}, {}, result_};
  }
  result_ = epilogue.result;
  return epilogue;
}

Tail find_tail(ColumnSteps steps, const Kernels& kernels) {
  Tail tail{.sum_bias = steps.take("add")};
  if (steps.take_cast()) {
    tail.kind = Result::reals;
    tail.scale = steps.take("mul", true);
    tail.bias = steps.take("add");
    const Epilogue epilogue = steps.take_epilogue(kernels);
    tail.residual = epilogue.residual;
    tail.activation = epilogue.activation;
  }
  tail.result = steps.result();
  const Node next = tail.result.only_user();
  if (next.is("quantize") && constant_coding(next) && !tail.activation.function) {
    tail.coding = *constant_coding(next);
    const bool only_scales = !tail.bias && !tail.residual && !tail.activation.clamp.is_active() &&
                             tail.coding.scale == 1;
    tail.kind = only_scales ? Result::scaled_codes : Result::codes;
    tail.result = next.output();
  }
  return tail;
}

}  // namespace opdock::cpu::integer
