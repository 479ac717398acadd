// Casts between dtypes.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/cast_kernels.cpp"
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

/// To int32 and int64 a float saturates. To a narrower integer it passes through int32, and what
/// that cannot hold becomes 0.
template <class To, class From>
HWY_INLINE To truncated(From x) {
  using Wide = std::conditional_t<sizeof(To) == 8, std::int64_t, std::int32_t>;
  using Limits = std::numeric_limits<Wide>;
  constexpr From limit = -static_cast<From>(Limits::min());
  // AVX2 converts to int64 one number at a time, where a branch beats the selections.
  if constexpr (sizeof(To) == 8 && HWY_TARGET == HWY_AVX2) {
    if (HWY_LIKELY(std::abs(x) < limit)) {
      return static_cast<To>(x);
    }
  }
  const auto whole = static_cast<Wide>(std::abs(x) < limit ? x : 0);
  if constexpr (sizeof(To) < sizeof(Wide)) {
    return static_cast<To>(whole);
  } else {
    return whole | (x >= limit ? Limits::max() : 0) | (x <= -limit ? Limits::min() : 0);
  }
}

template <class To>
struct CastTo {
  template <class From>
  HWY_INLINE auto operator()(From x) const {
    if constexpr (std::is_same_v<From, Boolean>) {
      return std::min(static_cast<std::uint8_t>(x), std::uint8_t{1});
    } else if constexpr (std::is_same_v<To, Boolean>) {
      return x != 0;
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      return truncated<To>(x);
    } else {
      return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
    }
  }
};

template <class To, class From>
void add_cast(FunctionTable& table) {
  if constexpr (!std::is_same_v<To, From>) {
    add_mixed<To, From>(table, {"cast"}, CastTo<To>());
  }
}

template <class To, class... From>
void add_casts_to(FunctionTable& table) {
  (add_cast<To, From>(table), ...);
}

template <class... Ts>
void add_casts_among(FunctionTable& table) {
  (add_casts_to<Ts, Ts...>(table), ...);
}

/// Ties go to even, and a NaN stays one.
HWY_INLINE std::uint32_t bfloat16_bits(float x) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const std::uint32_t no_number = bits | ((bits & 0x7F0000U) == 0 ? 0x400000U : 0);
  const std::uint32_t rounded = bits + 0x7FFFU + ((bits >> 16U) & 1U);
  return (std::isnan(x) ? no_number : rounded) >> 16U;
}

struct Float16Block {
  using Halves = hn::Rebind<hwy::float16_t, Tag<float>>;

  static HWY_INLINE void apply(float* results, const hwy::float16_t* x) {
#pragma GCC unroll 8
    for (Index index = 0; index < function_block; index += lanes) {
      store(hn::PromoteTo(Tag<float>(), hn::LoadU(Halves(), x + index)), results + index);
    }
  }
  static HWY_INLINE void apply(hwy::float16_t* results, const float* x) {
#pragma GCC unroll 8
    for (Index index = 0; index < function_block; index += lanes) {
      hn::StoreU(hn::DemoteTo(Halves(), load(x + index)), Halves(), results + index);
    }
  }
};

}  // namespace

void list_cast_functions(FunctionTable& table) {
  add_casts_among<Boolean, std::int8_t, std::uint8_t, std::int32_t, std::int64_t, float, double>(
      table);
  add_casts_among<float, std::int16_t>(table);
  add_casts_among<float, std::uint16_t>(table);
  add_mixed<float, BFloat16>(table, {"cast"}, [](BFloat16 x) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(x) << 16U);
  });
  add_mixed<BFloat16, float>(table, {"cast"}, [](float x) { return bfloat16_bits(x); });
#if HWY_NATIVE_FMA  // These instruction sets also convert float16.
  add_function<float, Float16>(table, {"cast"},
                               apply_to_blocks<Float16Block, float, hwy::float16_t>);
  add_function<Float16, float>(table, {"cast"},
                               apply_to_blocks<Float16Block, hwy::float16_t, float>);
#endif
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
