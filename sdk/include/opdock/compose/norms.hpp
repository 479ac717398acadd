// Norms and moments, for composing normalisation layers.
#pragma once

#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>

namespace opdock {

/// The square root of a value that cannot be negative, such as a sum of squares. The relu changes
/// no number, but makes the gradient at 0 be 0 and not NaN.
inline Value safe_sqrt(Value x) { return x.apply("relu").apply("sqrt"); }

/// The Lp norm of floats, where sum(Value) adds up the elements that belong together. The result is
/// float64, in which the powers of a float32 neither overflow nor vanish.
template <class Sum>
Value lp_norm(Value floats, double p, const Sum& sum) {
  require(p > 0, "p must be positive, but is ", p);
  const Value x = cast_to(widened(floats), DType::float64);
  if (p == 2) {
    return safe_sqrt(sum(x * x));
  }
  const Value size = x.apply("abs");
  // As in safe_sqrt, relu keeps the gradient at 0 finite.
  return p == 1 ? sum(size)
                : sum(size.apply("pow", {{"p", p}})).apply("relu").apply("pow", {{"p", 1 / p}});
}

/// lp_norm along these axes, which are kept with size 1.
inline Value lp_norm_along(Value x, double p, const Shape& axes) {
  return lp_norm(x, p, [&](Value powers) { return reduce_along("sum", powers, axes, true); });
}

struct Moments {
  Value mean;
  Value variance;
};

/// The mean and the biased variance along these axes, which are kept with size 1.
inline Moments moments_along(Value x, const Shape& axes) {
  const Value mean = reduce_along("mean", x, axes, true);
  const Value centered = x - mean;
  return {mean, reduce_along("mean", centered * centered, axes, true)};
}

}  // namespace opdock
