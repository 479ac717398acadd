// Reductions over the whole tensor or over `dimensions`. One whose result is not whole gives
// float64 for integers.
#include <opdock/compose/checks.hpp>
#include <opdock/compose/norms.hpp>
#include <opdock/registration.hpp>

#include "axes.hpp"

namespace opdock::dialects {
namespace {

Value accumulate(const Decomposition& node, const char* kind, Value x) {
  return reduce_along(kind, x, dimensions_of(node));
}

Value root_of_squares(const Decomposition& node, Value x) {
  return safe_sqrt(accumulate(node, "sum", x * x));
}

/// Subtracts the mean first, which keeps the precision when it is large.
Value variance(const Decomposition& node) {
  const Value x = widened_to_float(node.input(0));
  const Shape axes = dimensions_of(node);
  const std::int64_t count = element_count(sizes_along(x, axes));
  const bool corrects = node.property<bool>("biasCorrected") && count > 1;
  const Value deviation = x - reduce_along("mean", x, axes, true);
  return reduce_along("sum", deviation * deviation, axes) /
         static_cast<double>(corrects ? count - 1 : count);
}

Value manhattan_distance(const Decomposition& node) {
  const Values pair = node.inputs();
  require_same_type(pair[0], pair[1]);
  const Value distances = is_float(pair[0].dtype())
                              ? (pair[0] - pair[1]).apply("abs")
                              : node.add("maximum", pair) - node.add("minimum", pair);
  return accumulate(node, "sum", distances);
}

Value euclidean_distance(const Decomposition& node) {
  require_same_type(node.input(0), node.input(1));
  return root_of_squares(node, widened_to_float(node.input(0)) - widened_to_float(node.input(1)));
}

Value cosine_similarity(const Decomposition& node) {
  require_same_type(node.input(0), node.input(1));
  const Value x = widened_to_float(node.input(0));
  const Value y = widened_to_float(node.input(1));
  return accumulate(node, "sum", x * y) / root_of_squares(node, x) / root_of_squares(node, y);
}

using Accumulator = Value (*)(const Decomposition&);

/// Rounds what `compute` gives in widened_to_float's dtype to that of the result.
auto rounding_once(Accumulator compute) {
  return [compute](const Decomposition& node) {
    return cast_to(compute(node), float_result_dtype(node.input(0)));
  };
}

Value position_of(const Decomposition& node, const char* kind, Value x) {
  require(element_count(x.known_shape()) > 0, "an empty tensor, of shape ", x.shape(),
          ", has no element to choose");
  const auto search = [kind](Value lines, std::int64_t axis) {
    return lines.apply("arg_reduce", {{"kind", kind}, {"axis", axis}, {"skip_nan", true}});
  };
  const Shape axes = dimensions_of(node);
  if (axes.size() == 1) {
    return search(x, axes[0]);
  }
  const Shape kept = other_axes(axes, x.rank());
  return reshape(search(as_matrix(x, kept, axes), 1), sizes_along(x, kept));
}

/// Signed integers look for the lowest -|x|, since the lowest of them has no absolute value.
Value position_of_magnitude(const Decomposition& node) {
  const Value x = node.input(0);
  return is_signed_integer(x.dtype()) ? position_of(node, "min", node.add("minimum", {x, -x}))
                                      : position_of(node, "max", x.apply("abs"));
}

[[gnu::cold]] OpBuilder& accumulation(Registry& registry, const char* name, std::int64_t number,
                                      const char* summary, Family family = Family::accumulation) {
  return registry.op(name, summary)
      .family(family)
      .number(number)
      .property("dimensions", PropertyKind::integers);
}

}  // namespace

OPDOCK_REGISTER(reductions, registry) {
  const auto plain = [&](const char* kind, std::int64_t number, const char* summary) {
    accumulation(registry, kind, number, summary).decompose([kind](const Decomposition& node) {
      return accumulate(node, kind, node.input(0));
    });
  };
  plain("sum", 1, "The sum of the elements");
  plain("max", 3, "The largest element");
  plain("min", 4, "The smallest element");
  plain("prod", 8, "The product of the elements");
  accumulation(registry, "norm1", 5, "sum(|x|)").decompose([](const Decomposition& node) {
    return accumulate(node, "sum", node.input(0).apply("abs"));
  });
  accumulation(registry, "norm2", 6, "sqrt(sum(x^2))")
      .decompose(rounding_once([](const Decomposition& node) {
        return root_of_squares(node, widened_to_float(node.input(0)));
      }));
  accumulation(registry, "var", 0, "The variance, over n - 1 if biasCorrected and else over n")
      .property("biasCorrected", true)
      .decompose(rounding_once(variance));
  accumulation(registry, "std", 1, "The square root of var")
      .property("biasCorrected", true)
      .decompose(
          rounding_once([](const Decomposition& node) { return safe_sqrt(variance(node)); }));
}

OPDOCK_REGISTER(distances, registry) {
  accumulation(registry, "manhattan", 0, "sum(|x - y|)")
      .inputs({"x", "y"})
      .decompose(manhattan_distance);
  accumulation(registry, "euclidean", 1, "sqrt(sum((x - y)^2))")
      .inputs({"x", "y"})
      .decompose(rounding_once(euclidean_distance));
  accumulation(registry, "cosinesimilarity", 2, "sum(x * y) / (norm2(x) * norm2(y))")
      .alias("cosine")
      .inputs({"x", "y"})
      .decompose(rounding_once(cosine_similarity));
  accumulation(registry, "cosinedistance", 5, "1 - cosinesimilarity")
      .inputs({"x", "y"})
      .decompose(
          rounding_once([](const Decomposition& node) { return 1 - cosine_similarity(node); }));
}

OPDOCK_REGISTER(index_accumulations, registry) {
  constexpr Family family = Family::index_accumulation;
  accumulation(registry, "imax", 0, "The int64 position of the first largest number", family)
      .decompose([](const Decomposition& node) { return position_of(node, "max", node.input(0)); });
  accumulation(registry, "imin", 1, "The int64 position of the first smallest number", family)
      .decompose([](const Decomposition& node) { return position_of(node, "min", node.input(0)); });
  accumulation(registry, "iamax", 2, "The int64 position of the first largest |x|", family)
      .decompose(position_of_magnitude);
}

}  // namespace opdock::dialects
