// The mathematical functions of one number.
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/pullback.hpp>
#include <opdock/kernels/extrema.hpp>
#include <type_traits>

#include "definitions.hpp"
#include "singular_points.hpp"

namespace opdock::ops {
namespace {

template <class T>
T magnitude(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::abs(x);
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<T>(x < 0 ? -x : x);
  } else {
    return x;
  }
}

/// Extends a function that rounds floats to the integers, which it must leave alone.
template <class Round>
auto keeping_integers(Round round) {
  return [round](auto x) {
    if constexpr (std::is_integral_v<decltype(x)>) {
      return x;
    } else {
      return round(x);
    }
  };
}

template <class T>
T sign_of(T x, bool keep_nan) {
  return keep_nan && is_nan(x) ? x : static_cast<T>(int{x > 0} - int{T{0} > x});
}

void infer_identity(const Inference& node) {
  const Type input = node.input(0);
  Type output = input.without_contents();
  output.elements = input.partial_elements().value_or(output.elements);
  node.set_output(0, output);
}

Value arcsine_gradient(const Pullback& at) {
  return at.g / ((1 - at.x) * (1 + at.x)).apply("sqrt");
}

Value root_gradient(const Pullback& at) {
  Value root = at.y;
  // In TensorFlow a gradient of 0 stays 0, whatever the slope.
  if (at.node.property<bool>("tensorflow_gradient")) {
    root = one_where(both_hold(holds(at.g, "equal", 0), holds(root, "equal", 0)), root);
  }
  const Value gradient = at.g / (root * 2);
  const Value vanishes = at_vanishing_norm(at.x);
  return vanishes ? zeroed_where(vanishes, gradient) : gradient;
}

Value erf_gradient(const Pullback& at) {
  return at.g * (-(at.x * at.x)).apply("exp") * (2 * std::numbers::inv_sqrtpi);
}

[[gnu::cold]] void define_rounding(Registry& registry) {
  registry.op("ceil", "Rounds toward +infinity")
      .family(Family::transform)
      .number(1)
      .elementwise<Numbers>(keeping_integers([](auto x) { return std::ceil(x); }))
      .zero_gradient();
  registry.op("floor", "Rounds toward -infinity")
      .family(Family::transform)
      .number(4)
      .elementwise<Numbers>(keeping_integers([](auto x) { return std::floor(x); }))
      .zero_gradient();
  registry.op("round", "Rounds to the nearest integer, ties away from zero")
      .family(Family::transform)
      .number(8)
      .elementwise<Numbers>(keeping_integers([](auto x) { return std::round(x); }))
      .zero_gradient();
  registry.op("round_even", "Rounds to the nearest integer, ties to even")
      .elementwise<Numbers>(keeping_integers([](auto x) { return std::nearbyint(x); }))
      .zero_gradient();
}

[[gnu::cold]] void define_inverse_trigonometry(Registry& registry) {
  registry.op("acos", "The inverse cosine, in radians")
      .family(Family::transform)
      .number(16)
      .elementwise([](auto x) { return std::acos(x); })
      .gradient(by_formula([](const Pullback& at) { return -arcsine_gradient(at); }));
  registry.op("asin", "The inverse sine, in radians")
      .family(Family::transform)
      .number(17)
      .elementwise([](auto x) { return std::asin(x); })
      .gradient(by_formula(arcsine_gradient));
  registry.op("atan", "The inverse tangent, in radians")
      .family(Family::transform)
      .number(18)
      .elementwise([](auto x) { return std::atan(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g / (1 + (at.x * at.x)); }));
}

}  // namespace

void define_functions(Registry& registry) {
  registry.op("identity", "x itself, which may be a sequence or an optional")
      .family(Family::transform)
      .number(27)
      .trait(Trait::view)
      .trait(Trait::infers_contents)
      .infer(infer_identity)
      .gradient(pass_gradient_on);
  registry.op("abs", "The absolute value")
      .family(Family::transform)
      .number(0)
      .elementwise<Numbers>([](auto x) { return magnitude(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.x.apply("sign"); }));
  registry.op("neg", "-x")
      .alias("negative")
      .family(Family::transform)
      .number(6)
      .elementwise<Numbers>([](auto x) { return -x; })
      .gradient(by_formula([](const Pullback& at) { return -at.g; }));
  registry.op("sign", "1 where x is positive, -1 where it is negative, else 0; keep_nan spares NaN")
      .family(Family::transform)
      .number(11)
      .property("keep_nan", false)
      .elementwise<Numbers>([](auto x, auto keep_nan) { return sign_of(x, keep_nan != 0); })
      .zero_gradient();
  registry.op("reciprocal", "1 / x")
      .elementwise([](auto x) { return 1 / x; })
      .gradient(by_formula([](const Pullback& at) { return -(at.g * at.y * at.y); }));
  registry.op("sqrt", "The square root")
      .family(Family::transform)
      .number(14)
      .property("tensorflow_gradient", false)
      .elementwise([](auto x) { return std::sqrt(x); })
      .gradient(by_formula(root_gradient));
  registry.op("exp", "e^x")
      .family(Family::transform)
      .number(3)
      .elementwise([](auto x) { return std::exp(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.y; }));
  registry.op("log", "The natural logarithm")
      .family(Family::transform)
      .number(5)
      .elementwise([](auto x) { return std::log(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g / at.x; }));
  registry.op("sin", "The sine of radians")
      .family(Family::transform)
      .number(12)
      .elementwise([](auto x) { return std::sin(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.x.apply("cos"); }));
  registry.op("cos", "The cosine of radians")
      .family(Family::transform)
      .number(2)
      .elementwise([](auto x) { return std::cos(x); })
      .gradient(by_formula([](const Pullback& at) { return -(at.g * at.x.apply("sin")); }));
  registry.op("tanh", "The hyperbolic tangent")
      .family(Family::transform)
      .number(15)
      .elementwise([](auto x) { return std::tanh(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * (1 - (at.y * at.y)); }));
  registry.op("erf", "The error function")
      .elementwise([](auto x) { return std::erf(x); })
      .gradient(by_formula(erf_gradient));
  define_inverse_trigonometry(registry);
  define_rounding(registry);
}

}  // namespace opdock::ops
