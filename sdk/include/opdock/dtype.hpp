// Element types, and dispatch from a run-time dtype to a C++ type.
#pragma once

#include <opdock/abi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <opdock/error.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

namespace opdock {

enum class DType : opdock_dtype {
  unknown = OPDOCK_DTYPE_UNKNOWN,
  boolean = OPDOCK_BOOL,
  int2 = OPDOCK_INT2,
  int4 = OPDOCK_INT4,
  int8 = OPDOCK_INT8,
  int16 = OPDOCK_INT16,
  int32 = OPDOCK_INT32,
  int64 = OPDOCK_INT64,
  uint2 = OPDOCK_UINT2,
  uint4 = OPDOCK_UINT4,
  uint8 = OPDOCK_UINT8,
  uint16 = OPDOCK_UINT16,
  uint32 = OPDOCK_UINT32,
  uint64 = OPDOCK_UINT64,
  float16 = OPDOCK_FLOAT16,
  bfloat16 = OPDOCK_BFLOAT16,
  float32 = OPDOCK_FLOAT32,
  float64 = OPDOCK_FLOAT64,
  complex64 = OPDOCK_COMPLEX64,
  complex128 = OPDOCK_COMPLEX128,
  float8_e4m3fn = OPDOCK_FLOAT8_E4M3FN,
  float8_e4m3fnuz = OPDOCK_FLOAT8_E4M3FNUZ,
  float8_e5m2 = OPDOCK_FLOAT8_E5M2,
  float8_e5m2fnuz = OPDOCK_FLOAT8_E5M2FNUZ,
  float8_e8m0 = OPDOCK_FLOAT8_E8M0,
  float4_e2m1 = OPDOCK_FLOAT4_E2M1,
  string = OPDOCK_STRING,
  sequence = OPDOCK_SEQUENCE,
  optional = OPDOCK_OPTIONAL,
  graph = OPDOCK_GRAPH,
};

namespace detail {

struct DTypeName {
  DType dtype;
  std::string_view name;
};

inline constexpr std::array<DTypeName, 29> dtype_names{{
    {DType::float32, "float32"},
    {DType::int64, "int64"},
    {DType::boolean, "bool"},
    {DType::float64, "float64"},
    {DType::int32, "int32"},
    {DType::int2, "int2"},
    {DType::int4, "int4"},
    {DType::int8, "int8"},
    {DType::int16, "int16"},
    {DType::uint2, "uint2"},
    {DType::uint4, "uint4"},
    {DType::uint8, "uint8"},
    {DType::uint16, "uint16"},
    {DType::uint32, "uint32"},
    {DType::uint64, "uint64"},
    {DType::float16, "float16"},
    {DType::bfloat16, "bfloat16"},
    {DType::complex64, "complex64"},
    {DType::complex128, "complex128"},
    {DType::float8_e4m3fn, "float8_e4m3fn"},
    {DType::float8_e4m3fnuz, "float8_e4m3fnuz"},
    {DType::float8_e5m2, "float8_e5m2"},
    {DType::float8_e5m2fnuz, "float8_e5m2fnuz"},
    {DType::float8_e8m0, "float8_e8m0"},
    {DType::float4_e2m1, "float4_e2m1"},
    {DType::string, "string"},
    {DType::sequence, "sequence"},
    {DType::optional, "optional"},
    {DType::graph, "graph"},
}};

constexpr opdock_dtype raw(DType dtype) { return static_cast<opdock_dtype>(dtype); }
constexpr unsigned code_of(DType dtype) { return raw(dtype) & 0xFFU; }

}  // namespace detail

/// NumPy's name for a dtype, or "unknown".
constexpr std::string_view to_string(DType dtype) {
  for (const auto& entry : detail::dtype_names) {
    if (entry.dtype == dtype) {
      return entry.name;
    }
  }
  return "unknown";
}

/// The dtype of this name, or DType::unknown.
constexpr DType dtype_named(std::string_view name) {
  for (const auto& entry : detail::dtype_names) {
    if (entry.name == name) {
      return entry.dtype;
    }
  }
  return DType::unknown;
}

constexpr unsigned bit_width(DType dtype) { return (detail::raw(dtype) >> 8U) & 0xFFU; }
/// Bytes for each element; types narrower than a byte take a whole one.
constexpr std::size_t size_of(DType dtype) { return (bit_width(dtype) + 7) / 8; }

constexpr bool is_signed_integer(DType dtype) {
  return dtype != DType::unknown && detail::code_of(dtype) == 0;
}
constexpr bool is_integer(DType dtype) {
  return is_signed_integer(dtype) || detail::code_of(dtype) == 1;
}
/// float16 or bfloat16.
constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }
/// A float of 16 to 64 bits.
constexpr bool is_float(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float64 || is_half(dtype);
}
constexpr bool is_complex(DType dtype) {
  return dtype == DType::complex64 || dtype == DType::complex128;
}
/// A dtype that `convert` handles: bool, an integer of 8 to 64 bits or a float of 16 to 64.
constexpr bool is_convertible(DType dtype) {
  return dtype == DType::boolean || is_float(dtype) || (is_integer(dtype) && bit_width(dtype) >= 8);
}
/// A sequence or an optional, whose elements are tensors.
constexpr bool is_container(DType dtype) {
  return dtype == DType::sequence || dtype == DType::optional;
}

/// The dtype that stores a C++ bool, integer, float, double or opdock_string.
template <class T>
inline constexpr DType dtype_of = [] {
  if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, opdock_string>) {
    return std::is_same_v<T, bool> ? DType::boolean : DType::string;
  } else {
    static_assert(std::is_arithmetic_v<T>);
    constexpr unsigned code = std::is_floating_point_v<T> ? 2 : unsigned{std::is_unsigned_v<T>};
    return static_cast<DType>(OPDOCK_DTYPE(code, 8 * sizeof(T)));
  }
}();

/// Converts `count` numbers; see opdock_host::convert for the rounding.
inline void convert(const void* from, DType from_dtype, void* to, DType to_dtype,
                    std::size_t count) {
  detail::check(
      detail::host().convert(from, detail::raw(from_dtype), to, detail::raw(to_dtype), count));
}

template <class... Ts>
struct Types {
  static constexpr bool contains(DType dtype) { return ((dtype == dtype_of<Ts>) || ...); }
  template <class... More>
  using With = Types<Ts..., More...>;
};

using Floats = Types<float, double>;
using Integers = Types<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                       std::uint16_t, std::uint32_t, std::uint64_t>;
using Numbers = Integers::With<float, double>;

namespace detail {

template <class Body, class... Ts>
bool dispatch_among(DType dtype, const Body& body, Types<Ts...> /*types*/) {
  return ((dtype == dtype_of<Ts> && (body.template operator()<Ts>(), true)) || ...);
}

}  // namespace detail

/// Calls `body.operator()<T>()` with the T of `List` that `dtype` names, or fails:
///   dispatch<Floats>(x.dtype(), [&]<class T>() { ... });
template <class List, class Body>
void dispatch(DType dtype, const Body& body) {
  require(detail::dispatch_among(dtype, body, List{}), ErrorCode::unsupported, "dtype ", dtype,
          " is not supported");
}

/// As dispatch, for an op that only moves elements: T is an array of as many bytes as one has.
template <class Body>
void dispatch_size(DType dtype, const Body& body) {
  require(!is_container(dtype) && dtype != DType::graph, "expected a tensor, but got a ", dtype);
  switch (size_of(dtype)) {
    case 1:
      return body.template operator()<std::array<std::byte, 1>>();
    case 2:
      return body.template operator()<std::array<std::byte, 2>>();
    case 4:
      return body.template operator()<std::array<std::byte, 4>>();
    case 8:
      return body.template operator()<std::array<std::byte, 8>>();
    case 16:
      return body.template operator()<std::array<std::byte, 16>>();
    default:
      fail(ErrorCode::unsupported, "dtype ", dtype, " is not supported");
  }
}

/// Whether the elements refer to other memory, so that their bytes cannot be copied or compared.
constexpr bool holds_pointers(DType dtype) {
  return dtype == DType::string || dtype == DType::graph || is_container(dtype);
}

}  // namespace opdock
