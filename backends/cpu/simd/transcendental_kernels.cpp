// Exponentials, logarithms, powers and trigonometry, as formulas of vectors.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/transcendental_kernels.cpp"
// clang-format off
#include <bit>
#include "elementwise.hpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "vector-inl.hpp"
#include "math-inl.hpp"
#include "transcendental-inl.hpp"
#include "trigonometry-inl.hpp"
#include "elementwise-inl.hpp"
// clang-format on

}  // namespace

// Without fused multiply-adds, the C library is as fast as these and exact to the last bit.
void list_transcendental_functions([[maybe_unused]] FunctionTable& table) {
#if HWY_NATIVE_FMA
  const auto add = [&](std::string_view op, int cost, auto formula) {
    add_vectors<float>(table, {.op = op, .cost = cost}, formula);
  };
  add("exp", 5, [](Floats x) { return exponential(x); });
  add("expm1", 8, [](Floats x) { return exp_less_one(x); });
  add("log", 10, [](Floats x) { return logarithm(x); });
  add("log1p", 14, [](Floats x) { return log_of_one_plus(x); });
  add("power", 28, [](Floats x, Floats y) { return power(x, y); });
  add("sin", 9, [](Floats x) { return sine(x); });
  add("cos", 9, [](Floats x) { return cosine(x); });
  add("tan", 12, [](Floats x) { return tangent(x); });
  add("asin", 10, [](Floats x) { return arcsine(x); });
  add("acos", 10, [](Floats x) { return arccosine(x); });
  add("atan", 10, [](Floats x) { return arctangent(x); });
  add("atan2", 14, [](Floats y, Floats x) { return angle_of_point(y, x); });
  add("sinh", 10, [](Floats x) { return hyperbolic_sine(x); });
  add("cosh", 8, [](Floats x) { return hyperbolic_cosine(x); });
  add("asinh", 22, [](Floats x) { return inverse_hyperbolic_sine(x); });
  add("acosh", 20, [](Floats x) { return inverse_hyperbolic_cosine(x); });
  add("atanh", 18, [](Floats x) { return inverse_hyperbolic_tangent(x); });
  add("fmod", 6, [](Floats x, Floats y) { return truncated_remainder(x, y); });
  add("mod", 8, [](Floats x, Floats y) { return floored_remainder(x, y); });

  // Highway's functions of doubles are accurate only on a range.
  using Doubles = Vector<double>;
  const auto add_double = [&](std::string_view op, int cost, auto formula) {
    add_vectors<double>(table, {.op = op, .cost = cost}, formula);
  };
  add_double("exp", 18, [](Doubles x) { return double_exponential(x); });
  add_double("sigmoid", 26, [](Doubles x) {
    const Doubles decay = double_exponential(hn::Neg(hn::Abs(x)));
    return hn::IfThenElse(x < splat(0.0), decay, splat(1.0)) / (splat(1.0) + decay);
  });
  add_double("log", 26, [](Doubles x) {
    using Limits = std::numeric_limits<double>;
    const auto is_ordinary = hn::And(x >= splat(Limits::min()), x <= splat(Limits::max() / 2));
    return patched<double>(hn::Log(Tag<double>(), x), is_ordinary, std::log, x);
  });
  add_double("sin", 22, [](Doubles x) {
    const Doubles sine = hn::IfThenElse(hn::Eq(x, splat(0.0)), x, hn::Sin(Tag<double>(), x));
    return patched<double>(sine, is_within(x, 100.0), std::sin, x);
  });
  add_double("cos", 22, [](Doubles x) {
    return patched<double>(hn::Cos(Tag<double>(), x), is_within(x, 100.0), std::cos, x);
  });
  add_double("tanh", 30, [](Doubles x) {
    return patched<double>(hn::Tanh(Tag<double>(), x), is_within(x, 300.0), std::tanh, x);
  });
  add_double("fmod", 14, [](Doubles x, Doubles y) { return truncated_remainder(x, y); });
  add_double("mod", 18, [](Doubles x, Doubles y) { return floored_remainder(x, y); });
#endif
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
