// Systems of linear equations a x = b, solved by LAPACK in float64. Batches broadcast.
#include <algorithm>
#include <cmath>
#include <limits>
#include <opdock/registration.hpp>

#include "gradients.hpp"
#include "lapack.hpp"
#include "matrix_batch.hpp"

namespace opdock::ops {
namespace {

/// The solutions of `equations` equations in as many unknowns as `a` has columns.
void infer_solutions(const Inference& node, const BatchShape& a, std::int64_t equations) {
  BatchShape b(node.shape(1));
  require(may_equal(equations, b.rows), "right-hand sides of shape ", node.shape(1),
          " do not fit matrices of shape ", node.shape(0));
  b.batch = broadcast_shapes(a.batch, b.batch);
  node.set_output(0, node.dtype(0), b.with({a.columns, b.columns}));
}

void infer_square_system(const Inference& node) {
  const DType dtype = infer_matrix_dtype(node);
  const BatchShape a(node.shape(0));
  if (node.has_input(1)) {
    infer_solutions(node, a, a.order());
  } else {
    node.set_output(0, dtype, a.with({a.order(), a.order()}));
  }
}

char transposition(const Call& call) { return call.property<bool>("adjoint") ? 'T' : 'N'; }

/// Calls solve(columns, count) for blocks of right-hand sides. OpenBLAS polls for cancellation as
/// each call begins.
template <class Solve>
void solve_in_blocks(Matrix& b, const Solve& solve) {
  constexpr int block = 512;
  for (int first = 0; b.rows > 0 && first < b.columns; first += block) {
    solve(&b(0, first), std::min(block, b.columns - first));
  }
}

Matrices solve_general(const Call& call, Matrices& inputs) {
  Matrix& a = inputs[0];
  Matrix b = inputs.size() > 1 ? inputs[1] : Matrix::identity(a.rows, a.rows);
  const LuFactors factors(a);
  require(!factors.is_singular, "the matrix is not invertible");
  solve_in_blocks(b, [&](double* columns, int count) {
    lapack("dgetrs_", transposition(call), a.rows, count, a.data(), a.stride(),
           factors.pivots.data(), columns, b.stride());
  });
  return {b};
}

/// BLAS, unlike LAPACK, lets a zero on the diagonal give infinities, as TensorFlow does.
Matrices solve_triangular(const Call& call, Matrices& inputs) {
  using Solver = void (*)(const char* side, const char* triangle, const char* transposed,
                          const char* diagonal, const int* rows, const int* columns,
                          const double* alpha, const double* a, const int* a_stride, double* b,
                          const int* b_stride, std::size_t, std::size_t, std::size_t, std::size_t);
  Matrix& b = inputs[1];
  const char adjoint = transposition(call);
  const double alpha = 1;
  const auto solve = OpenBlas::get().symbol<Solver>("dtrsm_");
  solve_in_blocks(b, [&](double* columns, int count) {
    solve("L", call.property<bool>("lower") ? "L" : "U", &adjoint, "N", &b.rows, &count, &alpha,
          inputs[0].data(), &b.rows, columns, &b.rows, 1, 1, 1, 1);
  });
  return {b};
}

void infer_tridiagonal(const Inference& node) {
  infer_matrix_dtype(node);
  const BatchShape diagonals(node.shape(0));
  require(may_equal(diagonals.rows, 3), "expected 3 diagonals, but got shape ", node.shape(0));
  infer_solutions(node, diagonals, diagonals.columns);
}

Matrices solve_tridiagonal(const Call& /*call*/, Matrices& inputs) {
  Matrix diagonals = inputs[0].transposed();
  Matrix& b = inputs[1];
  require(lapack("dgtsv_", b.rows, b.columns, &diagonals(0, 2) + 1, &diagonals(0, 1),
                 diagonals.data(), b.data(), b.stride()) == 0,
          "the matrix is not invertible");
  return {b};
}

void infer_least_squares(const Inference& node) {
  infer_matrix_dtype(node);
  const BatchShape a(node.shape(0));
  infer_solutions(node, a, a.rows);
}

/// The penalty becomes one more equation for each unknown.
Matrices solve_least_squares(const Call& call, Matrices& inputs) {
  const int equations = inputs[0].rows;
  const int unknowns = inputs[0].columns;
  const double penalty = call.property<bool>("regularize") ? call.property<double>("l2") : 0;
  if (!inputs[0].is_finite() || !inputs[1].is_finite() || !std::isfinite(penalty)) {
    return {Matrix(unknowns, inputs[1].columns, std::numeric_limits<double>::quiet_NaN())};
  }

  Matrix a = inputs[0].resized(equations + (penalty > 0 ? unknowns : 0), unknowns);
  for (int row = equations; row < a.rows; ++row) {
    a(row, row - equations) = std::sqrt(penalty);
  }
  Matrix b = inputs[1].resized(std::max(a.rows, unknowns), inputs[1].columns);
  Matrix singular_values(unknowns, 1);
  const double precision = call.input(0).dtype() == DType::float64
                               ? std::numeric_limits<double>::epsilon()
                               : std::numeric_limits<float>::epsilon();
  int rank = 0;
  require(lapack_with_workspace("dgelss_", a.rows, unknowns, b.columns, a.data(), a.stride(),
                                b.data(), b.stride(), singular_values.data(),
                                precision * std::min(equations, unknowns), &rank) == 0,
          "the singular values did not converge");
  return {b.resized(unknowns, b.columns)};
}

}  // namespace

OPDOCK_REGISTER(solvers, registry) {
  registry.op("matrix_inverse", "The inverse of each matrix, or with adjoint of its transpose")
      .property("adjoint", false)
      .infer(infer_square_system)
      .kernel(for_each_matrix(solve_general))
      .gradient(matrix_inverse_gradient);
  registry.op("solve", "The x with a x = b, or with adjoint a^T x = b")
      .inputs({"a", "b"})
      .property("adjoint", false)
      .infer(infer_square_system)
      .kernel(for_each_matrix(solve_general))
      .gradient(solve_gradient);
  registry.op("triangular_solve", "solve, reading only one triangle of a")
      .inputs({"a", "b"})
      .property("lower", true)
      .property("adjoint", false)
      .infer(infer_square_system)
      .kernel(for_each_matrix(solve_triangular))
      .gradient(triangular_solve_gradient);
  registry.op("tridiagonal_solve", "solve, given the upper, main and lower diagonal as rows")
      .inputs({"diagonals", "b"})
      .infer(infer_tridiagonal)
      .kernel(for_each_matrix(solve_tridiagonal))
      .gradient(tridiagonal_solve_gradient);
  registry
      .op("least_squares",
          "The smallest x that minimises |a x - b|^2, plus l2 |x|^2 if it is to regularize")
      .inputs({"a", "b"})
      .property("l2", 0.0)
      .at_least(0)
      .property("regularize", true)
      .infer(infer_least_squares)
      .kernel(for_each_matrix(solve_least_squares))
      .gradient(least_squares_gradient);
}

}  // namespace opdock::ops
