// The tangent, and the hyperbolic functions other than tanh.
#include <cmath>
#include <opdock/compose/pullback.hpp>

#include "definitions.hpp"

namespace opdock::ops {

void define_trigonometry(Registry& registry) {
  registry.op("tan", "The tangent of radians")
      .elementwise([](auto x) { return std::tan(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * (1 + (at.y * at.y)); }));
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
}

}  // namespace opdock::ops
