#include "steps.hpp"

#include <algorithm>

namespace opdock::cpu {
namespace {

/// These functions compute only forms of several nodes. An op of such a name is a plugin's own.
bool is_only_a_form(std::string_view name) {
  return name == "mul_add" || name == "sub_mul_add" || name == "thresholded_relu";
}

auto functions_of(std::string_view op, const ElementwiseKernels& kernels) {
  return std::ranges::equal_range(kernels.functions, op, {}, &ElementwiseFunction::op);
}

bool takes(const ElementwiseFunction& function, const Values& inputs, DType result) {
  return function.result == to_string(result) && inputs.size() <= max_operands &&
         std::equal(inputs.begin(), inputs.end(), function.operands.begin(),
                    [](Value input, std::string_view dtype) {
                      return input && to_string(input.type().dtype) == dtype;
                    });
}

const ElementwiseFunction* find_function(std::string_view op, const Values& inputs, DType result,
                                         const ElementwiseKernels& kernels) {
  for (const ElementwiseFunction& function : functions_of(op, kernels)) {
    if (!function.exponent && takes(function, inputs, result)) {
      return &function;
    }
  }
  return nullptr;
}

const ElementwiseFunction* find_cast(DType from, DType to, const ElementwiseKernels& kernels) {
  const std::string_view operand = to_string(from);
  const std::string_view result = to_string(to);
  for (const ElementwiseFunction& function : functions_of("cast", kernels)) {
    if (function.operands.front() == operand && function.result == result) {
      return &function;
    }
  }
  return nullptr;
}

/// A 16-bit float is cast by way of float32 where that rounds only once. Integers that float32
/// rounds are beyond float16's range.
void find_cast_in_halves(ElementwiseStep& step, const ElementwiseKernels& kernels) {
  const DType from = step.inputs.front().dtype();
  const DType to = step.result().dtype();
  if (from != to && (is_half(from) || (to == DType::float16 && is_integer(from)) ||
                     (is_half(to) && size_of(from) <= 2))) {
    const ElementwiseFunction* widen = find_cast(from, DType::float32, kernels);
    const ElementwiseFunction* narrow = find_cast(DType::float32, to, kernels);
    if (widen != nullptr && narrow != nullptr) {
      step.function = widen;
      step.then = narrow;
    }
  }
}

/// A constant exponent may have a formula of its own, and any dtype.
void find_constant_power(ElementwiseStep& step, const ElementwiseKernels& kernels) {
  const Value exponent = step.inputs.back();
  if (!exponent.is_constant() || exponent.constant().size() != 1) {
    return;
  }
  const auto number = exponent.constant().scalar<double>();
  const Values base{step.inputs.front()};
  const DType dtype = step.result().dtype();
  for (const ElementwiseFunction& function : functions_of("power", kernels)) {
    if (!takes(function, base, dtype) || function.exponent.value_or(number) != number) {
      continue;
    }
    const Tensor converted = exponent.constant().cast(dtype);
    if (converted.scalar<double>() == number) {
      step.function = &function;
      step.inputs = base;
      step.parameters.assign(function.exponent ? 0 : 1, converted);
    }
    return;
  }
}

/// The nodes from `inputs` to `last`, which comes first.
std::vector<Node> nodes_between(const Values& inputs, Node last) {
  std::vector<Node> nodes{last};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    for (const Value input : nodes[next].inputs()) {
      if (!input.is_constant() && std::ranges::count(inputs, input) == 0) {
        nodes.push_back(input.producer());
      }
    }
  }
  return nodes;
}

}  // namespace

ElementwiseStep step_of(Node node, const ElementwiseKernels& kernels) {
  ElementwiseStep step{.nodes = {node}, .inputs = node.inputs()};
  if (is_only_a_form(node.op())) {
    return step;
  }
  step.function = find_function(node.op(), step.inputs, node.output().type().dtype, kernels);
  if (step.function != nullptr) {
    for (const std::string_view name : step.function->properties) {
      if (!name.empty()) {
        step.parameters.push_back(node.property<TensorView>(name).cast(node.output().dtype()));
      }
    }
  } else if (node.is("cast")) {
    find_cast_in_halves(step, kernels);
  }
  if (node.is("power")) {
    find_constant_power(step, kernels);
  }
  return step;
}

void StepMatcher::list_forms() {
  using pattern::either;
  using pattern::number;
  using pattern::Pattern;
  const auto op = [this](const char* name, std::vector<Pattern> inputs) {
    return pattern::op(name, std::move(inputs), [this](Node node) {
      return node == last_ || (node.output().only_user() && std::ranges::count(nodes_, node) > 0);
    });
  };
  const auto clip = [&](const Pattern& value, const Pattern& low, const Pattern& high) {
    return op("minimum", {op("maximum", {value, low}), high});
  };
  const auto line = [&](const Pattern& value, const Pattern& slope, const Pattern& intercept) {
    return op("add", {op("mul", {value, slope}), intercept});
  };
  // Exporters round it to float32, some after printing it with seven digits.
  const Pattern sixth = number(1.0 / 6, 3e-7);
  const auto over_six = [&](const Pattern& value) {
    return either(op("mul", {value, sixth}), op("div", {value, number(6)}));
  };
  const Pattern x = pattern::any(operands_[0]);
  const Pattern y = pattern::any(operands_[1]);
  const Pattern z = pattern::any(operands_[2]);
  const Pattern alpha = pattern::constant(operands_[1]);
  const Pattern ramp = clip(op("add", {x, number(3)}), number(0), number(6));
  const Pattern gate = clip(line(x, sixth, number(0.5)), number(0), number(1));

  forms_.push_back({"hardswish", 1, op("mul", {x, either(gate, over_six(ramp))})});
  forms_.push_back({"hardswish", 1, over_six(op("mul", {x, ramp}))});
  forms_.push_back({"hardsigmoid", 3, clip(line(x, alpha, z), number(0), number(1))});
  forms_.push_back({"mish", 1, op("mul", {x, op("tanh", {op("softplus", {x})})})});
  forms_.push_back({"swish", 2, op("mul", {x, op("sigmoid", {op("mul", {x, alpha})})})});
  forms_.push_back({"thresholded_relu", 3, op("where", {op("greater", {x, y}), x, z})});
  forms_.push_back({"clip", 3, clip(x, y, z)});
  forms_.push_back({"sub_mul_add", 4, line(op("sub", {x, y}), z, pattern::any(operands_[3]))});
  forms_.push_back({"mul_add", 3, either(line(x, alpha, z), line(x, y, z))});
}

ElementwiseStep StepMatcher::step_ending_at(Node last, std::span<const Node> among) {
  if (among.size() == 1) {
    return step_of(last, kernels_);
  }
  if (forms_.empty()) {
    list_forms();
  }
  nodes_ = among;
  last_ = last;
  for (const Form& form : forms_) {
    operands_ = {};
    if (!pattern::match(last.output(), form.pattern)) {
      continue;
    }
    const Values inputs(operands_.begin(), operands_.begin() + form.operands);
    if (const ElementwiseFunction* function =
            find_function(form.function, inputs, last.output().dtype(), kernels_)) {
      return {nodes_between(inputs, last), function, inputs};
    }
  }
  return step_of(last, kernels_);
}

}  // namespace opdock::cpu
