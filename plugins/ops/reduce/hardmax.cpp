// Hardmax: the one-hot encoding of the argmax.
#include <cstdint>
#include <limits>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/limits.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

Value mark_largest(Value x, std::int64_t axis) {
  check_limit(Limit::rank, axis < 0 ? -(axis + 1) : axis, "the axis");
  const Graph graph = x.graph();
  // A last candidate that never wins gives an empty axis something to choose.
  const Value candidates =
      graph.add("pad", {x, graph.integers({0, 1}), x.like(-std::numeric_limits<double>::infinity()),
                        graph.integers({axis})});
  const Value winner = candidates.apply("arg_reduce", {{"axis", axis}, {"keep_dims", true}});
  return cast_to(graph.add("equal", {winner, positions_along(x, axis)}), x.dtype());
}

Value decompose_hardmax(const Decomposition& node) {
  const Value x = node.input(0);
  require_dtype(x.dtype(), is_float);
  const auto axis = node.property<std::int64_t>("axis");
  if (!node.property<bool>("flat")) {
    return mark_largest(x, axis);
  }
  const Value rows = x.apply("flatten", {{"axis", normalize_axis(axis, x.rank())}});
  return reshape_like(mark_largest(rows, -1), x);
}

}  // namespace

OPDOCK_REGISTER(hardmax, registry) {
  registry
      .op("hardmax",
          "1 at the first largest element along an axis, else 0; with `flat`, over all the axes "
          "from `axis` on")
      .property("axis", -1)
      .property("flat", false)
      .decompose(decompose_hardmax);
}

}  // namespace opdock::ops
