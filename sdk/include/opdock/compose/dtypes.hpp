// Dtype checks for inference, and casts for decompositions and gradient rules.
#pragma once

#include <opdock/dtype.hpp>
#include <opdock/graph.hpp>
#include <opdock/op.hpp>

namespace opdock {

/// Whether it is an integer of 8 to 64 bits or a float of 16 to 64.
constexpr bool is_number(DType dtype) { return is_convertible(dtype) && dtype != DType::boolean; }

/// Returns `dtype`. Fails with "dtype ... is not supported" unless accepts(dtype).
inline DType require_dtype(DType dtype, bool (*accepts)(DType)) {
  require(accepts(dtype), ErrorCode::unsupported, "dtype ", dtype, " is not supported");
  return dtype;
}

/// Adds a cast, unless the value has this dtype already.
inline Value cast_to(Value value, DType dtype) {
  return value.dtype() == dtype ? value : value.apply("cast", {{"to", dtype}});
}

/// Casts float16 and bfloat16 to float32. Other floats and an absent value are returned as they
/// are. Fails for any other dtype.
inline Value widened(Value x) {
  return x && is_half(require_dtype(x.dtype(), is_float)) ? cast_to(x, DType::float32) : x;
}

/// The dtype for a fractional result of x, such as a mean: its own for a float, else float64.
inline DType float_result_dtype(Value x) {
  return is_float(require_dtype(x.dtype(), is_number)) ? x.dtype() : DType::float64;
}

/// As `widened`, but casts integers to float64.
inline Value widened_to_float(Value x) { return widened(cast_to(x, float_result_dtype(x))); }

/// Declares the properties of `cast` for the 8-bit and 4-bit floats.
inline OpBuilder& with_narrowing(OpBuilder& op) {
  return op.property("saturate", true)
      .property("round_mode", "up")
      .one_of({"up", "down", "nearest"});
}

}  // namespace opdock
