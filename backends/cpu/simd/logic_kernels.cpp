// Comparisons, selection, and operators on booleans and bits, as formulas of numbers.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/logic_kernels.cpp"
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

HWY_INLINE std::uint8_t bit(Boolean x) {
  return std::min(static_cast<std::uint8_t>(x), std::uint8_t{1});
}

template <class T>
constexpr T last_bit = (8 * sizeof(T)) - 1;

template <class T>
HWY_INLINE bool is_within_word(T count) {
  return (count & ~last_bit<T>) == 0;
}

struct Choice {
  template <class T>
  HWY_INLINE T operator()(Boolean condition, T x, T y) const {
    return condition != Boolean{0} ? x : y;
  }
};

/// One loop serves all the types of a size.
template <class Bits, class... Ts>
void add_where(FunctionTable& table) {
  const BlockFunction choose = apply_to_blocks<OfNumbers<Choice>, Bits, Boolean, Bits, Bits>;
  (add_function<Ts, Boolean, Ts, Ts>(table, {"where"}, choose), ...);
}

}  // namespace

void list_logic_functions(FunctionTable& table) {
  constexpr TypeList<float, double, std::int32_t, std::int64_t, std::uint8_t> numbers;
  constexpr TypeList<std::int32_t, std::int64_t, std::uint8_t, std::uint32_t, std::uint64_t> words;
  constexpr TypeList<Boolean> booleans;

  add_numbers(table, numbers, {"equal"}, [](auto x, auto y) { return x == y; });
  add_numbers(table, numbers, {"not_equal"}, [](auto x, auto y) { return x != y; });
  add_numbers(table, numbers, {"less"}, [](auto x, auto y) { return x < y; });
  add_numbers(table, numbers, {"less_equal"}, [](auto x, auto y) { return x <= y; });
  add_numbers(table, numbers, {"greater"}, [](auto x, auto y) { return x > y; });
  add_numbers(table, numbers, {"greater_equal"}, [](auto x, auto y) { return x >= y; });

  add_numbers(table, booleans, {"logical_and"}, [](auto x, auto y) { return bit(x) & bit(y); });
  add_numbers(table, booleans, {"logical_or"}, [](auto x, auto y) { return bit(x) | bit(y); });
  add_numbers(table, booleans, {"logical_xor"}, [](auto x, auto y) { return bit(x) ^ bit(y); });
  add_numbers(table, booleans, {"logical_not"}, [](auto x) { return bit(x) ^ 1; });

  add_where<std::uint8_t, Boolean, std::int8_t, std::uint8_t>(table);
  add_where<std::uint16_t, Float16, BFloat16, std::int16_t, std::uint16_t>(table);
  add_where<std::uint32_t, float, std::int32_t, std::uint32_t>(table);
  add_where<std::uint64_t, double, std::int64_t, std::uint64_t>(table);

  add_numbers(table, words, {"bitwise_and"}, [](auto x, auto y) { return x & y; });
  add_numbers(table, words, {"bitwise_or"}, [](auto x, auto y) { return x | y; });
  add_numbers(table, words, {"bitwise_xor"}, [](auto x, auto y) { return x ^ y; });
  add_numbers(table, words, {"bitwise_not"}, [](auto x) { return ~x; });
  add_numbers(table, words, {"shift_left"}, []<class T>(T x, T count) {
    const auto shifted = static_cast<T>(x << (count & last_bit<T>));
    return is_within_word(count) ? shifted : 0;
  });
  add_numbers(table, words, {"shift_right"}, []<class T>(T x, T count) {
    const auto shifted = static_cast<T>(x >> (count & last_bit<T>));
    return is_within_word(count) ? shifted : x >> last_bit<T> >> 1;
  });
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
