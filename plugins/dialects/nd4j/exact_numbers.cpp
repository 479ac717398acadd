#include "exact_numbers.hpp"

#include <cmath>
#include <opdock/compose/dtypes.hpp>
#include <string>

namespace opdock::dialects {
namespace {

struct ExactRange {
  explicit ExactRange(DType dtype) {
    const Exact count = std::ldexp(Exact{1}, static_cast<int>(bit_width(dtype)));
    lowest = is_signed_integer(dtype) ? -count / 2 : 0;
    highest = lowest + count - 1;
  }

  bool spans(Exact number) const { return number >= lowest && number <= highest; }
  bool holds(Exact number) const { return spans(number) && number == std::floor(number); }

  Exact lowest;
  Exact highest;
};

}  // namespace

Exact exact_value(TensorView scalar) {
  if (!is_integer(scalar.dtype())) {
    return scalar.scalar<double>();
  }
  return is_signed_integer(scalar.dtype()) ? static_cast<Exact>(scalar.scalar<std::int64_t>())
                                           : static_cast<Exact>(scalar.scalar<std::uint64_t>());
}

Exact exact_property(const PropertyReader& properties, std::string_view name) {
  return exact_value(properties.property<TensorView>(name));
}

Value exact_like(Value x, Exact number) {
  const DType dtype = require_dtype(x.dtype(), is_number);
  if (is_float(dtype)) {
    return x.like(static_cast<double>(number));
  }
  require(ExactRange(dtype).holds(number), dtype, " cannot hold ", static_cast<double>(number));
  const Tensor wide = number < 0 ? Tensor::of(static_cast<std::int64_t>(number))
                                 : Tensor::of(static_cast<std::uint64_t>(number));
  return x.graph().constant(wide.cast(dtype));
}

Value compare_exactly(Value x, std::string_view comparison, Exact number) {
  const Graph graph = x.graph();
  const DType dtype = require_dtype(x.dtype(), is_number);
  const ExactRange range(dtype);
  if (is_float(dtype) || range.holds(number)) {
    return graph.add(std::string(comparison), {x, exact_like(x, number)});
  }
  const bool below = comparison.starts_with("less");
  const bool above = comparison.starts_with("greater");
  if ((below || above) && range.spans(number)) {
    return graph.add(below ? "less_equal" : "greater", {x, exact_like(x, std::floor(number))});
  }
  const bool always = comparison == "not_equal" || (below && number > range.highest) ||
                      (above && number < range.lowest);
  return graph.add(always ? "equal" : "not_equal", {x, x});
}

}  // namespace opdock::dialects
