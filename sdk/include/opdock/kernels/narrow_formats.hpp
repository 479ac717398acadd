// Conversion of float8, float4, int4 and int2, which `convert` does not know. Each element takes
// one byte, and signed integers are sign-extended to fill it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <opdock/dtype.hpp>

namespace opdock {

/// int4, uint4, int2 or uint2.
constexpr bool is_narrow_integer(DType dtype) { return is_integer(dtype) && bit_width(dtype) < 8; }

/// One of the float8 formats, or float4.
constexpr bool is_narrow_float(DType dtype) {
  return dtype == DType::float8_e4m3fn || dtype == DType::float8_e4m3fnuz ||
         dtype == DType::float8_e5m2 || dtype == DType::float8_e5m2fnuz ||
         dtype == DType::float8_e8m0 || dtype == DType::float4_e2m1;
}

constexpr bool is_narrow(DType dtype) { return is_narrow_integer(dtype) || is_narrow_float(dtype); }

/// A bool, or an integer or float of any width.
constexpr bool is_real(DType dtype) { return is_convertible(dtype) || is_narrow(dtype); }

struct IntegerRange {
  double lowest;
  double highest;
};

/// The lowest and the highest value of an integer dtype.
inline IntegerRange range_of(DType integer) {
  const double values = std::ldexp(1.0, static_cast<int>(bit_width(integer)));
  const double lowest = is_signed_integer(integer) ? -values / 2 : 0;
  return {lowest, lowest + values - 1};
}

/// The byte that stores the low bits of `bits` as an element of a dtype of up to 8 bits.
constexpr std::uint8_t stored_byte(std::uint64_t bits, DType dtype) {
  const unsigned unused = 8 - bit_width(dtype);
  const auto raised = static_cast<std::uint8_t>(bits << unused);
  return static_cast<std::uint8_t>(
      is_signed_integer(dtype) ? static_cast<std::int8_t>(raised) >> unused : raised >> unused);
}

enum class PowerRounding : std::uint8_t { up, down, nearest };

/// How a number becomes a narrow float.
struct Narrowing {
  /// Whether a number beyond the range becomes the largest one, and not infinity or NaN.
  bool saturate = true;
  /// For float8_e8m0, which holds only powers of two. The others round to nearest even.
  PowerRounding rounding = PowerRounding::up;
};

namespace narrow_detail {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A float of a sign bit, an exponent and a mantissa, with subnormals.
struct SmallFloat {
  int mantissa_bits;
  int bias;
  unsigned sign;
  unsigned largest;   ///< the code of the largest finite number
  unsigned overflow;  ///< the code for an infinite magnitude
  unsigned nan;       ///< if it is the sign bit alone, NaN takes the place of -0

  bool lacks_negative_zero() const { return nan == 0x80; }

  double decode(unsigned code) const {
    const unsigned magnitude = code & (sign - 1);
    if (lacks_negative_zero() && code == nan) {
      return not_a_number;
    }
    const unsigned unit = 1U << mantissa_bits;
    const int exponent = static_cast<int>(magnitude / unit);
    double value = std::ldexp((magnitude % unit) + (exponent > 0 ? unit : 0),
                              std::max(exponent, 1) - bias - mantissa_bits);
    if (magnitude > largest) {
      const bool is_infinite = magnitude == overflow && overflow != nan;
      value = is_infinite ? std::numeric_limits<double>::infinity() : not_a_number;
    }
    return (code & sign) != 0 ? -value : value;
  }

  unsigned encode(double value, bool saturate) const {
    const unsigned negative = std::signbit(value) ? sign : 0;
    if (std::isnan(value)) {
      return nan | negative;
    }
    const double magnitude = std::min(std::abs(value), 0x1p32);
    const int exponent = magnitude == 0 ? 1 - bias : std::max(std::ilogb(magnitude), 1 - bias);
    // A mantissa that rounds up to the next power of two carries into the exponent.
    const unsigned code =
        (static_cast<unsigned>(exponent + bias - 1) << mantissa_bits) +
        static_cast<unsigned>(std::nearbyint(std::ldexp(magnitude, mantissa_bits - exponent)));
    if (code > largest) {
      return (saturate ? largest : overflow) | negative;
    }
    return code == 0 && lacks_negative_zero() ? 0 : code | negative;
  }
};

inline SmallFloat small_float(DType dtype) {
  switch (dtype) {
    case DType::float8_e4m3fn:
      return {3, 7, 0x80, 0x7E, 0x7F, 0x7F};
    case DType::float8_e4m3fnuz:
      return {3, 8, 0x80, 0x7F, 0x80, 0x80};
    case DType::float8_e5m2:
      return {2, 15, 0x80, 0x7B, 0x7C, 0x7E};
    case DType::float8_e5m2fnuz:
      return {2, 16, 0x80, 0x7F, 0x80, 0x80};
    case DType::float4_e2m1:
      return {1, 1, 0x8, 0x7, 0x7, 0x8};  // It has no NaN, which becomes -0.
    default:
      fail(ErrorCode::unsupported, "dtype ", dtype, " is not supported");
  }
}

inline constexpr int power_bias = 127;
inline constexpr unsigned power_nan = 0xFF;

inline unsigned encode_power(double value, Narrowing narrowing) {
  const double magnitude = std::abs(value);
  const double in_range = std::clamp(magnitude, 0x1p-127, 0x1p127);
  if (std::isnan(value) || (in_range != magnitude && !narrowing.saturate)) {
    return power_nan;
  }
  const int exponent = std::ilogb(in_range);
  const double mantissa = std::ldexp(in_range, -exponent);
  const bool rounds_up = (narrowing.rounding == PowerRounding::up && mantissa > 1) ||
                         (narrowing.rounding == PowerRounding::nearest && mantissa >= 1.5);
  return static_cast<unsigned>(exponent + power_bias + (rounds_up ? 1 : 0));
}

inline double decode(std::uint8_t code, DType dtype) {
  if (dtype == DType::float8_e8m0) {
    return code == power_nan ? not_a_number : std::ldexp(1.0, code - power_bias);
  }
  return small_float(dtype).decode(code);
}

inline std::uint8_t encode(double value, DType dtype, Narrowing narrowing) {
  if (is_narrow_integer(dtype)) {
    // From 2^62 on, the low bits of every double are 0.
    const double whole = std::abs(value) < 0x1p62 ? std::nearbyint(value) : 0;
    return stored_byte(static_cast<std::uint64_t>(static_cast<std::int64_t>(whole)), dtype);
  }
  return static_cast<std::uint8_t>(dtype == DType::float8_e8m0
                                       ? encode_power(value, narrowing)
                                       : small_float(dtype).encode(value, narrowing.saturate));
}

inline void convert_chunk(const void* from, DType from_dtype, void* to, DType to_dtype,
                          std::size_t count, Narrowing narrowing, double* wide) {
  const auto* codes = static_cast<const std::uint8_t*>(from);
  if (is_narrow_float(from_dtype)) {
    std::transform(codes, codes + count, wide,
                   [&](std::uint8_t code) { return decode(code, from_dtype); });
  } else {
    convert(from, from_dtype, wide, DType::float64, count);
  }
  if (is_narrow(to_dtype)) {
    std::transform(wide, wide + count, static_cast<std::uint8_t*>(to),
                   [&](double value) { return encode(value, to_dtype, narrowing); });
  } else {
    convert(wide, DType::float64, to, to_dtype, count);
  }
}

}  // namespace narrow_detail

/// As `convert`, for all dtypes for which is_real holds. A narrow integer takes the low bits of the
/// nearest integer.
[[gnu::noinline]] inline void convert_real(const void* from, DType from_dtype, void* to,
                                           DType to_dtype, std::size_t count,
                                           Narrowing narrowing = {}) {
  const DType source = is_narrow_integer(from_dtype) ? DType::int8 : from_dtype;
  if (!is_narrow(source) && !is_narrow(to_dtype)) {
    convert(from, source, to, to_dtype, count);
  } else if (is_integer(source) && is_narrow_integer(to_dtype)) {
    auto* bytes = static_cast<std::uint8_t*>(to);
    convert(from, source, bytes, DType::uint8, count);
    std::transform(bytes, bytes + count, bytes,
                   [&](std::uint8_t bits) { return stored_byte(bits, to_dtype); });
  } else {
    std::array<double, 256> wide;
    for (std::size_t done = 0; done < count; done += wide.size()) {
      narrow_detail::convert_chunk(static_cast<const std::byte*>(from) + (done * size_of(source)),
                                   source, static_cast<std::byte*>(to) + (done * size_of(to_dtype)),
                                   to_dtype, std::min(wide.size(), count - done), narrowing,
                                   wide.data());
    }
  }
}

}  // namespace opdock
