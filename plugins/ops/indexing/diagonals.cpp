// Ops that pick the elements of matrices by their diagonal.
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

/// For each element, column - row: 0 on the main diagonal, and positive above it.
Value diagonal_numbers(Value matrices) {
  const Type type = matrices.type();
  require(!type.ranked || type.shape.size() >= 2, "expected matrices, but got ", type);
  return positions_along(matrices, -1) - positions_along(matrices, -2);
}

Value decompose_trilu(const Decomposition& node) {
  const Value x = node.input(0);
  const Value diagonals = diagonal_numbers(x);
  const Value k =
      node.input(1) ? reshape_to(cast_to(node.input(1), DType::int64), {}) : diagonals.like(0);
  const Value kept =
      node.add(node.property<bool>("upper") ? "greater_equal" : "less_equal", {diagonals, k});
  return node.add("where", {kept, x, node.graph().constant(Tensor::zeros(x.dtype(), {}))});
}

Value decompose_eye_like(const Decomposition& node) {
  const Value x = node.input(0);
  require(x.rank() == 2, "expected a matrix, but got ", x.type());
  const Value k = node.graph().constant(Tensor::of(node.property<std::int64_t>("k")));
  return cast_to(node.add("equal", {diagonal_numbers(x), k}), node.property_or("dtype", x.dtype()));
}

}  // namespace

OPDOCK_REGISTER(diagonals, registry) {
  registry.op("trilu", "Each matrix of x with zeros below diagonal k, or above it if not `upper`")
      .inputs({"x", "k?"})
      .property("upper", true)
      .decompose(decompose_trilu);
  registry.op("eye_like", "A matrix in the shape of x, with ones on diagonal k and zeros elsewhere")
      .property("k", 0)
      .property("dtype", PropertyKind::dtype)
      .decompose(decompose_eye_like);
}

}  // namespace opdock::ops
