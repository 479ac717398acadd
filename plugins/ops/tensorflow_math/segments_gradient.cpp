// The gradients of the reductions by id. A slice that is dropped reads a last entry of zeros.
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/reduction_gradients.hpp>
#include <string_view>

#include "definitions.hpp"

namespace opdock::ops {

Value segment_reduce_gradient(const Backward& node) {
  const Value x = widened(node.input(0));
  const Value gradient = widened(node.grad(0));
  const Value ids = cast_to(node.input(1), DType::int64);
  const Value places = node.add("maximum", {ids, ids.like(-1)});
  const Value count = extent_along(gradient, 0);
  const Membership segments{
      [&](const char* kind, Value members) {
        return node.add("segment_reduce", {members, ids, count},
                        {{"kind", kind}, {"sorted", false}});
      },
      [&](Value results) { return node.add("gather", {padded_along(results, 0, 0, 1), places}); }};
  const auto kind = node.property<std::string_view>("kind");
  Value result;
  if (kind == "sum") {
    result = segments.spread(gradient);
  } else if (kind == "prod") {
    result = product_gradient(segments, x, gradient);
  } else if (kind == "max" || kind == "min") {
    result = extremum_gradient(segments, x, widened(node.output(0)), gradient);
  } else {
    const Value sizes =
        node.add("maximum", {segments.combine("sum", repeated_like(x.like(1), x)), x.like(1)});
    result = segments.spread(gradient / (kind == "mean" ? sizes : sizes.apply("sqrt")));
  }
  return cast_to(result, node.input(0).dtype());
}

Values bincount_gradient(const Backward& node) {
  if (node.property<bool>("binary") || element_count(node.input(2).known_shape()) == 0) {
    return Values(3);
  }
  const Value gradient = node.grad(0);
  const Value values = cast_to(node.input(0), DType::int64);
  const Value bins =
      node.add("minimum", {values, values.like(static_cast<double>(gradient.dim(-1)))});
  return {Value(), Value(),
          node.add(gradient.rank() == 2 ? "gather_elements" : "gather",
                   {padded_along(gradient, -1, 0, 1), bins}, {{"axis", -1}})};
}

}  // namespace opdock::ops
