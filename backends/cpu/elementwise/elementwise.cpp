// SIMD elementwise ops. The host broadcasts and tiles for them, as it does for portable ones.
#include "elementwise.hpp"

#include <algorithm>

#include "claims.hpp"

namespace opdock::cpu {
namespace {

/// In the order of Unary and Binary.
constexpr std::array<std::string_view, unary_count> unary_ops{
    "abs",       "neg",       "sqrt", "reciprocal", "floor",    "ceil", "relu",
    "leakyrelu", "exp",       "log",  "sin",        "cos",      "tanh", "sigmoid",
    "silu",      "hardswish", "erf",  "gelu",       "gelu_tanh"};
constexpr std::array<std::string_view, binary_count> binary_ops{"add", "sub",     "mul",
                                                                "div", "maximum", "minimum"};

template <class T>
ArrayFunction typed_function(Node node, const ElementKernels<T>& kernels) {
  if (const std::optional<UnaryCall> call = unary_call_of(node)) {
    const auto apply = kernels.unary[static_cast<std::size_t>(call->function)];
    if (apply == nullptr) {
      return nullptr;
    }
    return [apply, parameter = Tensor::of(call->parameter).scalar<T>()](const void* const* inputs,
                                                                        void* output, Index count) {
      apply(static_cast<const T*>(inputs[0]), static_cast<T*>(output), count, parameter);
    };
  }
  const auto* name = std::find(binary_ops.begin(), binary_ops.end(), node.op());
  if (name == binary_ops.end()) {
    return nullptr;
  }
  const auto is_one_number = [&](std::size_t index) {
    const Type type = node.input(index).type();
    return type.ranked && element_count(type.shape) == 1;
  };
  const ScalarOperand scalar_operand =
      is_one_number(1) ? ScalarOperand::second
                       : (is_one_number(0) ? ScalarOperand::first : ScalarOperand::neither);
  const auto apply =
      kernels.binary[name - binary_ops.begin()][static_cast<std::size_t>(scalar_operand)];
  if (apply == nullptr) {
    return nullptr;
  }
  return [apply](const void* const* inputs, void* output, Index count) {
    apply(static_cast<const T*>(inputs[0]), static_cast<const T*>(inputs[1]),
          static_cast<T*>(output), count);
  };
}

}  // namespace

std::optional<UnaryCall> unary_call_of(Node node) {
  const auto* name = std::find_if(unary_ops.begin(), unary_ops.end(),
                                  [&](std::string_view op) { return node.is(op); });
  if (name == unary_ops.end()) {
    return std::nullopt;
  }
  UnaryCall call{static_cast<Unary>(name - unary_ops.begin())};
  if (call.function == Unary::relu || call.function == Unary::leakyrelu) {
    call.parameter = node.property<double>(call.function == Unary::relu ? "cutoff" : "alpha");
  }
  return call;
}

ArrayFunction simd_function(Node node, const Kernels& kernels) {
  ArrayFunction function;
  if (is_worth_simd(node.output())) {
    dispatch<SimdTypes>(node.output().dtype(),
                        [&]<class T>() { function = typed_function(node, kernels.of<T>()); });
  }
  return function;
}

void claim_elementwise(Node node, const Kernels& kernels) {
  if (ArrayFunction function = simd_function(node, kernels)) {
    Kernel kernel;
    kernel.map = [function = std::move(function)](const Tile& tile) {
      const std::array inputs{tile.input(0), tile.input(tile.input_count() - 1)};
      function(inputs.data(), tile.output(), static_cast<Index>(tile.count()));
    };
    node.output().graph().claim(std::string(node.op()), std::move(kernel), node);
  }
}

}  // namespace opdock::cpu
