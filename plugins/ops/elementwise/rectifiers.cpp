// Variants of ReLU: SELU, CELU, PReLU, Mish and shrink.
#include <cmath>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/pullback.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

Value selu_gradient(const Pullback& at) {
  const double gamma = at.number("gamma");
  const char* linear = at.node.property<bool>("tensorflow_gradient") ? "greater_equal" : "greater";
  return at.g *
         where(compare(at.x, linear, 0), at.x.like(gamma), at.y + (gamma * at.number("alpha")));
}

Value celu_gradient(const Pullback& at) {
  return at.g * one_where(compare(at.x, "greater", 0), (at.y / at.number("alpha")) + 1);
}

Values prelu_gradient(const Pullback& at) {
  const Value is_positive = compare(at.x, "greater", 0);
  return {where(is_positive, at.g, at.g * at.input(1)), zeroed_where(is_positive, at.g * at.x)};
}

/// Integers meet the threshold as floats, but stay exact when the bias is whole.
Value decompose_shrink(const Decomposition& node) {
  const Value x = node.input(0);
  const DType dtype = require_dtype(x.dtype(), is_number);
  const auto bias = node.property<double>("bias");
  const auto threshold = node.property<double>("threshold");
  const Value real = is_float(dtype) ? x : cast_to(x, DType::float64);
  const Value operand = bias >= 0 && bias == std::trunc(bias) ? x : real;
  const Value is_above = node.add("greater", {real, real.like(threshold)});
  const Value is_below = node.add("less", {real, real.like(-threshold)});
  const Value upper = node.add("where", {is_above, operand - bias, operand.like(0)});
  return cast_to(node.add("where", {is_below, operand + bias, upper}), dtype);
}

}  // namespace

OPDOCK_REGISTER(rectifiers, registry) {
  registry.op("selu", "gamma * x where x is positive, else gamma * alpha * (e^x - 1)")
      .property("alpha", 1.6732632423543772)
      .property("gamma", 1.0507009873554805)
      .property("tensorflow_gradient", false)
      .elementwise([](auto x, auto alpha, auto gamma) {
        return gamma * (x > 0 ? x : alpha * std::expm1(x));
      })
      .gradient(by_formula(selu_gradient));
  registry.op("celu", "x where it is positive, else alpha * (e^(x / alpha) - 1)")
      .property("alpha", 1.0)
      .validate([](const PropertyReader& properties) {
        require(properties.property<double>("alpha") != 0, "alpha cannot be 0");
      })
      .elementwise([](auto x, auto alpha) { return x > 0 ? x : alpha * std::expm1(x / alpha); })
      .gradient(by_formula(celu_gradient));
  registry.op("prelu", "slope * x where x is negative, else x")
      .inputs({"x", "slope"})
      .elementwise<Numbers>([](auto x, auto slope) { return x > 0 ? x : slope * x; })
      .gradient(by_formulas(prelu_gradient));
  registry.op("mish", "x * tanh(softplus(x))").decompose([](const Decomposition& node) {
    return node.input(0) * node.input(0).apply("softplus").apply("tanh");
  });
  registry.op("shrink", "x moved toward 0 by the bias, and 0 where it is within the threshold")
      .property("threshold", 0.5)
      .property("bias", 0.0)
      .decompose(decompose_shrink);
}

}  // namespace opdock::ops
