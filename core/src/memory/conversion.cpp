// Values pass, a chunk at a time, through the widest type of their kind (int64, uint64, float or
// double), which is exact and needs far fewer loops than one for each pair of dtypes.
#include "conversion.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace opdock::core {
namespace {

float from_float16(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16U;
  const std::uint32_t exponent = bits & 0x7C00U;
  const std::uint32_t normal =
      ((bits & 0x7FFFU) << 13U) + (exponent == 0x7C00U ? 224U << 23U : 112U << 23U);
  const float subnormal = static_cast<float>(bits & 0x3FF) * 0x1p-24F;
  return std::bit_cast<float>(sign |
                              (exponent == 0 ? std::bit_cast<std::uint32_t>(subnormal) : normal));
}

std::uint16_t to_float16(float value) {
  const std::uint32_t sign = (std::bit_cast<std::uint32_t>(value) >> 16U) & 0x8000U;
  const float magnitude = std::abs(value);
  const auto bits = std::bit_cast<std::uint32_t>(magnitude);
  const std::uint32_t payload = (bits >> 13U) & 0x3FFU;
  // Floats near 0.5 are 2^-24 apart, as float16's subnormals are, so the sum does the rounding.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(magnitude + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  std::uint32_t result = (bits - (112U << 23U) + 0xFFFU + ((bits >> 13U) & 1U)) >> 13U;
  result = magnitude < 0x1p-14F ? subnormal : result;
  result = magnitude >= 65520.0F ? 0x7C00U : result;
  result = std::isnan(value) ? 0x7C00U | (payload != 0 ? payload : 0x200U) : result;
  return static_cast<std::uint16_t>(sign | result);
}

std::uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t no_number = (bits & 0x7F0000U) != 0 ? bits : bits | 0x400000U;
  const std::uint32_t rounded =
      std::isnan(value) ? no_number : bits + 0x7FFFU + ((bits >> 16U) & 1U);
  return static_cast<std::uint16_t>(rounded >> 16U);
}

/// Rounds to the neighbour with an odd last bit, so that rounding again to 16 bits gives what
/// rounding once would.
template <class Wide>
float narrow_to_odd(Wide value) {
  const auto nearest = static_cast<float>(value);
  if constexpr (!std::is_same_v<Wide, float>) {
    const auto exact = static_cast<double>(value);
    const auto bits = std::bit_cast<std::uint32_t>(nearest);
    if (std::isfinite(nearest) && nearest != exact && (bits & 1U) == 0) {
      return std::bit_cast<float>(std::abs(nearest) < std::abs(exact) ? bits + 1 : bits - 1);
    }
  }
  return nearest;
}

template <class To, class Wide>
To narrow_number(Wide value) {
  if constexpr (std::is_floating_point_v<Wide> && std::is_integral_v<To>) {
    if (value >= static_cast<Wide>(std::numeric_limits<To>::max())) {
      return std::numeric_limits<To>::max();
    }
    if (value <= static_cast<Wide>(std::numeric_limits<To>::min())) {
      return std::numeric_limits<To>::min();
    }
    return std::isnan(value) ? To{0} : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class Wide>
void store_numbers(const Wide* values, void* to, DType dtype, std::size_t count) {
  if (dtype == DType::boolean) {
    std::transform(values, values + count, static_cast<bool*>(to),
                   [](Wide value) { return value != 0; });
  } else if (dtype == DType::float16) {
    std::transform(values, values + count, static_cast<std::uint16_t*>(to),
                   [](Wide value) { return to_float16(narrow_to_odd(value)); });
  } else if (dtype == DType::bfloat16) {
    std::transform(values, values + count, static_cast<std::uint16_t*>(to),
                   [](Wide value) { return to_bfloat16(narrow_to_odd(value)); });
  } else {
    dispatch<Numbers>(dtype, [&]<class To>() {
      std::transform(values, values + count, static_cast<To*>(to),
                     [](Wide value) { return narrow_number<To>(value); });
    });
  }
}

#ifdef __x86_64__
/// Converts all whole vectors between float32 and float16, and gives the number of their elements.
[[gnu::target("f16c")]] std::size_t convert_with_f16c(const void* from, void* to, bool widens,
                                                      std::size_t count) {
  constexpr std::size_t lanes = 8;
  // NOLINTBEGIN(portability-simd-intrinsics)
  for (std::size_t vector = 0; vector < count / lanes; ++vector) {
    if (widens) {
      const __m128i halves = _mm_loadu_si128(static_cast<const __m128i*>(from) + vector);
      _mm256_storeu_ps(static_cast<float*>(to) + (vector * lanes), _mm256_cvtph_ps(halves));
    } else {
      const __m256 singles = _mm256_loadu_ps(static_cast<const float*>(from) + (vector * lanes));
      _mm_storeu_si128(static_cast<__m128i*>(to) + vector,
                       _mm256_cvtps_ph(singles, _MM_FROUND_TO_NEAREST_INT));
    }
  }
  // NOLINTEND(portability-simd-intrinsics)
  return count / lanes * lanes;
}
#endif

/// How many of the first elements the processor's own instructions have converted.
std::size_t convert_in_hardware([[maybe_unused]] const void* from, DType from_dtype,
                                [[maybe_unused]] void* to, DType to_dtype,
                                [[maybe_unused]] std::size_t count) {
  const bool widens = from_dtype == DType::float16 && to_dtype == DType::float32;
  if (widens || (from_dtype == DType::float32 && to_dtype == DType::float16)) {
#ifdef __x86_64__
    // Every processor with AVX2 has F16C.
    return __builtin_cpu_supports("avx2") ? convert_with_f16c(from, to, widens, count) : 0;
#endif
  }
  return 0;
}

template <class Wide, class From, class Widen>
void convert_through(const From* from, void* to, DType to_dtype, std::size_t count, Widen widen) {
  constexpr std::size_t chunk = 512;
  std::array<Wide, chunk> wide;
  for (std::size_t done = 0; done < count; done += chunk) {
    const std::size_t length = std::min(chunk, count - done);
    std::transform(from + done, from + done + length, wide.begin(), widen);
    store_numbers(wide.data(), static_cast<std::byte*>(to) + (done * size_of(to_dtype)), to_dtype,
                  length);
  }
}

}  // namespace

void convert_numbers(const void* from, DType from_dtype, void* to, DType to_dtype,
                     std::size_t count) {
  require(is_convertible(from_dtype) && is_convertible(to_dtype), ErrorCode::unsupported,
          "cannot convert ", from_dtype, " to ", to_dtype);
  if (count == 0) {
    return;
  }
  const std::size_t done = convert_in_hardware(from, from_dtype, to, to_dtype, count);
  from = static_cast<const std::byte*>(from) + (done * size_of(from_dtype));
  to = static_cast<std::byte*>(to) + (done * size_of(to_dtype));
  count -= done;
  const auto* halves = static_cast<const std::uint16_t*>(from);
  if (from_dtype == to_dtype) {
    std::memmove(to, from, count * size_of(to_dtype));
  } else if (from_dtype == DType::float16) {
    convert_through<float>(halves, to, to_dtype, count,
                           [](std::uint16_t bits) { return from_float16(bits); });
  } else if (from_dtype == DType::bfloat16) {
    convert_through<float>(halves, to, to_dtype, count,
                           [](std::uint32_t bits) { return std::bit_cast<float>(bits << 16U); });
  } else if (from_dtype == DType::boolean) {
    convert_through<std::int64_t>(static_cast<const std::uint8_t*>(from), to, to_dtype, count,
                                  [](std::uint8_t byte) { return byte != 0 ? 1 : 0; });
  } else {
    dispatch<Numbers>(from_dtype, [&]<class From>() {
      if constexpr (std::is_floating_point_v<From> || sizeof(From) == 8) {
        store_numbers(static_cast<const From*>(from), to, to_dtype, count);
      } else {
        convert_through<std::int64_t>(static_cast<const From*>(from), to, to_dtype, count,
                                      [](From value) { return value; });
      }
    });
  }
}

}  // namespace opdock::core
