// The activations of neural networks, as formulas of vectors.

// GCC interleaves the steps of independent vectors only if it schedules before it assigns
// registers.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif

#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/activation_kernels.cpp"
// clang-format off
#include <bit>
#include "elementwise.hpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "vector-inl.hpp"
#include "math-inl.hpp"
#include "transcendental-inl.hpp"
#include "elementwise-inl.hpp"
#if HWY_TARGET == HWY_AVX3
#include "piecewise-inl.hpp"
#endif
// clang-format on

/// A product that the compiler does not fuse with a sum, which would round differently from two
/// nodes.
HWY_INLINE Floats rounded_product(Floats x, Floats y) { return hn::MulAdd(x, y, splat(-0.0F)); }

#if HWY_NATIVE_FMA
HWY_INLINE Floats times_logistic(Floats factor, Floats x) {
#if HWY_TARGET == HWY_AVX3
  return factor / one_plus_decay(x);
#else
  return factor * logistic(x);
#endif
}

/// max(x, 0) + 2 atanh(t / (2 + t)), where t = e^-|x|.
HWY_INLINE Floats softplus(Floats x) {
  const Floats decay = exponential(hn::Neg(hn::Abs(x)));
  const Floats twice = quotient(decay, hn::MulAdd(decay, splat(0.5F), splat(1.0F)));
  const Floats square = twice * twice * 0.25F;
  return hn::MulAdd(twice, polynomial(square, odd_reciprocals<7>(1, 1)), at_least(x, splat(0.0F)));
}

/// tanh(log(1 + t)) is u / (u + 2), where u = t (t + 2). From x = 20 that is 1.
HWY_INLINE Floats mish(Floats x) {
  const Floats growth = exponential(at_most(x, splat(20.0F)));
  const Floats product = growth * (growth + 2);
  return x * quotient(product, product + 2);
}
#endif

}  // namespace

void list_activation_functions(FunctionTable& table) {
  add_activation(table, {"leakyrelu", {"alpha"}},
                 [](Floats x, Floats alpha) { return hn::IfThenElse(x < 0, alpha * x, x); });
  add_numbers(table, TypeList<double>(), {"leakyrelu", {"alpha"}},
              [](double x, double alpha) { return x < 0 ? alpha * x : x; });
  add_activation(table, {"hardswish"}, [](Floats x) {
    return x *
           at_most(at_least(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), splat(0.0F)), splat(1.0F));
  });
  add_activation(table, {"hardsigmoid"}, [](Floats x, Floats alpha, Floats beta) {
    return at_most(at_least(rounded_product(x, alpha) + beta, splat(0.0F)), splat(1.0F));
  });
  add_activation(table, {"clip"}, [](Floats x, Floats low, Floats high) {
    const Floats raised = hn::IfThenElse(hn::Or(x > low, hn::IsNaN(x)), x, low);
    return hn::IfThenElse(hn::Or(raised < high, hn::IsNaN(raised)), raised, high);
  });
  add_activation(table, {"thresholded_relu"}, [](Floats x, Floats threshold, Floats rest) {
    return hn::IfThenElse(x > threshold, x, rest);
  });
  add_activation(table, {"mul_add"}, [](Floats x, Floats scale, Floats shift) {
    return rounded_product(x, scale) + shift;
  });
  add_vectors<float>(table, {"sub_mul_add"}, [](Floats x, Floats mean, Floats scale, Floats shift) {
    return rounded_product(x - mean, scale) + shift;
  });
  add_activation(table, {.op = "softsign", .cost = 3},
                 [](Floats x) { return x / (hn::Abs(x) + 1); });
  // Without fused multiply-adds, the C library is as fast as these and exact to the last bit.
#if HWY_NATIVE_FMA
  add_activation(table, {.op = "sigmoid", .cost = 5},
                 [](Floats x) { return times_logistic(splat(1.0F), x); });
  add_activation(table, {.op = "silu", .cost = 5}, [](Floats x) { return times_logistic(x, x); });
  add_activation(table, {.op = "swish", .cost = 6},
                 [](Floats x, Floats alpha) { return times_logistic(x, x * alpha); });
  add_activation(table, {.op = "softplus", .cost = 12}, [](Floats x) { return softplus(x); });
  add_activation(table, {.op = "mish", .cost = 9}, [](Floats x) { return mish(x); });
  add_activation(table, {.op = "elu", .properties = {"alpha"}, .cost = 7},
                 [](Floats x, Floats alpha) {
                   return hn::IfThenElse(x < 0, alpha * exp_less_one_of_negative(x), x);
                 });
  add_activation(table, {.op = "selu", .properties = {"alpha", "gamma"}, .cost = 7},
                 [](Floats x, Floats alpha, Floats gamma) {
                   return gamma * hn::IfThenElse(x > 0, x, alpha * exp_less_one_of_negative(x));
                 });
  add_activation(table, {.op = "celu", .properties = {"alpha"}, .cost = 10},
                 [](Floats x, Floats alpha) {
                   return hn::IfThenElse(x > 0, x, alpha * exp_less_one(x / alpha));
                 });
#endif
#if HWY_TARGET == HWY_AVX3
  fill_pieces();
  add_activation(table, {.op = "tanh", .cost = 6},
                 [](Floats x) { return hn::CopySign(tanh_pieces(hn::Abs(x)), x); });
  add_activation(table, {.op = "erf", .cost = 6},
                 [](Floats x) { return hn::CopySign(erf_pieces(hn::Abs(x)), x); });
  add_activation(table, {.op = "gelu", .cost = 6},
                 [](Floats x) { return gated(x, normal_tail_pieces(hn::Abs(x))); });
  add_activation(table, {.op = "gelu_tanh", .cost = 6},
                 [](Floats x) { return gated(x, tanh_gelu_tail_pieces(hn::Abs(x))); });
#elif HWY_NATIVE_FMA
  add_activation(table, {.op = "tanh", .cost = 8}, [](Floats x) { return hyperbolic_tangent(x); });
  add_activation(table, {.op = "erf", .cost = 10}, [](Floats x) { return error_function(x); });
  add_activation(table, {.op = "gelu", .cost = 9}, [](Floats x) { return exact_gelu(x); });
  add_activation(table, {.op = "gelu_tanh", .cost = 8}, [](Floats x) { return tanh_gelu(x); });
#endif
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
