#include "support/single_op.hpp"

namespace opdock::test {
namespace {

Tensor product_by_definition(const Tensor& a, const Tensor& b) {
  const std::int64_t depth = a.dim(1);
  const std::int64_t width = b.dim(1);
  const Tensor product = Tensor::zeros(DType::float64, {a.dim(0), width});
  const float* left = a.data<float>();
  const float* right = b.data<float>();
  std::int64_t position = 0;
  for (double& sum : product.values<double>()) {
    for (std::int64_t step = 0; step < depth; ++step) {
      sum += left[(position / width * depth) + step] * right[(step * width) + (position % width)];
    }
    ++position;
  }
  return product.cast(DType::float32);
}

TEST(Matmul, IsRightAcrossBlocksWithEveryFlag) {
  const Tensor a = noise({70, 9}, 1);
  const Tensor b = noise({9, 131}, 2);
  const Tensor expected = product_by_definition(a, b);
  for (const bool flip_a : {false, true}) {
    for (const bool flip_b : {false, true}) {
      EXPECT_TRUE(op("matmul", {{"transpose_a", flip_a}, {"transpose_b", flip_b}})
                      .gives({flip_a ? op("transpose").result({a}) : a,
                              flip_b ? op("transpose").result({b}) : b},
                             expected));
    }
  }
}

TEST(Matmul, FollowsNumpyForVectorsAndBatches) {
  const SingleOp matmul = onnx("MatMul", 13);
  EXPECT_TRUE(matmul.gives({vec({1, 2}), vec({3, 4})}, Tensor::of(11.0F)));
  EXPECT_TRUE(matmul.gives({counting({2, 2}), vec({3, 4})}, vec({4, 18})));
  EXPECT_TRUE(matmul.gives({vec({3, 4}), counting({2, 2, 1})}, floats({2, 1}, {4, 18})));
  EXPECT_TRUE(matmul.gives({counting({2, 1, 1, 2}), counting({3, 2, 1})},
                           floats({2, 3, 1, 1}, {1, 3, 5, 3, 13, 23})));
  EXPECT_TRUE(matmul.gives({counting({2, 0}), counting({0, 3})}, filled({2, 3}, 0)));
  EXPECT_TRUE(matmul.refuses({counting({2, 3}), counting({2, 3})}, "inner sizes are 3 and 2"));
  EXPECT_TRUE(matmul.refuses({counting({}), counting({1})}, "rank 1 or more"));
}

TEST(Matmul, MultipliesIntegersExactly) {
  constexpr std::int64_t large = std::int64_t{1} << 60;
  EXPECT_TRUE(op("matmul").gives({list({large, -1}), list({-2, 3})}, int64_scalar(-2 * large - 3)));
}

TEST(Gemm, ScalesAndAdds) {
  const Tensor a = floats({2, 2}, {1, 2, 3, 4});
  const Tensor b = floats({2, 2}, {5, 6, 7, 8});
  EXPECT_TRUE(onnx("Gemm", 13, {{"transA", 1}}).gives({a, b}, floats({2, 2}, {26, 30, 38, 44})));
  EXPECT_TRUE(onnx("Gemm", 13, {{"transB", 1}, {"alpha", 2.0}, {"beta", 0.5}})
                  .gives({a, b, vec({2, 4})}, floats({2, 2}, {35, 48, 79, 108})));
  EXPECT_TRUE(onnx("Gemm", 13).refuses({counting({1, 2, 2}), b}, "expected a matrix"));
}

TEST(Gemm, RefusesAnAddendLargerThanTheProduct) {
  const std::vector<Tensor> inputs{counting({1, 2}), counting({2, 1}), counting({1, 3})};
  EXPECT_TRUE(onnx("Gemm", 13).refuses(inputs, "[1, 3]"));
}

SingleOp einsum(const char* equation) { return onnx("Einsum", 12, {{"equation", equation}}); }

TEST(Einsum, TakesDiagonals) {
  EXPECT_TRUE(einsum("ii").gives({counting({3, 3})}, Tensor::of(12.0F)));
  EXPECT_TRUE(einsum("iii->i").gives({counting({2, 2, 2})}, vec({0, 7})));
  EXPECT_TRUE(einsum("ijij->ji").gives({counting({2, 2, 2, 2})}, floats({2, 2}, {0, 10, 5, 15})));
}

TEST(Einsum, SortsAnImplicitOutput) {
  EXPECT_TRUE(einsum("aB...").gives({counting({2, 2, 1})}, floats({1, 2, 2}, {0, 2, 1, 3})));
}

TEST(Einsum, BroadcastsAndChains) {
  EXPECT_TRUE(einsum("i,i").gives({vec({2}), vec({1, 2, 3})}, Tensor::of(12.0F)));
  EXPECT_TRUE(einsum("...i,...i->...")
                  .gives({counting({2, 1, 2}), counting({2, 2})}, floats({2, 2}, {1, 3, 3, 13})));
  EXPECT_TRUE(
      einsum("i, j, ij ->").gives({vec({1, 2}), vec({3, 4}), counting({2, 2})}, Tensor::of(40.0F)));
  EXPECT_TRUE(einsum("ij,jk").gives({counting({2, 0}), counting({0, 1})}, filled({2, 1}, 0)));
}

TEST(Einsum, RefusesWhatDoesNotFit) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(einsum("i,j").refuses({x}, "does not have 1 operands"));
  EXPECT_TRUE(einsum("ijk...").refuses({x}, "does not fit an operand of rank 2"));
  EXPECT_TRUE(einsum("ij->ik").refuses({x}, "must occur once"));
  EXPECT_TRUE(einsum("i.j").refuses({x}, "only letters"));
  EXPECT_THROW(einsum("ij,ij->").result({x, counting({3, 2})}), Error);
}

}  // namespace
}  // namespace opdock::test
