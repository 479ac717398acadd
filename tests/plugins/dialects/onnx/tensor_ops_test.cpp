#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Reduce, ReadsAxesAsEachOpsetGivesThem) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(onnx("ReduceMean", 11, {{"axes", Shape{-1}}}).gives({x}, floats({2, 1}, {1, 4})));
  EXPECT_TRUE(onnx("ReduceSum", 13, {{"keepdims", 0}}).gives({x, list({0})}, vec({3, 5, 7})));
  EXPECT_TRUE(onnx("ReduceSum", 13).gives({x, list({})}, floats({1, 1}, {15})));
  EXPECT_TRUE(onnx("ReduceSum", 13, {{"noop_with_empty_axes", 1}}).gives({x, list({})}, x));
  EXPECT_TRUE(
      onnx("ReduceL1", 18, {{"noop_with_empty_axes", 1}}).gives({vec({-1, 2})}, vec({1, 2})));
  EXPECT_TRUE(onnx("ReduceSum", 13).refuses({x, list({2})}, "out of range"));
}

TEST(Reduce, SaturatesANormThatItsIntegerDTypeCannotHold) {
  EXPECT_TRUE(onnx("ReduceL2", 18)
                  .gives({vec({200, 200}).cast(DType::uint8)}, vec({255}).cast(DType::uint8)));
}

TEST(Squeeze, TakesAnEmptyListOfOnnxAxesAsAll) {
  EXPECT_TRUE(onnx("Squeeze", 13).gives({counting({1, 2, 1}), list({})}, counting({2})));
}

TEST(OldOpsets, BroadcastFromAnAxis) {
  const Properties along_rows{{"broadcast", 1}, {"axis", 0}};
  const std::vector<Tensor> inputs{counting({2, 2}), vec({1, 10})};
  EXPECT_TRUE(onnx("Add", 6, along_rows).gives(inputs, floats({2, 2}, {1, 2, 12, 13})));
  EXPECT_TRUE(onnx("Add", 6, {{"broadcast", 1}}).gives(inputs, floats({2, 2}, {1, 11, 3, 13})));
  EXPECT_TRUE(onnx("Less", 1, along_rows)
                  .gives(inputs, Tensor::of<bool>({2, 2}, {true, false, true, true})));
}

TEST(OldOpsets, PadAndTile) {
  EXPECT_TRUE(onnx("Pad", 1, {{"paddings", Shape{1, 0}}}).gives({vec({5})}, vec({0, 5})));
  EXPECT_TRUE(onnx("Tile", 1).gives({counting({2, 1}), Tensor::of(2.0F), Tensor::of(1.0F)},
                                    floats({2, 2}, {0, 0, 1, 1})));
}

TEST(MelWeights, RefusesEdgesBeyondTheSpectrum) {
  EXPECT_TRUE(onnx("MelWeightMatrix", 17)
                  .refuses({int64_scalar(8), int64_scalar(16), int64_scalar(100), Tensor::of(0.0F),
                            Tensor::of(900.0F)},
                           "outside the spectrum"));
}

}  // namespace
}  // namespace opdock::test
