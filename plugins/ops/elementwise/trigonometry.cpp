// The trigonometric and hyperbolic functions, and their inverses.
#include <cmath>
#include <opdock/compose/pullback.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

Value arcsine_gradient(const Pullback& at) {
  return at.g / ((1 - at.x) * (1 + at.x)).apply("sqrt");
}

/// Both are 0 at the origin.
Values atan2_gradient(const Pullback& at) {
  const Value rise = at.input(0);
  const Value run = at.input(1);
  const Value squares = (rise * rise) + (run * run);
  const Value scale = at.g / one_where(compare(squares, "equal", 0), squares);
  return {scale * run, -(scale * rise)};
}

}  // namespace

OPDOCK_REGISTER(hyperbolic_functions, registry) {
  registry.op("sinh", "The hyperbolic sine")
      .elementwise([](auto x) { return std::sinh(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.x.apply("cosh"); }));
  registry.op("cosh", "The hyperbolic cosine")
      .elementwise([](auto x) { return std::cosh(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.x.apply("sinh"); }));
  registry.op("asinh", "The inverse of sinh")
      .elementwise([](auto x) { return std::asinh(x); })
      .gradient(
          by_formula([](const Pullback& at) { return at.g / (1 + (at.x * at.x)).apply("sqrt"); }));
  registry.op("acosh", "The inverse of cosh")
      .elementwise([](auto x) { return std::acosh(x); })
      .gradient(by_formula(
          [](const Pullback& at) { return at.g / ((at.x - 1) * (at.x + 1)).apply("sqrt"); }));
  registry.op("atanh", "The inverse of tanh")
      .elementwise([](auto x) { return std::atanh(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g / ((1 - at.x) * (1 + at.x)); }));
  registry.op("tanh", "The hyperbolic tangent")
      .family(Family::transform)
      .number(15)
      .elementwise([](auto x) { return std::tanh(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * (1 - (at.y * at.y)); }));
}

OPDOCK_REGISTER(trigonometry, registry) {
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
  registry.op("tan", "The tangent of radians")
      .elementwise([](auto x) { return std::tan(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * (1 + (at.y * at.y)); }));
  registry.op("asin", "The inverse sine, in radians")
      .family(Family::transform)
      .number(17)
      .elementwise([](auto x) { return std::asin(x); })
      .gradient(by_formula(arcsine_gradient));
  registry.op("acos", "The inverse cosine, in radians")
      .family(Family::transform)
      .number(16)
      .elementwise([](auto x) { return std::acos(x); })
      .gradient(by_formula([](const Pullback& at) { return -arcsine_gradient(at); }));
  registry.op("atan", "The inverse tangent, in radians")
      .family(Family::transform)
      .number(18)
      .elementwise([](auto x) { return std::atan(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g / (1 + (at.x * at.x)); }));
  registry.op("atan2", "The angle of the point (x, y), in radians")
      .inputs({"y", "x"})
      .elementwise([](auto y, auto x) { return std::atan2(y, x); })
      .gradient(by_formulas(atan2_gradient));
}

}  // namespace opdock::ops
