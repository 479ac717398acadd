// TensorFlow's arithmetic where it differs from ONNX's.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

constexpr std::int64_t code_of_int32 = 3;

constexpr std::int64_t code_of_uint8 = 4;

TEST(TensorFlowArithmetic, FloorDivRoundsDown) {
  const Tensor x = int32s({-3, -7, -10, 7});
  EXPECT_TRUE(tensorflow("FloorDiv").gives({x, int32s({3})}, int32s({-1, -3, -4, 2})));
  EXPECT_TRUE(tensorflow("FloorDiv").gives({x, int32s({-3})}, int32s({1, 2, 3, -3})));
  EXPECT_TRUE(tensorflow("FloorDiv").gives({vec({-7, 7}), vec({2})}, vec({-4, 3})));
  EXPECT_TRUE(tensorflow("FloorDiv")
                  .gives({list({int64_lowest + 1}), list({2})}, list({int64_lowest / 2})));
  EXPECT_TRUE(tensorflow("FloorDiv").refuses({x, int32s({0})}, "by zero"));
}

TEST(TensorFlowArithmetic, OtherDivisionsTruncate) {
  EXPECT_TRUE(tensorflow("Div").gives({int32s({-7}), int32s({3})}, int32s({-2})));
  EXPECT_TRUE(tensorflow("TruncateDiv").gives({vec({-7, 7}), vec({2})}, vec({-3, 3})));
  EXPECT_TRUE(tensorflow("Mod").gives({int32s({-7}), int32s({3})}, int32s({-1})));
  EXPECT_TRUE(tensorflow("FloorMod").gives({int32s({-7}), int32s({3})}, int32s({2})));
}

TEST(TensorFlowArithmetic, RoundsTiesToEvenAndKeepsNanSigns) {
  EXPECT_TRUE(tensorflow("Rint").gives({vec({0.5, 1.5, -2.5})}, vec({0, 2, -2})));
  EXPECT_TRUE(tensorflow("Sign").gives({vec({not_a_number, -2})}, vec({not_a_number, -1})));
}

TEST(TensorFlowArithmetic, AZeroOperandHidesNan) {
  EXPECT_TRUE(tensorflow("DivNoNan").gives({vec({1, 0, 1}), vec({0, 0, 2})}, vec({0, 0, 0.5})));
  EXPECT_TRUE(tensorflow("MulNoNan").gives({vec({infinite, 2}), vec({0, 3})}, vec({0, 6})));
  EXPECT_TRUE(tensorflow("Xlogy").gives({vec({0, 2}), vec({0, 2})}, vec({0, 1.386294})));
}

TEST(TensorFlowArithmetic, IntegerMeansTruncateWithoutOverflow) {
  const Tensor bytes = int32s({100, 100, 101}).cast(DType::int8);
  EXPECT_TRUE(tensorflow("Mean").gives({bytes, int32s({0})}, Tensor::of(std::int8_t{100})));
  EXPECT_TRUE(tensorflow("Mean").gives({list({-1, -2}), int32s({0})}, int64_scalar(-1)));
  EXPECT_TRUE(tensorflow("Mean").gives({integers({0, 2}, {}), int32s({0})}, list({0, 0})));
}

TEST(TensorFlowArithmetic, NoAxesReduceNothing) {
  EXPECT_TRUE(tensorflow("Sum").gives({counting({2, 2}), int32s({})}, counting({2, 2})));
  EXPECT_TRUE(tensorflow("EuclideanNorm").gives({vec({-3, 4}), int32s({})}, vec({3, 4})));
}

TEST(TensorFlowArithmetic, SelectChoosesRowsAndSelectV2Columns) {
  const std::vector inputs{bools({true, false}), counting({2, 2}), filled({2, 2}, 9)};
  EXPECT_TRUE(tensorflow("Select").gives(inputs, floats({2, 2}, {0, 1, 9, 9})));
  EXPECT_TRUE(tensorflow("SelectV2").gives(inputs, floats({2, 2}, {0, 9, 2, 9})));
}

TEST(TensorFlowArithmetic, CheckNumericsNamesWhatItFound) {
  const SingleOp check = tensorflow("CheckNumerics", {{"message", "logits"}});
  EXPECT_TRUE(check.gives({vec({1, 2})}, vec({1, 2})));
  EXPECT_TRUE(check.refuses({vec({1, not_a_number})}, "logits: the tensor holds NaN"));
}

TEST(TensorFlowArithmetic, ShiftCountsAreLimitedToTheWidth) {
  EXPECT_TRUE(tensorflow("LeftShift")
                  .gives({int32s({1, 1}), int32s({-1, 40})},
                         int32s({1, std::numeric_limits<std::int32_t>::min()})));
  EXPECT_TRUE(tensorflow("RightShift").gives({int32s({8, -8}), int32s({-1, 40})}, int32s({8, -1})));
}

TEST(TensorFlowArithmetic, BitcastAddsOrConsumesTheLastAxis) {
  const Tensor bytes = integers({1, 4}, {7, 7, 7, 7}).cast(DType::uint8);
  const SingleOp widen = tensorflow("Bitcast", {{"type", code_of_int32}});
  EXPECT_TRUE(
      tensorflow("Bitcast", {{"type", code_of_uint8}}).gives({int32s({0x07070707})}, bytes));
  EXPECT_TRUE(widen.gives({bytes}, int32s({0x07070707})));
  EXPECT_TRUE(widen.refuses({list({1, 2, 3}).cast(DType::uint8)}, "must have size 4"));
}

TEST(TensorFlowArithmetic, FakeQuantMovesTheRangeOntoZero) {
  EXPECT_TRUE(tensorflow("FakeQuantWithMinMaxArgs", {{"min", -0.9}, {"max", 2.1}, {"num_bits", 2}})
                  .gives({vec({-5, 0.4, 0.6, 5})}, vec({-1, 0, 1, 2})));
  const Tensor zero = Tensor::of(0.0F);
  EXPECT_TRUE(tensorflow("FakeQuantWithMinMaxVars").gives({vec({3}), zero, zero}, vec({0})));
}

}  // namespace
}  // namespace opdock::test
