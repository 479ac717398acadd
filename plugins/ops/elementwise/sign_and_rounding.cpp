// The absolute value, the sign and rounding.
#include <cmath>
#include <cstdlib>
#include <opdock/compose/pullback.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/registration.hpp>
#include <type_traits>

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

}  // namespace

OPDOCK_REGISTER(rounding, registry) {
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

OPDOCK_REGISTER(signs, registry) {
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
}

}  // namespace opdock::ops
