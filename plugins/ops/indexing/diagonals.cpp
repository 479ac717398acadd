// Ops that pick the elements of matrices by their diagonal.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

/// Compares each element's diagonal, column - row, with k. Only the comparison is as large as a
/// matrix, and it is of int32 where the sizes are known to fit.
Value compare_diagonals(Value matrices, const char* comparison, Value k) {
  const Type type = matrices.type();
  const Shape& dims = type.shape;
  require(!type.ranked || dims.size() >= 2, "expected matrices, but got ", type);
  constexpr std::int64_t narrow_reach = (1 << 30) - 1;
  const auto is_small = [](std::int64_t size) { return is_known(size) && size < narrow_reach; };
  const bool is_narrow = type.ranked && std::all_of(dims.end() - 2, dims.end(), is_small);
  const double reach = is_narrow ? narrow_reach : 0x1p62;
  const DType dtype = is_narrow ? DType::int32 : DType::int64;
  const Value boundaries = positions_along(matrices, -2) + clip(k, -reach, reach);
  return matrices.graph().add(
      comparison, {cast_to(positions_along(matrices, -1), dtype), cast_to(boundaries, dtype)});
}

Value decompose_trilu(const Decomposition& node) {
  const Value x = node.input(0);
  const Value k = node.input(1) ? reshape_to(cast_to(node.input(1), DType::int64), {})
                                : node.graph().constant(Tensor::of(std::int64_t{0}));
  const Value kept =
      compare_diagonals(x, node.property<bool>("upper") ? "greater_equal" : "less_equal", k);
  return node.add("where", {kept, x, node.graph().constant(Tensor::zeros(x.dtype(), {}))});
}

Value decompose_eye_like(const Decomposition& node) {
  const Value x = node.input(0);
  require(x.rank() == 2, "expected a matrix, but got ", x.type());
  const Value k = node.graph().constant(Tensor::of(node.property<std::int64_t>("k")));
  return cast_to(compare_diagonals(x, "equal", k), node.property_or("dtype", x.dtype()));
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
