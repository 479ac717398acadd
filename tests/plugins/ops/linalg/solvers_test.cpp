// Factorisations and solvers.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Determinant, PivotsAndHandlesDegenerateMatrices) {
  EXPECT_TRUE(onnx("Det", 22).gives({floats({2, 2, 2}, {0, 2, 3, 1, 0, 1, 0, 1})}, vec({-6, 0})));
  EXPECT_TRUE(onnx("Det", 22).gives({counting({0, 0})}, Tensor::of(1.0F)));
  EXPECT_TRUE(onnx("Det", 22).refuses({counting({2, 3})}, "square"));
}

Tensor square_matrix(const std::vector<float>& elements) { return floats({2, 2}, elements); }

TEST(TensorFlowLinalg, CholeskyReadsTheLowerTriangleAndMarksFailureWithNan) {
  EXPECT_TRUE(
      tensorflow("Cholesky").gives({square_matrix({4, 99, 2, 10})}, square_matrix({2, 0, 1, 3})));
  EXPECT_TRUE(tensorflow("Cholesky")
                  .gives({square_matrix({1, 2, 2, 1})},
                         square_matrix({not_a_number, 0, not_a_number, not_a_number})));
}

TEST(TensorFlowLinalg, LuPivots) {
  const Tensor x = square_matrix({1, 2, 2, 2});
  EXPECT_TRUE(tensorflow("Lu").gives_all({x}, {square_matrix({2, 2, 0.5, 1}), int32s({1, 0})}));
  EXPECT_TRUE(tensorflow("LogMatrixDeterminant")
                  .gives_all({x}, {Tensor::of(-1.0F), Tensor::of(0.693147F)}));
}

TEST(TensorFlowLinalg, SingularMatricesHaveNoInverse) {
  const Tensor singular = square_matrix({1, 2, 2, 4});
  EXPECT_TRUE(tensorflow("MatrixInverse").refuses({singular}, "not invertible"));
  EXPECT_TRUE(tensorflow("LogMatrixDeterminant")
                  .gives_all({singular}, {Tensor::of(0.0F), Tensor::of(-infinite)}));
}

TEST(TensorFlowLinalg, SolversCheckShapes) {
  EXPECT_TRUE(tensorflow("MatrixInverse").refuses({counting({2, 3})}, "square"));
  EXPECT_TRUE(
      tensorflow("MatrixSolve").refuses({counting({2, 2}), counting({3, 1})}, "do not fit"));
  EXPECT_TRUE(tensorflow("MatrixInverse").gives({counting({2, 0, 0})}, counting({2, 0, 0})));
}

TEST(TensorFlowLinalg, TriangularSolveBroadcastsAndTransposes) {
  EXPECT_TRUE(tensorflow("MatrixTriangularSolve", {{"adjoint", true}})
                  .gives({square_matrix({1, 99, 1, 2}), floats({2, 2, 1}, {3, 4, 1, 2})},
                         floats({2, 2, 1}, {1, 2, 0, 1})));
}

TEST(TensorFlowLinalg, TridiagonalSolveIgnoresTheCorners) {
  EXPECT_TRUE(tensorflow("TridiagonalSolve")
                  .gives({floats({3, 2}, {1, 99, 2, 4, 99, 3}), floats({2, 1}, {4, 11})},
                         floats({2, 1}, {1, 2})));
}

TEST(TensorFlowLinalg, OnlyFastLeastSquaresAreRegularised) {
  const std::vector inputs{filled({1, 2}, 1), filled({1, 1}, 4), Tensor::of(2.0)};
  EXPECT_TRUE(tensorflow("MatrixSolveLs").gives(inputs, filled({2, 1}, 1)));
  EXPECT_TRUE(tensorflow("MatrixSolveLs", {{"fast", false}}).gives(inputs, filled({2, 1}, 2)));
}

TEST(TensorFlowLinalg, QrHasHouseholderSigns) {
  const Tensor x = floats({2, 1}, {3, 4});
  EXPECT_TRUE(tensorflow("Qr").gives_all({x}, {floats({2, 1}, {-0.6, -0.8}), filled({1, 1}, -5)}));
  EXPECT_TRUE(
      tensorflow("Qr", {{"full_matrices", true}})
          .gives_all({x}, {square_matrix({-0.6, -0.8, -0.8, 0.6}), floats({2, 1}, {-5, 0})}));
}

TEST(TensorFlowLinalg, SpectraAreOrderedAndNanSpreads) {
  const SingleOp svd = tensorflow("Svd", {{"compute_uv", false}});
  EXPECT_TRUE(svd.gives_all({square_matrix({0, 1, -3, 0})}, {vec({3, 1}), vec({}), vec({})}));
  EXPECT_TRUE(
      svd.gives_all({filled({1, 1}, not_a_number)}, {vec({not_a_number}), vec({}), vec({})}));
  EXPECT_TRUE(tensorflow("SelfAdjointEigV2", {{"compute_v", false}})
                  .gives_all({square_matrix({2, 99, 1, 2})}, {vec({1, 3}), vec({})}));
}

}  // namespace
}  // namespace opdock::test
