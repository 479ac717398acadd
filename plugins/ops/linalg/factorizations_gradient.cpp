// The gradients of the factorisations. Where a symmetric input leaves a choice, it is TensorFlow's.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/masks.hpp>

#include "gradients.hpp"
#include "matrix_algebra.hpp"

namespace opdock::ops {
namespace {

/// l^-T x
Value left_divided(Value lower, Value x) {
  return x.graph().add("triangular_solve", {lower, x}, {{"adjoint", true}});
}

/// x u^-T
Value right_divided(Value x, Value upper) {
  return transpose_of(
      x.graph().add("triangular_solve", {upper, transpose_of(x)}, {{"lower", false}}));
}

/// The symmetric matrices that have the same lower triangle.
Value mirrored_lower(Value x) { return lower_of(x) + transpose_of(lower_of(x, 1)); }

Value first_along(Value x, std::int64_t axis, std::int64_t count) {
  return pad_along(x, axis, 0, count - x.dim(axis));
}

Value diagonal_matrices(Value entries) { return unsqueeze(entries, {-2}) * identity_for(entries); }

/// How much basis vector j turns toward vector i, over values[j] - values[i]. Equal values give
/// infinity, unless nothing depends on that turn.
Value turns_over_gaps(Value vectors, Value gradient, Value values) {
  const Value overlaps = inner_products(vectors, gradient);
  const Value turns = overlaps - transpose_of(overlaps);
  const Value gaps = unsqueeze(values, {-2}) - unsqueeze(values, {-1});
  return turns /
         one_where(logical_and(compare(gaps, "equal", 0), compare(turns, "equal", 0)), gaps);
}

void refuse_spare_columns(Value gradient, std::int64_t determined) {
  require(!gradient || gradient.dim(-1) == determined, ErrorCode::unsupported,
          "the columns that full_matrices adds are arbitrary, and have no gradient");
}

/// For a square r.
Value thin_qr_gradient(Value q, Value r, Value of_q, Value of_r) {
  const Value coupling = outer_products(r, of_r) - inner_products(of_q, q);
  return right_divided(of_q + times(q, mirrored_lower(coupling)), r);
}

/// What one side's singular vectors add to the gradient of x or, for v, to that of its transpose.
Value singular_vectors_gradient(Value own, Value other, Value values, Value gradient) {
  const Value scales = unsqueeze(values, {-2});
  Value change = times(own, turns_over_gaps(own, gradient, values * values) * scales);
  if (own.dim(-2) > own.dim(-1)) {
    const Value outside = gradient - times(own, inner_products(own, gradient));
    change =
        change +
        (outside /
         one_where(logical_and(compare(scales, "equal", 0), compare(outside, "equal", 0)), scales));
  }
  return outer_products(change, other);
}

}  // namespace

/// The gradient is symmetric, though only the lower triangle is read.
Value cholesky_gradient(const Backward& node) {
  const Value l = node.output(0);
  const Value middle = mirrored_lower(inner_products(l, node.grad(0))) * 0.5;
  return left_divided(l, transpose_of(left_divided(l, middle)));
}

Value lu_gradient(const Backward& node) {
  const Value l = lower_of(node.output(0), 1) + identity_for(node.output(0));
  const Value u = upper_of(node.output(0));
  const Value g = node.grad(0);
  const Value middle = lower_of(inner_products(l, g), 1) + upper_of(outer_products(g, u));
  const Value rows = unsqueeze(cast_to(node.output(1), DType::int64), {-1});
  return scatter_add_elements(right_divided(left_divided(l, middle), u), broadcast_like(rows, g),
                              -2, node.input(0));
}

Value log_determinant_gradient(const Backward& node) {
  if (!node.grad(1)) {
    return {};
  }
  return unsqueeze(node.grad(1), {-2, -1}) *
         node.input(0).apply("matrix_inverse", {{"adjoint", true}});
}

/// A wide x is [x1 x2], where x1 = q r1 is square and r2 = q^T x2.
Value qr_gradient(const Backward& node) {
  const Value x = node.input(0);
  const std::int64_t order = std::min(x.dim(-2), x.dim(-1));
  refuse_spare_columns(node.grad(0), order);
  const Values thin = node.output(0).dim(-1) == order ? Values{node.output(0), node.output(1)}
                                                      : node.graph().add("qr", {x}, {}, 2);
  const Value q = thin[0];
  const Value r = first_along(thin[1], -1, order);
  const Value of_q = first_along(gradient_or_zeros(node, 0), -1, order);
  const Value of_r = first_along(gradient_or_zeros(node, 1), -2, order);
  if (x.dim(-1) == order) {
    return thin_qr_gradient(q, r, of_q, of_r);
  }
  const Value of_r2 = pad_along(of_r, -1, -order, 0);
  const Value through_r2 = outer_products(pad_along(x, -1, -order, 0), of_r2);
  const Value of_x1 = thin_qr_gradient(q, r, of_q + through_r2, first_along(of_r, -1, order));
  return concat({of_x1, times(q, of_r2)}, -1);
}

Value svd_gradient(const Backward& node) {
  const bool has_vectors = node.property<bool>("compute_uv") && (node.grad(1) || node.grad(2));
  const bool is_thin = node.property<bool>("compute_uv") && !node.property<bool>("full_matrices");
  const Values factors = has_vectors || is_thin
                             ? Values{node.output(0), node.output(1), node.output(2)}
                             : node.graph().add("svd", {node.input(0)}, {}, 3);
  const Value values = factors[0];
  const Value u = first_along(factors[1], -1, values.dim(-1));
  const Value v = first_along(factors[2], -1, values.dim(-1));
  Value gradient = outer_products(u * unsqueeze(gradient_or_zeros(node, 0), {-2}), v);
  if (has_vectors && node.grad(1)) {
    refuse_spare_columns(node.grad(1), values.dim(-1));
    gradient = gradient + singular_vectors_gradient(u, v, values, node.grad(1));
  }
  if (has_vectors && node.grad(2)) {
    refuse_spare_columns(node.grad(2), values.dim(-1));
    gradient = gradient + transpose_of(singular_vectors_gradient(v, u, values, node.grad(2)));
  }
  return gradient;
}

/// The gradient lies in the lower triangle, which is all that is read.
Value symmetric_eigen_gradient(const Backward& node) {
  const bool has_vectors = node.property<bool>("compute_v");
  const Value vectors =
      has_vectors ? node.output(1) : node.graph().add("symmetric_eigen", {node.input(0)}, {}, 2)[1];
  Value middle = diagonal_matrices(gradient_or_zeros(node, 0));
  if (has_vectors && node.grad(1)) {
    middle = middle + (turns_over_gaps(vectors, node.grad(1), node.output(0)) * 0.5);
  }
  const Value symmetric = outer_products(times(vectors, middle), vectors);
  return lower_of(symmetric) + lower_of(symmetric, 1);
}

}  // namespace opdock::ops
