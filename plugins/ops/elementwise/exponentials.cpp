// The exponential and the logarithm.
#include <cmath>
#include <opdock/compose/pullback.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {

OPDOCK_REGISTER(exponentials, registry) {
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
  registry.op("expm1", "e^x - 1, accurate near 0")
      .elementwise([](auto x) { return std::expm1(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.x.apply("exp"); }));
  registry.op("log1p", "log(1 + x), accurate near 0")
      .elementwise([](auto x) { return std::log1p(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g / (1 + at.x); }));
}

}  // namespace opdock::ops
