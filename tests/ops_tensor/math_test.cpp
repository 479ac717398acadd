#include "ops/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Rectifiers, KeepPrecisionAndRange) {
  EXPECT_TRUE(onnx("Selu", 22, {{"alpha", 1e10}, {"gamma", 2.0}})
                  .gives({vec({-1e-10F, 500})}, vec({-2, 1000})));
  EXPECT_TRUE(onnx("Mish", 18).gives({vec({-500, 500})}, vec({0, 500})));
  EXPECT_TRUE(op("celu", {{"alpha", 2.0}}).gives({vec({-2, 3})}, vec({-1.264241F, 3})));
  EXPECT_TRUE(onnx("Celu", 12, {{"alpha", 0.0}}).refuses({vec({1})}, "alpha cannot be 0"));
}

TEST(Rectifiers, SlopesLieAlongChannelsOnlyBeforeOpsetSeven) {
  const std::vector<Tensor> inputs{filled({1, 2, 2}, -1), vec({2, 3})};
  EXPECT_TRUE(onnx("PRelu", 6).gives(inputs, floats({1, 2, 2}, {-2, -2, -3, -3})));
  EXPECT_TRUE(onnx("PRelu", 7).gives(inputs, floats({1, 2, 2}, {-2, -3, -2, -3})));
  EXPECT_TRUE(onnx("PRelu", 16).refuses({vec({1}), counting({2, 1})}, "does not broadcast"));
}

TEST(Rectifiers, ShrinkKeepsIntegersExact) {
  EXPECT_TRUE(onnx("Shrink", 9, {{"lambd", 1.5}, {"bias", 1.0}})
                  .gives({list({int64_highest, 1, -2})}, list({int64_highest - 1, 0, -1})));
}

TEST(Hardmax, FlattensOnlyBeforeOpsetThirteen) {
  const Tensor x = floats({1, 2, 2}, {1, 5, 5, 2});
  EXPECT_TRUE(onnx("Hardmax", 11).gives({x}, floats({1, 2, 2}, {0, 1, 0, 0})));
  EXPECT_TRUE(onnx("Hardmax", 13).gives({x}, floats({1, 2, 2}, {0, 1, 1, 0})));
  EXPECT_TRUE(onnx("Hardmax", 13).gives({vec({-infinite, -infinite})}, vec({1, 0})));
  EXPECT_TRUE(onnx("Hardmax", 13).gives({counting({2, 0})}, counting({2, 0})));
}

TEST(Classification, DetectsOnlyWhatIsAskedFor) {
  const Tensor x = vec({-infinite, infinite, not_a_number});
  EXPECT_TRUE(onnx("IsNaN", 20).gives({x}, bools({false, false, true})));
  EXPECT_TRUE(onnx("IsInf", 20, {{"detect_positive", 0}, {"detect_negative", 0}})
                  .gives({x}, bools({false, false, false})));
}

TEST(Classification, ReadsEightBitFloats) {
  const Tensor x = op("cast", {{"to", DType::float8_e5m2}}).result({vec({1, not_a_number, 1})});
  x.bytes()[2] = std::byte{0x7C};
  EXPECT_TRUE(onnx("IsNaN", 20).gives({x}, bools({false, true, false})));
  EXPECT_TRUE(onnx("IsInf", 20).gives({x}, bools({false, false, true})));
}

TEST(Bitwise, ShiftsBeyondTheWidth) {
  const Tensor counts = list({1, 64, -1});
  EXPECT_TRUE(op("shift_left").gives({list({3}), counts}, list({6, 0, 0})));
  EXPECT_TRUE(op("shift_right").gives({list({-8}), counts}, list({-4, -1, -1})));
  EXPECT_TRUE(onnx("BitwiseNot", 18).refuses({vec({1})}, "float32 is not supported"));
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

}  // namespace
}  // namespace opdock::test
