// Products, solvers, factorisations and Fourier transforms.
#include "case_builders.hpp"

namespace opdock::test {
namespace {

/// Matrices that are far from singular, with their large entries `shift` right of the diagonal.
Operand steady_matrices(const Shape& shape, std::int64_t shift = 0) {
  std::vector<double> values(element_count(shape));
  const std::int64_t columns = shape.back();
  for (std::int64_t cell = 0; cell < std::ssize(values); ++cell) {
    const std::int64_t row = cell / columns % shape[shape.size() - 2];
    const bool is_large = (row + shift) % columns == cell % columns;
    values[cell] = (static_cast<double>(cell * cell % 17) / 17) - 0.5 +
                   (is_large ? static_cast<double>(2 + row) : 0);
  }
  return varying_at(shape, values);
}

const GradientTable product_table("products", [] {
  GradientCases rows{
      {"matmul", {varying({3}), varying({3})}, {{"transpose_a", true}}},
      {"matmul", {varying({3}), varying({2, 3, 2})}},
      {"matmul", {varying({2, 2, 3}), varying({3})}},
      {"matmul", {varying({2, 3, 2}), varying({3})}, {{"transpose_a", true}}},
      {"matmul", {varying({2, 0, 3}), varying({3, 2})}},
      {"gemm",
       {varying({3, 2}), varying({3, 4}), varying({4})},
       {{"transpose_a", true}, {"alpha", 0.5}, {"beta", 2.0}}},
      {"einsum", {varying({2, 3, 2}), varying({2, 2, 4})}, {{"equation", "bij,bjk->kbi"}}},
      {"einsum",
       {varying({2, 3, 3}), varying({3}), varying({2})},
       {{"equation", "...ii,i,j->...j"}}},
      {"mmul", {varying({2, 3}), varying({3, 4})}, {{"transposeResult", true}}},
      {"tensorMmul",
       {varying({2, 3, 2}), varying({2, 4, 2})},
       {{"axesX", Shape{0, 2}}, {"axesY", Shape{2, 0}}}},
      {"microsoft.FusedMatMul",
       {varying({3, 2}), varying({3, 4})},
       {{"transA", true}, {"alpha", 0.5}}},
  };
  const auto stacked = [](Shape batch, std::int64_t height, std::int64_t width, bool transposed) {
    batch.append(transposed ? Shape{width, height} : Shape{height, width});
    return varying(batch);
  };
  const std::vector<std::pair<Shape, Shape>> batches{
      {{}, {}}, {{2, 2}, {}}, {{}, {2}}, {{2, 1}, {3}}};
  for (const auto& [left, right] : batches) {
    for (const bool transpose_a : {false, true}) {
      for (const bool transpose_b : {false, true}) {
        rows.push_back({"matmul",
                        {stacked(left, 2, 3, transpose_a), stacked(right, 3, 4, transpose_b)},
                        {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}}});
      }
    }
  }
  return rows;
});

const GradientTable solver_table("solvers", [] {
  const Operand sides = varying({2, 3, 2});
  GradientCases rows{
      {"tridiagonal_solve", {varying_at({3, 3}, {0.3, -0.5, 9, 2, 3, -4, 9, 0.7, 0.2}), sides}},
      {"determinant", {varying({2, 1, 1})}},
      {"determinant", {varying({2, 3, 3})}},
      {"determinant", {varying_at({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9})}},
      {"determinant", {varying({5, 5})}},
      {"log_determinant", {steady_matrices({2, 3, 3}, 1)}, {}, 2},
  };
  for (const bool adjoint : {false, true}) {
    const Properties properties{{"adjoint", adjoint}};
    rows.push_back({"matrix_inverse", {steady_matrices({2, 3, 3}, 1)}, properties});
    rows.push_back({"solve", {steady_matrices({3, 3}, 1), sides}, properties});
    for (const bool lower : {false, true}) {
      rows.push_back({"triangular_solve",
                      {steady_matrices({2, 3, 3}), varying({3, 2})},
                      {{"adjoint", adjoint}, {"lower", lower}}});
    }
  }
  for (const double penalty : {0.0, 0.5}) {
    for (const std::int64_t unknowns : {2, 3, 4}) {
      rows.push_back({"least_squares", {steady_matrices({3, unknowns}), sides}, {{"l2", penalty}}});
    }
  }
  return rows;
});

Values factor_symmetric_part(Graph graph, const Values& inputs) {
  const Value mirrored = inputs[0].apply("permute", {{"order", Shape{0, 2, 1}}});
  return {graph.add("cholesky", {inputs[0] + mirrored})};
}

/// The sign of a singular vector or an eigenvector is arbitrary.
Values squared_factors(const Values& /*inputs*/, const Values& outputs) {
  Values squares = outputs;
  for (Value& factor : squares) {
    factor = factor * factor;
  }
  return squares;
}

const GradientTable factorization_table("factorizations", [] {
  const Properties full{{"full_matrices", true}};
  GradientCases rows{
      {.op = "cholesky", .inputs = {steady_matrices({2, 3, 3})}, .build = factor_symmetric_part},
      giving({"cholesky", {varying_at({2, 2}, {1, 0, 0, 1})}}, {{0.5, 0.5, 0.5, 0.5}}),
      {"lu", {steady_matrices({2, 3, 3}, 1)}, {}, 2},
      finished_with({"symmetric_eigen", {steady_matrices({2, 3, 3})}, {}, 2}, squared_factors),
      {"symmetric_eigen", {steady_matrices({3, 3})}, {{"compute_v", false}}, 2},
      giving({"symmetric_eigen", {varying_at({2, 2}, {1, 0, 0, 1})}}, {{1, 0, 0, 1}}),
      {"svd", {steady_matrices({3, 2})}, {{"compute_uv", false}}, 3},
      {"svd", {steady_matrices({2, 3})}, full},
      {"qr", {steady_matrices({2, 3})}, full, 2},
      finished_with(
          {"qr", {steady_matrices({3, 2})}, full, 2},
          [](const Values& /*inputs*/, const Values& outputs) { return Values{outputs[1]}; }),
      refused({"qr", {steady_matrices({3, 2})}, full, 2}, "arbitrary"),
      refused({"svd", {steady_matrices({2, 3})}, full, 3}, "arbitrary"),
  };
  for (const Shape& shape : {Shape{2, 3, 3}, Shape{4, 2}, Shape{2, 4}}) {
    rows.push_back({"qr", {steady_matrices(shape)}, {}, 2});
    rows.push_back(finished_with({"svd", {steady_matrices(shape)}, {}, 3}, squared_factors));
  }
  return rows;
});

const GradientTable fourier_table("fourier_transforms", [] {
  GradientCases rows{{"stft", {varying({1, 8, 1}), varying({4})}, {{"frame_step", 2}}}};
  for (const bool inverse : {false, true}) {
    for (const bool onesided : {false, true}) {
      const Properties properties{{"axis", 0}, {"inverse", inverse}, {"onesided", onesided}};
      const Operand signals = varying({4, 2, onesided && !inverse ? 1 : 2});
      rows.push_back({"dft", {varying({4, 1})}, properties});
      for (const std::int64_t length : {3, 8}) {
        rows.push_back({"dft", {signals, fixed_integer(length)}, properties});
      }
    }
  }
  return rows;
});

}  // namespace
}  // namespace opdock::test
