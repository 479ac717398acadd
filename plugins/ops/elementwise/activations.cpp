// The activation functions of neural networks.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/pullback.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

template <class T>
T logistic(T x) {
  const T decay = std::exp(-std::abs(x));
  return (x < 0 ? decay : 1) / (1 + decay);
}

template <class T>
T softplus(T x) {
  return std::max(x, T{0}) + std::log1p(std::exp(-std::abs(x)));
}

/// erfc(-u) is 1 + erf(u) without the cancellation for negative u.
template <class T>
T gelu(T x) {
  return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<T>);
}

constexpr double gelu_scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double gelu_cubic = 0.044715;

/// logistic(2u) is (1 + tanh(u)) / 2 without the cancellation for negative u.
template <class T>
T gelu_tanh(T x) {
  return x * logistic(static_cast<T>(gelu_scale) * (x + (static_cast<T>(gelu_cubic) * x * x * x)));
}

template <class T>
T hardswish(T x) {
  return x * std::clamp((x / 6) + T{0.5}, T{0}, T{1});
}

/// It reads the output, so that the input need not be kept and can be fused away.
Value relu_gradient(const Backward& node) {
  return kept_where(compare(node.output(0), "greater", node.property<double>("cutoff")),
                    node.grad(0));
}

Value leakyrelu_gradient(const Pullback& at) {
  return where(compare(at.x, "greater", 0), at.g, at.g * at.number("alpha"));
}

Value softsign_gradient(const Pullback& at) {
  const Value divisor = 1 + at.x.apply("abs");
  return at.g / (divisor * divisor);
}

Value elu_gradient(const Pullback& at) {
  return where(compare(at.x, "greater", 0), at.g, at.g * (at.y + at.number("alpha")));
}

Value gelu_gradient(const Pullback& at) {
  const Value u = at.x * (1 / std::numbers::sqrt2);
  const Value bell = (-(u * u)).apply("exp") * std::numbers::inv_sqrtpi;
  return at.g * ((u.apply("erf") * 0.5) + 0.5 + (u * bell));
}

Value gelu_tanh_gradient(const Pullback& at) {
  const Value cubic = at.x * at.x * (gelu_scale * gelu_cubic);
  const Value gate = (at.x * (cubic + gelu_scale)).apply("sigmoid");
  return at.g * (gate + (at.x * gate * (1 - gate) * ((cubic * 3) + gelu_scale)));
}

Value silu_gradient(const Pullback& at) {
  const Value gate = at.x.apply("sigmoid");
  return at.g * gate * (1 + (at.x * (1 - gate)));
}

Value hardswish_gradient(const Pullback& at) {
  return zeroed_where(compare(at.x, "less_equal", -3),
                      where(compare(at.x, "less", 3), at.g * ((at.x / 3) + 0.5), at.g));
}

/// x gets the gradient even where it lies on a bound.
Values clip_gradient(const Backward& node) {
  Values gradients(node.input_count());
  Value rest = node.grad(0);
  Value raised = node.input(0);
  if (const Value low = node.input(1)) {
    raised = node.add("maximum", {raised, low});
  }
  const auto divert = [&](std::size_t bound, Value is_active) {
    if (node.needs(bound)) {
      gradients[bound] = unbroadcast(kept_where(is_active, rest), node.input(bound));
    }
    rest = zeroed_where(is_active, rest);
  };
  if (const Value high = node.input(2)) {
    divert(2, compare(raised, "greater", high));
  }
  if (const Value low = node.input(1)) {
    divert(1, compare(node.input(0), "less", low));
  }
  gradients[0] = unbroadcast(rest, node.input(0));
  return gradients;
}

Value hardsigmoid_gradient(const Pullback& at) {
  return kept_where(logical_and(compare(at.y, "greater", 0), compare(at.y, "less", 1)),
                    at.g * at.number("alpha"));
}

Value decompose_clip(const Decomposition& node) {
  Value result = node.input(0);
  if (const Value low = node.input(1)) {
    result = node.add("maximum", {result, low});
  }
  if (const Value high = node.input(2)) {
    result = node.add("minimum", {result, high});
  }
  return result;
}

Value decompose_hardsigmoid(const Decomposition& node) {
  const Value x = node.input(0);
  require(is_float(x.dtype()), ErrorCode::unsupported, "dtype ", x.dtype(), " is not supported");
  const Value line = (x * node.property<double>("alpha")) + node.property<double>("beta");
  return node.add("clip", {line, x.like(0), x.like(1)});
}

Value decompose_swish(const Decomposition& node) {
  const Value x = node.input(0);
  const auto alpha = node.property<double>("alpha");
  return alpha == 1 ? x.apply("silu") : x * (x * alpha).apply("sigmoid");
}

}  // namespace

OPDOCK_REGISTER(composite_activations, registry) {
  registry.op("clip", "x limited to [low, high]; high wins if they cross")
      .inputs({"x", "low?", "high?"})
      .decompose(decompose_clip)
      .gradient(clip_gradient);
  registry.op("hardsigmoid", "alpha * x + beta, limited to [0, 1]")
      .alias("hard_sigmoid")
      .family(Family::transform)
      .number(51)
      .property("alpha", 0.2)
      .property("beta", 0.5)
      .decompose(decompose_hardsigmoid)
      .gradient(by_formula(hardsigmoid_gradient));
  registry.op("hardtanh", "x limited to [-1, 1]")
      .family(Family::transform)
      .number(19)
      .decompose([](const Decomposition& node) {
        const Value x = node.input(0);
        return clip(x, -1, 1);
      })
      .gradient(by_formula([](const Pullback& at) {
        return kept_where(compare(at.x.apply("abs"), "less", 1), at.g);
      }));
  registry.op("swish", "x * sigmoid(alpha * x)").property("alpha", 1.0).decompose(decompose_swish);
}

OPDOCK_REGISTER(activations, registry) {
  registry.op("relu", "cutoff where x is below it, else x")
      .family(Family::transform)
      .number(33)
      .property("cutoff", 0.0)
      .annotate("exact_integers", true)
      .elementwise<Numbers>([](auto x, auto cutoff) { return x < cutoff ? cutoff : x; })
      .gradient(relu_gradient);
  registry.op("leakyrelu", "alpha * x where x is negative, else x")
      .family(Family::transform)
      .number(31)
      .property("alpha", 0.01)
      .elementwise([](auto x, auto alpha) { return x < 0 ? alpha * x : x; })
      .gradient(by_formula(leakyrelu_gradient));
  registry.op("sigmoid", "1 / (1 + e^-x)")
      .family(Family::transform)
      .number(10)
      .elementwise([](auto x) { return logistic(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.y * (1 - at.y); }));
  registry.op("softplus", "log(1 + e^x)")
      .family(Family::transform)
      .number(13)
      .elementwise([](auto x) { return softplus(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.x.apply("sigmoid"); }));
  registry.op("softsign", "x / (1 + |x|)")
      .family(Family::transform)
      .number(20)
      .elementwise([](auto x) { return x / (1 + std::abs(x)); })
      .gradient(by_formula(softsign_gradient));
  registry.op("elu", "alpha * (e^x - 1) where x is negative, else x")
      .family(Family::transform)
      .number(21)
      .property("alpha", 1.0)
      .elementwise([](auto x, auto alpha) { return x < 0 ? alpha * std::expm1(x) : x; })
      .gradient(by_formula(elu_gradient));
  registry.op("gelu", "x * (1 + erf(x / sqrt(2))) / 2")
      .elementwise([](auto x) { return gelu(x); })
      .gradient(by_formula(gelu_gradient));
  registry.op("gelu_tanh", "x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2")
      .elementwise([](auto x) { return gelu_tanh(x); })
      .gradient(by_formula(gelu_tanh_gradient));
  registry.op("silu", "x * sigmoid(x)")
      .elementwise([](auto x) { return x * logistic(x); })
      .gradient(by_formula(silu_gradient));
  registry.op("hardswish", "x times x / 6 + 1 / 2 limited to [0, 1]")
      .elementwise([](auto x) { return hardswish(x); })
      .gradient(by_formula(hardswish_gradient));
}

}  // namespace opdock::ops
