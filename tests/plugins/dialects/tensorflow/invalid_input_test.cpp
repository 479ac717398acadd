// What TensorFlow refuses, though the ops that its own are built from would accept it.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

constexpr std::int64_t int32_code = 3;

Tensor scalar32(std::int32_t value) { return Tensor::of(value); }

Tensor matrix32(const Shape& shape, const std::vector<std::int32_t>& values) {
  return Tensor::of(shape, values);
}

testing::AssertionResult refuses_shapes(const char* name, const std::vector<Shape>& shapes,
                                        const Properties& attributes = {}) {
  std::vector<Tensor> inputs(shapes.size());
  std::ranges::transform(shapes, inputs.begin(), counting);
  return tensorflow(name, attributes).refuses(inputs, "must have shapes");
}

TEST(TensorFlowInvalidInput, OperandsDoNotBroadcast) {
  EXPECT_TRUE(refuses_shapes("AddN", {{2, 3}, {2, 3}, {1, 3}}));
  EXPECT_TRUE(refuses_shapes("BiasAdd", {{2, 3}, {1}}));
  EXPECT_TRUE(refuses_shapes("BiasAdd", {{2, 1}, {3}}));
  EXPECT_TRUE(refuses_shapes("BiasAdd", {{2, 1, 3}, {3}}, {{"data_format", "NCHW"}}));
  EXPECT_TRUE(refuses_shapes("ClipByValue", {{2, 3}, {3}, {}}));
  EXPECT_TRUE(refuses_shapes("Cross", {{2, 3}, {1, 3}}));
  EXPECT_TRUE(refuses_shapes("Betainc", {{2}, {}, {1}}));
  const Tensor three = counting({3});
  EXPECT_TRUE(tensorflow("FusedBatchNormV3", {{"is_training", false}})
                  .refuses({counting({1, 2, 2, 3}), vec({1}), three, three, three}, "[1]"));
}

TEST(TensorFlowInvalidInput, ProductsTakeMatrices) {
  EXPECT_TRUE(refuses_shapes("MatMul", {{2, 2, 3}, {3, 4}}));
  EXPECT_TRUE(refuses_shapes("MatMul", {{3}, {3, 4}}));
  EXPECT_TRUE(refuses_shapes("BatchMatMul", {{2, 2, 3}, {1, 3, 4}}));
  EXPECT_TRUE(refuses_shapes("BatchMatMulV2", {{2, 2, 3}, {3}}));
  EXPECT_TRUE(refuses_shapes("Einsum", {{2, 3}, {1, 3}}, {{"equation", "ij,ij->i"}}));
  EXPECT_TRUE(tensorflow("Einsum", {{"equation", "...j,...j->..."}})
                  .gives({counting({2, 3}), counting({1, 3})}, vec({5, 14})));
}

TEST(TensorFlowInvalidInput, SelectTakesAScalarRowsOrEveryElement) {
  const auto select = tensorflow("Select");
  const Tensor x = counting({2, 2});
  EXPECT_TRUE(select.gives({Tensor::of(true), x, filled({2, 2}, 9)}, x));
  EXPECT_TRUE(select.refuses({bools({true}), x, x}, "must have shapes"));
  EXPECT_TRUE(select.refuses({bools({true, false}), x, counting({2, 1})}, "must have shapes"));
  EXPECT_TRUE(select.refuses({Tensor::of(true), x, Tensor::of(1.0F)}, "must have shapes"));
}

TEST(TensorFlowInvalidInput, AnAxisIsOneNumber) {
  const Tensor x = counting({2, 2});
  EXPECT_TRUE(tensorflow("Cumsum").refuses({x, int32s({0, 1})}, "must have shapes"));
  EXPECT_TRUE(tensorflow("ArgMax").refuses({x, int32s({0, 1})}, "must have shapes"));
  EXPECT_TRUE(tensorflow("ConcatV2").refuses({x, x, x, int32s({0, 1})}, "must have shapes"));
}

TEST(TensorFlowInvalidInput, AMirroredBorderFitsInItsAxis) {
  const auto reflect = tensorflow("MirrorPad", {{"mode", "REFLECT"}});
  const Tensor x = vec({1, 2, 3});
  EXPECT_TRUE(reflect.gives({x, matrix32({1, 2}, {2, 0})}, vec({3, 2, 1, 2, 3})));
  EXPECT_TRUE(reflect.refuses({x, matrix32({1, 2}, {3, 0})}, "narrower than its axis"));
  EXPECT_TRUE(reflect.refuses({x, matrix32({1, 2}, {0, 3})}, "narrower than its axis"));
  EXPECT_TRUE(tensorflow("MirrorPad", {{"mode", "SYMMETRIC"}})
                  .refuses({x, matrix32({1, 2}, {0, 4})}, "MirrorPad"));
}

TEST(TensorFlowInvalidInput, ARangeLeadsToItsLimit) {
  const auto range = tensorflow("Range");
  EXPECT_TRUE(range.refuses({scalar32(5), scalar32(1), scalar32(1)}, "cannot lead from 5 to 1"));
  EXPECT_TRUE(
      range.refuses({Tensor::of(0.0F), Tensor::of(1.0F), Tensor::of(-1.0F)}, "cannot lead"));
  EXPECT_TRUE(range.gives({scalar32(5), scalar32(5), scalar32(1)}, int32s({})));
}

TEST(TensorFlowInvalidInput, IntegersHaveNoNegativePowers) {
  EXPECT_TRUE(tensorflow("Pow").refuses({int32s({1, 2}), int32s({-1, 2})}, "negative power"));
  EXPECT_TRUE(tensorflow("Pow").gives({int32s({3, 2}), int32s({0, 5})}, int32s({1, 32})));
  EXPECT_TRUE(tensorflow("Pow").gives({vec({2}), vec({-1})}, vec({0.5})));
}

TEST(TensorFlowInvalidInput, EveryWindowOfAPoolingHoldsACell) {
  const auto padded_by = [](std::int64_t pad) {
    return tensorflow("MaxPool", {{"ksize", Shape{1, 1, 2, 1}},
                                  {"strides", Shape{1, 1, 1, 1}},
                                  {"padding", "EXPLICIT"},
                                  {"explicit_paddings", Shape{0, 0, 0, 0, pad, 0, 0, 0}}});
  };
  const Tensor x = counting({1, 1, 2, 1});
  EXPECT_TRUE(padded_by(1).gives({x}, x));
  EXPECT_TRUE(padded_by(2).refuses({x}, "smaller than the window"));
}

TEST(TensorFlowInvalidInput, ListsThatMustBeSortedAre) {
  EXPECT_TRUE(tensorflow("Bucketize", {{"boundaries", std::vector<double>{2, 1}}})
                  .refuses({vec({0})}, "must be sorted"));
  const std::vector<Tensor> sparse{int32s({2, 0}), int32s({3}), vec({5, 6}), Tensor::of(0.0F)};
  EXPECT_TRUE(tensorflow("SparseToDense").refuses(sparse, "row-major order"));
  EXPECT_TRUE(
      tensorflow("SparseToDense", {{"validate_indices", false}}).gives(sparse, vec({6, 0, 5})));
}

TEST(TensorFlowInvalidInput, IndicesMatchTheirData) {
  EXPECT_TRUE(tensorflow("DynamicPartition", {{"num_partitions", 1}})
                  .refuses({counting({3, 2}), int32s({0})}, "must have shapes"));
  EXPECT_TRUE(tensorflow("DynamicStitch")
                  .refuses({matrix32({1, 2}, {0, 1}), counting({2, 1})}, "must have shapes"));
  EXPECT_TRUE(tensorflow("MatrixBandPart")
                  .refuses({counting({2, 2}), scalar32(3), scalar32(0)}, "more diagonals"));
}

TEST(TensorFlowInvalidInput, EvenAnEmptySliceBeginsWithinItsAxis) {
  EXPECT_TRUE(tensorflow("Slice").gives({vec({1, 2}), int32s({2}), int32s({0})}, vec({})));
  EXPECT_TRUE(tensorflow("Slice").refuses({vec({1, 2}), int32s({3}), int32s({0})}, "beyond"));
  EXPECT_TRUE(tensorflow("Slice").refuses({vec({1, 2}), int32s({3}), int32s({-1})}, "beyond"));
  EXPECT_TRUE(
      tensorflow("Slice").refuses({counting({2, 1}), int32s({0, 0}), int32s({0, 2})}, "beyond"));
}

TEST(TensorFlowInvalidInput, ABoxIsFinite) {
  EXPECT_TRUE(tensorflow("CropAndResize")
                  .refuses({counting({1, 2, 2, 1}), floats({1, 4}, {0, 0, not_a_number, 1}),
                            int32s({0}), int32s({2, 2})},
                           "must be finite"));
}

TEST(TensorFlowInvalidInput, AnIntegerIsWholeAndFitsItsDtype) {
  const auto parse = tensorflow("StringToNumber", {{"out_type", int32_code}});
  EXPECT_TRUE(parse.gives({texts({" -7 ", "+3"})}, int32s({-7, 3})));
  for (const char* text : {"1.5", "3000000000", "inf", "", "+-1"}) {
    EXPECT_TRUE(parse.refuses({texts({text})}, "is not a number of dtype int32")) << text;
  }
  EXPECT_TRUE(tensorflow("StringToNumber")
                  .gives({texts({"-1e400", "1e-60", "0x1F"})}, vec({-infinite, 0, 31})));
}

}  // namespace
}  // namespace opdock::test
