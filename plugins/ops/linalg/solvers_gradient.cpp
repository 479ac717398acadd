// The gradients of the solvers. That of b solves the transposed system, and gives that of a.
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>

#include "gradients.hpp"
#include "matrix_algebra.hpp"

namespace opdock::ops {
namespace {

Values square_system_gradient(const Backward& node, Value of_b) {
  const Value x = node.output(0);
  const Value of_a =
      node.property<bool>("adjoint") ? outer_products(x, of_b) : outer_products(of_b, x);
  return {-unbroadcast(of_a, node.input(0)), unbroadcast(of_b, node.input(1))};
}

/// The formula for a pseudo-inverse holds as long as the rank stays the same.
Value unpenalized_gradient(const Backward& node, Value of_b) {
  const Value a = node.input(0);
  const Value x = node.output(0);
  const Value residual = node.input(1) - times(a, x);
  return outer_products(residual, node.add("least_squares", {a, of_b})) - outer_products(of_b, x) +
         outer_products(node.add("least_squares", {transpose_of(a), x}),
                        node.grad(0) - inner_products(a, of_b));
}

/// The normal equations square the condition number, so they are solved in float64.
Value penalized_gradient(const Backward& node, double penalty) {
  const Value a = cast_to(node.input(0), DType::float64);
  const Value b = cast_to(node.input(1), DType::float64);
  const Value x = node.add("least_squares", {a, b}, node.properties());
  const Value z = node.add("solve", {inner_products(a, a) + (identity_for(a) * penalty),
                                     cast_to(node.grad(0), DType::float64)});
  return cast_to(outer_products(b - times(a, x), z) - outer_products(times(a, z), x),
                 node.input(0).dtype());
}

}  // namespace

Value matrix_inverse_gradient(const Backward& node) {
  const Value y = node.output(0);
  const Value gradient = -outer_products(inner_products(y, node.grad(0)), y);
  return node.property<bool>("adjoint") ? transpose_of(gradient) : gradient;
}

Values solve_gradient(const Backward& node) {
  return square_system_gradient(node, node.add("solve", {node.input(0), node.grad(0)},
                                               {{"adjoint", !node.property<bool>("adjoint")}}));
}

Values triangular_solve_gradient(const Backward& node) {
  const auto lower = node.property<bool>("lower");
  const Values gradients = square_system_gradient(
      node, node.add("triangular_solve", {node.input(0), node.grad(0)},
                     {{"lower", lower}, {"adjoint", !node.property<bool>("adjoint")}}));
  return {triangle_of(gradients[0], !lower), gradients[1]};
}

Values tridiagonal_solve_gradient(const Backward& node) {
  const Values rows = node.graph().add("split", {node.input(0)}, {{"axis", -2}}, 3);
  const Value transposed =
      concat({shift_along(rows[2], -1, 1), rows[1], shift_along(rows[0], -1, -1)}, -2);
  const Value of_b = node.add("tridiagonal_solve", {transposed, node.grad(0)});
  const auto diagonal = [&](std::int64_t offset) {
    const Value terms = of_b * shift_along(node.output(0), -2, offset);
    return unsqueeze(reduce_along("sum", terms, {-1}), {-2});
  };
  const Value of_a = concat({diagonal(1), diagonal(0), diagonal(-1)}, -2);
  return {-unbroadcast(of_a, node.input(0)), unbroadcast(of_b, node.input(1))};
}

Values least_squares_gradient(const Backward& node) {
  const double penalty = node.property<bool>("regularize") ? node.property<double>("l2") : 0;
  const Value of_b =
      node.add("least_squares", {transpose_of(node.input(0)), node.grad(0)}, node.properties());
  const Value of_a =
      penalty > 0 ? penalized_gradient(node, penalty) : unpenalized_gradient(node, of_b);
  return {unbroadcast(of_a, node.input(0)), unbroadcast(of_b, node.input(1))};
}

}  // namespace opdock::ops
