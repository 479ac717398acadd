// Arithmetic, signs and rounding, as formulas of numbers.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/arithmetic_kernels.cpp"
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
#include "elementwise-inl.hpp"
// clang-format on

template <class T>
HWY_INLINE bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(x);
  } else {
    return false;
  }
}

template <class T>
HWY_INLINE T maximum(T x, T y) {
  const T larger = x > y ? x : y;
  return is_nan(x) ? x : larger;
}

template <class T>
HWY_INLINE T minimum(T x, T y) {
  const T smaller = x < y ? x : y;
  return is_nan(x) ? x : smaller;
}

template <class T>
HWY_INLINE T magnitude(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::abs(x);
  } else {
    return static_cast<T>(x < 0 ? -x : x);
  }
}

/// Unlike a square root, it is +0 for -0, and infinite for -infinity.
template <class T>
HWY_INLINE T half_power(T x) {
  return std::abs(std::sqrt(x == -std::numeric_limits<T>::infinity() ? -x : x));
}

FunctionSignature power_by(double exponent, int cost = 1) {
  return {.op = "power", .exponent = exponent, .cost = cost};
}

/// Vectors cannot divide integers, but a float with more bits than they have does so exactly. The
/// lowest integer over -1 wraps.
template <class T>
HWY_INLINE T truncated_quotient(T x, T y) {
  if constexpr (sizeof(T) == 1) {
    return static_cast<T>(static_cast<std::int32_t>(static_cast<float>(x) / y));
  } else if constexpr (sizeof(T) == 4) {
    const auto quotient = static_cast<T>(static_cast<double>(x) / (y + (y == -1 ? 2 : 0)));
    return y == -1 ? -quotient : quotient;
  } else {
    return y == -1 ? -x : x / y;
  }
}

template <class Formula, class T>
bool divide_blocks(const BlockOperand* operands, std::byte* output, Index blocks) {
  const auto* divisors = reinterpret_cast<const T*>(operands[1].data);
  const Index count = function_block * (operands[1].step == 0 ? 1 : blocks);
  T zeros = 0;
  for (Index index = 0; index < count; ++index) {
    zeros |= divisors[index] == 0 ? 1 : 0;
  }
  return zeros == 0 && apply_to_blocks<OfNumbers<Formula>, T, T, T>(operands, output, blocks);
}

template <class... Ts, class Formula>
void add_division(FunctionTable& table, TypeList<Ts...> /*types*/, std::string_view op,
                  std::string_view failure, Formula /*formula*/) {
  (add_function<Ts, Ts, Ts>(table,
                            {.op = op, .cost = sizeof(Ts) == 8 ? 64 : 12, .failure = failure},
                            divide_blocks<Formula, Ts>),
   ...);
}

}  // namespace

void list_arithmetic_functions(FunctionTable& table) {
  constexpr TypeList<float, double> reals;
  constexpr TypeList<float, double, std::int32_t, std::int64_t, std::int8_t> signed_numbers;
  constexpr TypeList<float, double, std::int32_t, std::int64_t, std::int8_t, std::uint8_t> numbers;
  constexpr TypeList<std::int32_t, std::int64_t, std::int8_t, std::uint8_t> integers;

  add_numbers(table, numbers, {"add"}, [](auto x, auto y) { return x + y; });
  add_numbers(table, numbers, {"sub"}, [](auto x, auto y) { return x - y; });
  add_numbers(table, numbers, {"mul"}, [](auto x, auto y) { return x * y; });
  add_numbers(table, numbers, {"maximum"}, [](auto x, auto y) { return maximum(x, y); });
  add_numbers(table, numbers, {"minimum"}, [](auto x, auto y) { return minimum(x, y); });
  add_numbers(table, integers, {"clip"},
              [](auto x, auto low, auto high) { return minimum(maximum(x, low), high); });
  add_numbers(table, reals, {.op = "div", .cost = 3}, [](auto x, auto y) { return x / y; });
  add_numbers(table, reals, {.op = "reciprocal", .cost = 3}, [](auto x) { return 1 / x; });
  add_numbers(table, reals, {.op = "sqrt", .cost = 4}, [](auto x) { return std::sqrt(x); });

  add_division(table, integers, "div", "integer division by zero",
               [](auto x, auto y) { return truncated_quotient(x, y); });
  add_division(table, integers, "fmod", "integer modulo by zero",
               [](auto x, auto y) { return x - (truncated_quotient(x, y) * y); });
  add_division(table, integers, "mod", "integer modulo by zero", []<class T>(T x, T y) {
    const auto rest = static_cast<T>(x - (truncated_quotient(x, y) * y));
    return rest + (rest != 0 && (rest ^ y) < 0 ? y : 0);
  });

  add_numbers(table, signed_numbers, {"neg"}, [](auto x) { return -x; });
  add_numbers(table, signed_numbers, {"abs"}, [](auto x) { return magnitude(x); });
  add_numbers(table, signed_numbers, {"sign", {"keep_nan"}}, []<class T>(T x, T keep_nan) {
    const T rest = is_nan(x) && keep_nan != 0 ? x : 0;
    return x > 0 ? 1 : (x < 0 ? -1 : rest);
  });
  add_numbers(table, signed_numbers, {"relu", {"cutoff"}},
              [](auto x, auto cutoff) { return x < cutoff ? cutoff : x; });
  add_numbers(table, reals, {"prelu"}, [](auto x, auto slope) { return x > 0 ? x : slope * x; });

  add_numbers(table, reals, {"floor"}, [](auto x) { return std::floor(x); });
  add_numbers(table, reals, {"ceil"}, [](auto x) { return std::ceil(x); });
  add_numbers(table, reals, {"round_even"}, [](auto x) { return std::rint(x); });
  add_numbers(table, reals, {"round"}, []<class T>(T x) {
    constexpr T below_half = T{0.5} - (std::numeric_limits<T>::epsilon() / 4);
    return std::copysign(std::floor(std::abs(x) + below_half), x);
  });

  add_numbers(table, signed_numbers, power_by(2), [](auto x) { return x * x; });
  add_numbers(table, signed_numbers, power_by(3), [](auto x) { return x * x * x; });
  add_numbers(table, reals, power_by(1), [](auto x) { return x; });
  add_numbers(table, reals, power_by(4), [](auto x) { return (x * x) * (x * x); });
  add_numbers(table, reals, power_by(-1, 3), [](auto x) { return 1 / x; });
  add_numbers(table, reals, power_by(-2, 3), [](auto x) { return (1 / x) * (1 / x); });
  add_numbers(table, reals, power_by(0.5, 4), [](auto x) { return half_power(x); });
  add_numbers(table, reals, power_by(-0.5, 7), [](auto x) { return 1 / half_power(x); });
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
