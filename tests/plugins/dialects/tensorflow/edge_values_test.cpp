// TensorFlow's results at the edges of its ops' domains.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(TensorFlowEdgeValues, ARangeIsCountedInItsDtype) {
  const std::vector<Tensor> bounds{Tensor::of(0.0F), Tensor::of(1.0F), Tensor::of(0.01F)};
  EXPECT_EQ(tensorflow("Range").result(bounds).size(), 100);
  EXPECT_EQ(onnx("Range", 11).result(bounds).size(), 101);
}

TEST(TensorFlowEdgeValues, ALinSpaceBeginsAtItsStart) {
  EXPECT_TRUE(tensorflow("LinSpace")
                  .gives({Tensor::of(1.0F), Tensor::of(infinite), Tensor::of(3)},
                         vec({1, infinite, infinite})));
}

TEST(TensorFlowEdgeValues, AMaskCanHaveAllItsBitsSet) {
  EXPECT_TRUE(tensorflow("StridedSlice", {{"begin_mask", -1}})
                  .gives({vec({1, 2, 3}), int32s({1}), int32s({2}), int32s({1})}, vec({1, 2})));
}

TEST(TensorFlowEdgeValues, NewValuesOfASliceMayHaveLeadingOnes) {
  const auto update = tensorflow("TensorStridedSliceUpdate");
  const Tensor one = int32s({1});
  EXPECT_TRUE(
      update.gives({vec({1, 2, 3}), one, int32s({3}), one, counting({1, 2})}, vec({1, 0, 1})));
  EXPECT_TRUE(update.refuses({vec({1, 2, 3}), one, int32s({3}), one, counting({2, 2})}, "shape"));
}

TEST(TensorFlowEdgeValues, ABrightChannelDoesNotEraseTheDarkest) {
  const Tensor pixel = floats({1, 1, 3}, {1e30F, 0.25, 0.25});
  EXPECT_TRUE(tensorflow("AdjustHue").gives({pixel, Tensor::of(0.0F)}, pixel));
}

TEST(TensorFlowEdgeValues, NanEqualsNothing) {
  EXPECT_TRUE(tensorflow("UniqueWithCounts")
                  .gives_all({vec({0, not_a_number, -0.0F, not_a_number, 7})},
                             {vec({0, not_a_number, not_a_number, 7}), int32s({0, 1, 0, 2, 3}),
                              int32s({2, 1, 1, 1})}));
  const Tensor rows = floats({2, 2}, {1, not_a_number, 1, not_a_number});
  EXPECT_TRUE(tensorflow("UniqueV2").gives_all({rows, list({0})}, {rows, int32s({0, 1})}));
  EXPECT_TRUE(tensorflow("ListDiff")
                  .gives_all({vec({1, not_a_number, 2}), vec({not_a_number, 1})},
                             {vec({not_a_number, 2}), int32s({1, 2})}));
}

TEST(TensorFlowEdgeValues, ShapesThatDoNotBroadcastMayJustDiffer) {
  const Properties lenient{{"incompatible_shape_error", false}};
  EXPECT_TRUE(tensorflow("Equal", lenient).gives({vec({1, 2}), vec({1, 2, 3})}, Tensor::of(false)));
  EXPECT_TRUE(
      tensorflow("NotEqual", lenient).gives({vec({1, 2}), vec({1, 2, 3})}, Tensor::of(true)));
  EXPECT_TRUE(tensorflow("Equal", lenient).gives({vec({1, 2}), vec({2})}, bools({false, true})));
}

TEST(TensorFlowEdgeValues, TheToleranceItselfIsApproximatelyEqual) {
  EXPECT_TRUE(tensorflow("ApproximateEqual", {{"tolerance", 0.5}})
                  .gives({vec({1, 1}), vec({1.5, 1.75})}, bools({true, false})));
}

TEST(TensorFlowEdgeValues, SpecialFunctionsAtZero) {
  EXPECT_TRUE(tensorflow("Betainc").gives({vec({2, 2, 0}), vec({0, 0, 0}), vec({0.5, 1, 0.5})},
                                          vec({0, 1, not_a_number})));
  EXPECT_TRUE(tensorflow("Betainc").gives({vec({1e-27F}), vec({2}), vec({0.1F})}, vec({1})));
  EXPECT_TRUE(tensorflow("Polygamma").gives({vec({0}), vec({0})}, vec({not_a_number})));
}

TEST(TensorFlowEdgeValues, TheIncompleteGammaOfHugeNumbersIsNormal) {
  const Tensor a = vec({0x1p40F, 1e30F, 1e30F, infinite});
  const Tensor x = vec({0x1p40F + 0x1p20F, 1e30F, 1, 1});
  EXPECT_TRUE(tensorflow("Igamma").gives({a, x}, vec({0.841345F, 0.5, 0, 0})));
  EXPECT_TRUE(tensorflow("Igammac").gives({a, x}, vec({0.158655F, 0.5, 1, 1})));
}

TEST(TensorFlowEdgeValues, TheTrigammaOfAFarNegativeHalfIsPiSquared) {
  EXPECT_TRUE(tensorflow("Polygamma").gives({vec({1}), vec({-2408455.5F})}, vec({9.869604F})));
}

TEST(TensorFlowEdgeValues, ADilationOfIntegersIsExact) {
  const Shape ones{1, 1, 1, 1};
  const std::int64_t large = int64_highest - 9;
  EXPECT_TRUE(tensorflow("Dilation2D", {{"strides", ones}, {"rates", ones}, {"padding", "SAME"}})
                  .gives({integers({1, 1, 2, 1}, {large, -8}), integers({1, 2, 1}, {1, 2})},
                         integers({1, 1, 2, 1}, {large + 1, -7})));
}

TEST(TensorFlowEdgeValues, ACropKeepsTheNanThatItSamples) {
  EXPECT_TRUE(tensorflow("CropAndResize")
                  .gives({floats({1, 1, 2, 1}, {not_a_number, 2}), floats({1, 4}, {0, 0, 1, 1}),
                          int32s({0}), int32s({1, 3})},
                         floats({1, 1, 3, 1}, {not_a_number, not_a_number, 2})));
}

TEST(TensorFlowEdgeValues, AResizeIgnoresCellsThatHaveNoWeight) {
  EXPECT_TRUE(tensorflow("ResizeBilinear")
                  .gives({floats({1, 1, 4, 1}, {1, not_a_number, 3, infinite}), int32s({1, 2})},
                         floats({1, 1, 2, 1}, {1, 3})));
  EXPECT_TRUE(tensorflow("ResizeArea")
                  .gives({floats({1, 1, 2, 1}, {infinite, 2}), int32s({1, 3})},
                         floats({1, 1, 3, 1}, {infinite, infinite, 2})));
}

}  // namespace
}  // namespace opdock::test
