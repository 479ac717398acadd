// The gradient rules that solvers_gradient.cpp and factorizations_gradient.cpp define.
#pragma once

#include <opdock/rewrite.hpp>

namespace opdock::ops {

Value matrix_inverse_gradient(const Backward& node);
Values solve_gradient(const Backward& node);
Values triangular_solve_gradient(const Backward& node);
Values tridiagonal_solve_gradient(const Backward& node);
Values least_squares_gradient(const Backward& node);

Value cholesky_gradient(const Backward& node);
Value lu_gradient(const Backward& node);
Value log_determinant_gradient(const Backward& node);
Value qr_gradient(const Backward& node);
Value svd_gradient(const Backward& node);
Value symmetric_eigen_gradient(const Backward& node);

}  // namespace opdock::ops
