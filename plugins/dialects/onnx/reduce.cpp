// ONNX's Reduce ops, built from `reduce`.
#include <cmath>
#include <limits>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/norms.hpp>
#include <opdock/registration.hpp>
#include <string_view>

namespace opdock::dialects {
namespace {

/// Reduces along fixed axes.
struct Reducer {
  Value operator()(std::string_view kind, Value x) const {
    return x.apply("reduce", {{"kind", kind}, {"axes", axes}, {"keep_dims", keep_dims}});
  }

  Property axes;
  bool keep_dims;
};

/// Shifts by the largest element where that is finite, so that no term overflows.
Value log_sum_exp(const Reducer& reduce, Value x) {
  const Graph graph = x.graph();
  const Value largest = Reducer{reduce.axes, true}("max", x);
  const Value infinity = x.like(std::numeric_limits<double>::infinity());
  const Value is_finite = graph.add("less", {largest.apply("abs"), infinity});
  const Value shift = graph.add("where", {is_finite, largest, x.like(0)});
  return reduce("sum", (x - shift).apply("exp")).apply("log") + reduce("max", shift);
}

/// As cast_to, but a float beyond the range of an integer dtype becomes its limit and does not
/// wrap.
Value saturated_to(Value x, DType dtype) {
  if (!is_integer(dtype) || !is_float(x.dtype())) {
    return cast_to(x, dtype);
  }
  const bool is_signed = is_signed_integer(dtype);
  const double end = std::ldexp(1.0, static_cast<int>(bit_width(dtype)) - (is_signed ? 1 : 0));
  const Graph graph = x.graph();
  Value wide = cast_to(x, DType::float64);
  wide = graph.add("maximum", {wide, wide.like(is_signed ? -end : 0)});
  // Beyond 2^53 the limit is no float64, but a cast to int64 saturates by itself.
  const double last = dtype == DType::int64 ? end : std::nextafter(end, 0.0);
  return cast_to(graph.add("minimum", {wide, wide.like(last)}), dtype);
}

/// The kinds that need floats, and more range than a half has.
Value reduce_in_floats(const Reducer& reduce, std::string_view kind, Value input) {
  const DType dtype = require_dtype(input.dtype(), is_number);
  const bool fits_single = is_half(dtype) || dtype == DType::float32;
  const Value x = cast_to(input, fits_single ? DType::float32 : DType::float64);
  if (kind == "l2") {
    return saturated_to(safe_sqrt(reduce("sum", x * x)), dtype);
  }
  return saturated_to(kind == "log_sum" ? reduce("sum", x).apply("log") : log_sum_exp(reduce, x),
                      dtype);
}

Value decompose_onnx_reduce(const Decomposition& node) {
  const Value x = node.input(0);
  const auto kind = node.property<std::string_view>("kind");
  const auto axes = node.property_or<Dims>("axes", {});
  const bool reduces_all = axes.empty() && !node.property<bool>("noop_with_empty_axes");
  const Reducer reduce{reduces_all ? Property() : Property(axes), node.property<bool>("keepdims")};
  if (kind == "l1") {
    return reduce("sum", x.apply("abs"));
  }
  if (kind == "sum_square") {
    return reduce("sum", x * x);
  }
  if (kind == "l2" || kind == "log_sum" || kind == "log_sum_exp") {
    return reduce_in_floats(reduce, kind, x);
  }
  return reduce(kind, x);
}

}  // namespace

OPDOCK_REGISTER(reduce, registry) {
  registry.op("onnx.Reduce", "ONNX's Reduce ops, for which an empty list of axes can mean all")
      .required_property("kind", PropertyKind::string)
      .one_of(
          {"sum", "mean", "max", "min", "prod", "l1", "l2", "sum_square", "log_sum", "log_sum_exp"})
      .property("axes", PropertyKind::integers)
      .property("keepdims", true)
      .property("noop_with_empty_axes", false)
      .decompose(decompose_onnx_reduce);
}

}  // namespace opdock::dialects
