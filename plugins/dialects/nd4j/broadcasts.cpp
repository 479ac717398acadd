// Ops between x and a y that lies along some of its axes and repeats over the others.
#include <algorithm>
#include <array>
#include <opdock/registration.hpp>

#include "axes.hpp"

namespace opdock::dialects {
namespace {

struct BroadcastOp {
  const char* name;
  const char* formula;
  const char* pairwise;
};

/// An op's position is its number.
constexpr std::array<BroadcastOp, 7> broadcast_ops{{
    {"broadcastadd", "x + y", "add"},
    {"broadcastsub", "x - y", "sub"},
    {"broadcastmul", "x * y", "mul"},
    {"broadcastdiv", "x / y", "div"},
    {"broadcastrdiv", "y / x", "rdiv"},
    {"broadcastrsub", "y - x", "rsub"},
    {"broadcastcopy", "y in the shape of x", "set"},
}};

Shape without_ones(Shape sizes) {
  sizes.resize(
      static_cast<std::size_t>(std::remove(sizes.begin(), sizes.end(), 1) - sizes.begin()));
  return sizes;
}

/// y in the shape that NumPy's rules spread over x.
Value laid_along_dimensions(const Decomposition& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  const Shape axes = dimensions_of(node);
  Shape shape = Shape::filled(x.rank(), 1);
  for (const std::int64_t axis : axes) {
    shape[axis] = x.dim(axis);
  }
  require(without_ones(shape) == without_ones(y.known_shape()), "y of shape ", y.shape(),
          " does not lie along dimensions ", axes, " of shape ", x.shape());
  return reshape(y, shape);
}

}  // namespace

OPDOCK_REGISTER(broadcasts, registry) {
  for (const BroadcastOp& op : broadcast_ops) {
    registry.op(op.name, message(op.formula, ", where y lies along `dimensions` of x"))
        .family(Family::broadcast)
        .number(&op - broadcast_ops.data())
        .inputs({"x", "y"})
        .property("dimensions", PropertyKind::integers)
        .decompose([&op](const Decomposition& node) {
          return node.add(op.pairwise, {node.input(0), laid_along_dimensions(node)});
        });
  }
}

}  // namespace opdock::dialects
