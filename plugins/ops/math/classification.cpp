// Tests for the floats that are not finite.
#include <limits>
#include <opdock/compose/dtypes.hpp>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

/// float32 holds every value of the narrower floats, which have no arithmetic of their own.
Value comparable_floats(Value x) {
  const DType dtype = x.dtype();
  require(
      is_float(dtype) || (bit_width(dtype) <= 8 && !is_integer(dtype) && dtype != DType::boolean),
      "dtype ", dtype, " is not supported");
  return is_float(dtype) ? x : cast_to(x, DType::float32);
}

Value decompose_is_inf(const Decomposition& node) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Value x = comparable_floats(node.input(0));
  const bool negative = node.property<bool>("detect_negative");
  if (node.property<bool>("detect_positive")) {
    return node.add("equal", {negative ? x.apply("abs") : x, x.like(infinity)});
  }
  return node.add(negative ? "equal" : "less", {x, x.like(-infinity)});
}

}  // namespace

void define_classification(Registry& registry) {
  registry.op("is_nan", "Whether x is NaN").decompose([](const Decomposition& node) {
    const Value x = comparable_floats(node.input(0));
    return node.add("not_equal", {x, x});
  });
  registry.op("is_inf", "Whether x is an infinity of a sign that is asked for")
      .property("detect_negative", true)
      .property("detect_positive", true)
      .decompose(decompose_is_inf);
}

}  // namespace opdock::ops
