// Rotating the elements along axes.
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

Value decompose_roll(const Decomposition& node) {
  const Graph graph = node.graph();
  const Shape axes = constant_integers(node.input(2));
  check_limit(Limit::rank, axes.size(), "the number of axes to roll");
  const Value shifts = reshape_to(cast_to(node.input(1), DType::int64), {std::ssize(axes)});
  Value x = node.input(0).apply("identity");
  for (const std::int64_t entry : axis_range(0, axes.size())) {
    const Value size = size_along(x, axes[entry]);
    const Value sources = positions_below(size) - gather(shifts, int64_constant(graph, entry));
    x = gather(x, node.add("mod", {sources, size}), axes[entry]);
  }
  return x;
}

}  // namespace

OPDOCK_REGISTER(roll, registry) {
  registry.op("roll", "Moves the elements along each axis by its shift, as numpy.roll")
      .inputs({"x", "shifts", "axes"})
      .decompose(decompose_roll);
}

}  // namespace opdock::ops
