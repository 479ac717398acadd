// Matrix factorisations, computed by LAPACK in float64.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

#include "gradients.hpp"
#include "lapack.hpp"
#include "matrix_batch.hpp"

namespace opdock::ops {
namespace {

constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

void infer_cholesky(const Inference& node) {
  const DType dtype = infer_matrix_dtype(node);
  const BatchShape x(node.shape(0));
  node.set_output(0, dtype, x.with({x.order(), x.order()}));
}

Matrices factor_cholesky(const Call& /*call*/, Matrices& inputs) {
  Matrix& x = inputs[0];
  if (lapack("dpotrf_", 'L', x.rows, x.data(), x.stride()) != 0) {
    std::ranges::fill(x.elements, no_number);
  }
  return {x.lower_triangle()};
}

void infer_lu(const Inference& node) {
  const DType dtype = require_dtype(node.dtype(0), is_float);
  const DType index_dtype = require_dtype(node.property<DType>("index_dtype"), Integers::contains);
  node.set_output(0, dtype);
  node.set_output(1, index_dtype);
  const BatchShape x(node.shape(0));
  node.set_output(0, dtype, x.with({x.order(), x.order()}));
  node.set_output(1, index_dtype, x.with({x.order()}));
}

Matrices factor_lu(const Call& /*call*/, Matrices& inputs) {
  Matrix& x = inputs[0];
  const LuFactors factors(x);
  require(!factors.is_singular, "the matrix is not invertible");
  Matrix order(x.rows, 1);
  std::iota(order.elements.begin(), order.elements.end(), 0);
  for (int row = 0; row < x.rows; ++row) {
    std::swap(order(row, 0), order(factors.pivots[row] - 1, 0));
  }
  return {x, order};
}

void infer_log_determinant(const Inference& node) {
  const DType dtype = infer_matrix_dtype(node);
  const BatchShape x(node.shape(0));
  x.order();
  node.set_output(0, dtype, x.batch);
  node.set_output(1, dtype, x.batch);
}

Matrices log_determinant(const Call& /*call*/, Matrices& inputs) {
  Matrix& x = inputs[0];
  const LuFactors factors(x);
  double sign = factors.is_singular ? 0 : 1;
  double logarithm = 0;
  for (int row = 0; row < x.rows; ++row) {
    sign *= (x(row, row) < 0) != (factors.pivots[row] != row + 1) ? -1 : 1;
    logarithm += std::log(std::abs(x(row, row)));
  }
  return {Matrix(1, 1, std::isnan(logarithm) ? no_number : sign), Matrix(1, 1, logarithm)};
}

void infer_qr(const Inference& node) {
  const DType dtype = infer_matrix_dtype(node);
  const BatchShape x(node.shape(0));
  const std::int64_t inner = node.property<bool>("full_matrices") ? x.rows : x.shorter_side();
  node.set_output(0, dtype, x.with({x.rows, inner}));
  node.set_output(1, dtype, x.with({inner, x.columns}));
}

Matrices factor_qr(const Call& call, Matrices& inputs) {
  Matrix& x = inputs[0];
  const int shorter = std::min(x.rows, x.columns);
  const int inner = call.property<bool>("full_matrices") ? x.rows : shorter;
  Matrix scales(shorter, 1);
  lapack_with_workspace("dgeqrf_", x.rows, x.columns, x.data(), x.stride(), scales.data());
  Matrix q = x.resized(x.rows, inner);
  lapack_with_workspace("dorgqr_", q.rows, inner, shorter, q.data(), q.stride(), scales.data());
  return {q, x.resized(inner, x.columns).transposed().lower_triangle().transposed()};
}

void infer_svd(const Inference& node) {
  const DType dtype = infer_matrix_dtype(node);
  const BatchShape x(node.shape(0));
  const auto vectors = [&](std::int64_t size) {
    const std::int64_t count = node.property<bool>("full_matrices") ? size : x.shorter_side();
    return node.property<bool>("compute_uv") ? x.with({size, count}) : Shape{0};
  };
  node.set_output(0, dtype, x.with({x.shorter_side()}));
  node.set_output(1, dtype, vectors(x.rows));
  node.set_output(2, dtype, vectors(x.columns));
}

/// LAPACK's iterations need finite numbers, so any other makes every result NaN.
Matrices all_undefined(Matrices results) {
  for (Matrix& result : results) {
    std::ranges::fill(result.elements, no_number);
  }
  return results;
}

Matrices factor_svd(const Call& call, Matrices& inputs) {
  Matrix& x = inputs[0];
  const int shorter = std::min(x.rows, x.columns);
  const auto full = call.property<bool>("full_matrices");
  const auto wants_vectors = call.property<bool>("compute_uv");
  const auto vectors = [&](int size) {
    return wants_vectors ? Matrix::identity(size, full ? size : shorter) : Matrix(0, 0);
  };
  Matrix values(shorter, 1);
  Matrix u = vectors(x.rows);
  Matrix v_rows = vectors(x.columns).transposed();
  if (!x.is_finite()) {
    return all_undefined({values, u, v_rows});
  }
  const char extent = full ? 'A' : 'S';
  const char job = wants_vectors ? extent : 'N';
  require(shorter == 0 || lapack_with_workspace("dgesvd_", job, job, x.rows, x.columns, x.data(),
                                                x.stride(), values.data(), u.data(), u.stride(),
                                                v_rows.data(), v_rows.stride()) == 0,
          "the singular values did not converge");
  return {values, u, v_rows.transposed()};
}

void infer_symmetric_eigen(const Inference& node) {
  const DType dtype = infer_matrix_dtype(node);
  const BatchShape x(node.shape(0));
  node.set_output(0, dtype, x.with({x.order()}));
  node.set_output(1, dtype,
                  node.property<bool>("compute_v") ? x.with({x.order(), x.order()}) : Shape{0});
}

Matrices symmetric_eigen(const Call& call, Matrices& inputs) {
  Matrix x = inputs[0].lower_triangle();
  const auto wants_vectors = call.property<bool>("compute_v");
  const int kept = wants_vectors ? x.rows : 0;
  Matrix values(x.rows, 1);
  if (!x.is_finite()) {
    return all_undefined({values, Matrix(kept, kept)});
  }
  require(lapack_with_workspace("dsyev_", wants_vectors ? 'V' : 'N', 'L', x.rows, x.data(),
                                x.stride(), values.data()) == 0,
          "the eigenvalues did not converge");
  return {values, x.resized(kept, kept)};
}

}  // namespace

OPDOCK_REGISTER(factorizations, registry) {
  registry
      .op("cholesky", "The lower triangular l with l l^T = x; NaN unless x is positive definite")
      .infer(infer_cholesky)
      .kernel(for_each_matrix(factor_cholesky))
      .gradient(cholesky_gradient)
      .annotate("surrogate_gradient", true);
  registry.op("lu", "l and u in one matrix, and the order of the rows of x that l u equals")
      .outputs(2)
      .property("index_dtype", PropertyKind::dtype, DType::int32)
      .infer(infer_lu)
      .kernel(for_each_matrix(factor_lu))
      .gradient(lu_gradient);
  registry.op("log_determinant", "The sign of each determinant, and the logarithm of its size")
      .outputs(2)
      .infer(infer_log_determinant)
      .kernel(for_each_matrix(log_determinant))
      .gradient(log_determinant_gradient);
  registry.op("qr", "An orthonormal q and an upper triangular r with q r = x")
      .outputs(2)
      .property("full_matrices", false)
      .infer(infer_qr)
      .kernel(for_each_matrix(factor_qr))
      .gradient(qr_gradient);
  registry.op("svd", "Falling singular values s, and u and v with u diag(s) v^T = x")
      .outputs(3)
      .property("compute_uv", true)
      .property("full_matrices", false)
      .infer(infer_svd)
      .kernel(for_each_matrix(factor_svd))
      .gradient(svd_gradient);
  registry.op("symmetric_eigen", "Rising eigenvalues and their vectors, from the lower triangle")
      .outputs(2)
      .property("compute_v", true)
      .infer(infer_symmetric_eigen)
      .kernel(for_each_matrix(symmetric_eigen))
      .gradient(symmetric_eigen_gradient);
}

}  // namespace opdock::ops
