// The dtype checks and conversions that several op families need.
#pragma once

#include <opdock/dtype.hpp>
#include <opdock/graph.hpp>

namespace opdock {

/// An integer of 8 to 64 bits or a float of 16 to 64.
constexpr bool is_number(DType dtype) { return is_convertible(dtype) && dtype != DType::boolean; }

/// Returns `dtype`, or fails if `accepts` does not hold for it.
inline DType supported(DType dtype, bool (*accepts)(DType)) {
  require(accepts(dtype), "dtype ", dtype, " is not supported");
  return dtype;
}

/// Adds a cast, unless the value has this dtype already.
inline Value cast_to(Value value, DType dtype) {
  return value.dtype() == dtype ? value : value.apply("cast", {{"to", dtype}});
}

/// A float in float32, unless it is float64. An absent value stays absent.
inline Value widened(Value x) {
  return x && is_half(supported(x.dtype(), is_float)) ? cast_to(x, DType::float32) : x;
}

}  // namespace opdock
