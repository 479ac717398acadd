#include "special_gradients.hpp"

#include <cstddef>
#include <numbers>

namespace opdock::ops {
namespace {

/// The inputs before the last are parameters, for which there is no closed form.
Values of_last_input_only(const Pullback& at, Value slope) {
  Values gradients(at.node.input_count());
  for (std::size_t index = 0; index + 1 < gradients.size(); ++index) {
    require(!at.node.needs(index), ErrorCode::unsupported,
            "it has no gradient with respect to input ", index);
  }
  gradients.back() = at.g * cast_to(slope, at.g.dtype());
  return gradients;
}

/// The logarithms in a density are large and cancel, so they are summed in float64.
Value precise_input(const Pullback& at, std::size_t index) {
  return cast_to(at.node.input(index), DType::float64);
}

/// log(x^(a - 1)), which is 0 for an `a` of 1 even if x is 0.
Value log_of_lowered_power(Value x, Value a) {
  return (a - 1) *
         one_where(logical_and(compare(a, "equal", 1), compare(x, "equal", 0)), x).apply("log");
}

Value gamma_density(const Pullback& at) {
  const Value a = precise_input(at, 0);
  const Value x = precise_input(at, 1);
  return (log_of_lowered_power(x, a) - x - a.apply("lgamma")).apply("exp");
}

/// The slope in `a` has no closed form. A five-point difference in float64 gives it to about ten
/// digits, with a step that is small beside both `a` and the distribution's width.
Values incomplete_gamma_gradient(const Pullback& at, const char* op, Value slope_in_x) {
  const Value a = precise_input(at, 0);
  const Value step = at.node.add("minimum", {a, a.apply("sqrt")}) / 1024;
  const auto change_over = [&](Value reach) {
    const Value x = precise_input(at, 1);
    return at.node.add(op, {a + reach, x}) - at.node.add(op, {a - reach, x});
  };
  const Value slope_in_a = ((change_over(step) * 8) - change_over(step * 2)) / (step * 12);
  return {at.g * cast_to(slope_in_a, at.g.dtype()), at.g * cast_to(slope_in_x, at.g.dtype())};
}

}  // namespace

Values polygamma_gradient(const Pullback& at) {
  return of_last_input_only(at, at.node.add("polygamma", {at.input(0) + 1, at.input(1)}));
}

Values zeta_gradient(const Pullback& at) {
  return of_last_input_only(at, -at.x * at.node.add("zeta", {at.x + 1, at.input(1)}));
}

Values igamma_gradient(const Pullback& at) {
  return incomplete_gamma_gradient(at, "igamma", gamma_density(at));
}

Values igammac_gradient(const Pullback& at) {
  return incomplete_gamma_gradient(at, "igammac", -gamma_density(at));
}

Values incomplete_beta_gradient(const Pullback& at) {
  const Value a = precise_input(at, 0);
  const Value b = precise_input(at, 1);
  const Value x = precise_input(at, 2);
  const Value log_beta = a.apply("lgamma") + b.apply("lgamma") - (a + b).apply("lgamma");
  return of_last_input_only(
      at, (log_of_lowered_power(x, a) + log_of_lowered_power(1 - x, b) - log_beta).apply("exp"));
}

Value bessel_i1e_gradient(const Pullback& at) {
  const Value is_zero = compare(at.x, "equal", 0);
  const Value decay = at.y * (at.x.apply("sign") + (1 / one_where(is_zero, at.x)));
  return at.g * where(is_zero, at.x.like(0.5), at.x.apply("bessel_i0e") - decay);
}

Value error_density(Value x) { return (-(x * x)).apply("exp") * (2 * std::numbers::inv_sqrtpi); }

}  // namespace opdock::ops
