#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Reduce, ComputesEachKind) {
  const std::vector<std::pair<const char*, float>> table{
      {"ReduceSum", 1.5},          {"ReduceMean", 0.5},        {"ReduceMax", 3},
      {"ReduceMin", -2},           {"ReduceProd", -3},         {"ReduceL1", 5.5},
      {"ReduceL2", 3.64005F},      {"ReduceSumSquare", 13.25}, {"ReduceLogSum", 0.405465F},
      {"ReduceLogSumExp", 3.0851F}};
  for (const auto& [name, expected] : table) {
    EXPECT_TRUE(onnx(name, 18).gives({vec({-2, 0.5, 3})}, vec({expected}))) << name;
  }
  EXPECT_TRUE(op("reduce", {{"kind", "any"}}).gives({bools({false, true})}, Tensor::of(true)));
  EXPECT_TRUE(op("reduce", {{"kind", "all"}}).gives({bools({false, true})}, Tensor::of(false)));
  EXPECT_TRUE(op("reduce", {{"kind", "any"}}).refuses({vec({1})}, "not supported"));
}

TEST(Reduce, SumsOverEverySetOfAxes) {
  const Shape shape{3, 4, 1, 2, 300};
  const Tensor x = noise(shape, 1);
  for (unsigned set = 0; set < 32; ++set) {
    Shape axes;
    Shape kept = shape;
    for (std::int64_t axis = 0; axis < 5; ++axis) {
      if ((set >> axis) % 2 == 1) {
        axes.push_back(axis);
        kept[axis] = 1;
      }
    }
    const Tensor sums = Tensor::zeros(DType::float64, kept);
    const Shape strides = broadcast_strides(kept, 5);
    std::int64_t position = 0;
    for (const float value : x.values<float>()) {
      sums.data<double>()[offset_of(position++, shape, strides)] += value;
    }
    ASSERT_TRUE(
        op("reduce", {{"axes", axes}, {"keep_dims", true}}).gives({x}, sums.cast(DType::float32)))
        << list_text(axes);
  }
}

TEST(Reduce, GivesTheNeutralElementForEmptyAxes) {
  EXPECT_TRUE(onnx("ReduceSum", 13).gives({vec({})}, vec({0})));
  EXPECT_TRUE(
      onnx("ReduceSum", 13, {{"keepdims", 0}}).gives({counting({0, 0}), list({0})}, vec({})));
  EXPECT_TRUE(onnx("ReduceProd", 18).gives({vec({})}, vec({1})));
  EXPECT_TRUE(onnx("ReduceMax", 20).gives({vec({})}, vec({-infinite})));
  EXPECT_TRUE(onnx("ReduceMin", 20).gives({list({})}, list({int64_highest})));
  EXPECT_TRUE(onnx("ReduceMean", 18).gives({vec({})}, vec({not_a_number})));
  EXPECT_TRUE(onnx("ReduceLogSumExp", 18).gives({vec({})}, vec({-infinite})));
  EXPECT_TRUE(onnx("ReduceMean", 18).refuses({list({})}, "no elements"));
}

TEST(Reduce, KeepsPrecision) {
  EXPECT_TRUE(op("reduce").gives({filled({5000}, 1).cast(DType::float16)},
                                 Tensor::of(5000.0F).cast(DType::float16)));
  EXPECT_TRUE(matches(op("reduce").result({vec({1e8, 1, -1e8})}), Tensor::of(1.0F)));
  EXPECT_TRUE(op("reduce").gives({list({int64_highest - 3, 2})}, int64_scalar(int64_highest - 1)));
  EXPECT_TRUE(onnx("ReduceLogSumExp", 18).gives({vec({1000, 1000})}, vec({1000.69F})));
  EXPECT_TRUE(onnx("ReduceMax", 18).gives({vec({1, not_a_number, 2})}, vec({not_a_number})));
}

TEST(ArgReduce, BreaksTiesAsAsked) {
  const Tensor x = floats({2, 3}, {1, 3, 3, 2, 0, 3});
  EXPECT_TRUE(onnx("ArgMax", 13).gives({x}, integers({1, 3}, {1, 0, 0})));
  EXPECT_TRUE(onnx("ArgMax", 13, {{"axis", -1}, {"keepdims", 0}, {"select_last_index", 1}})
                  .gives({x}, list({2, 2})));
  EXPECT_TRUE(onnx("ArgMin", 13, {{"axis", 1}}).gives({x}, integers({2, 1}, {0, 1})));
  EXPECT_TRUE(op("arg_reduce").refuses({vec({})}, "no element"));
}

TEST(ArgReduce, TreatsNanAsAsked) {
  const Tensor x = vec({1, not_a_number, 2, not_a_number});
  EXPECT_TRUE(op("arg_reduce").gives({x}, int64_scalar(1)));
  EXPECT_TRUE(op("arg_reduce", {{"skip_nan", true}}).gives({x}, int64_scalar(2)));
}

TEST(Softmax, IsStable) {
  EXPECT_TRUE(
      op("softmax").gives({vec({998, 1000.5, 1003})}, vec({0.00618829F, 0.0753887F, 0.918423F})));
  EXPECT_TRUE(op("softmax").gives({vec({-infinite, 0})}, vec({0, 1})));
  EXPECT_TRUE(op("logsoftmax").gives({vec({-1000, 1000})}, vec({-2000, 0})));
  EXPECT_TRUE(op("softmax").gives({counting({2, 0})}, counting({2, 0})));
  EXPECT_TRUE(op("softmax").gives({Tensor::of(5.0F)}, Tensor::of(1.0F)));
}

TEST(Softmax, FlattensOnlyBeforeOpsetThirteen) {
  const Shape shape{1, 2, 5};
  const Tensor x = filled(shape, 3);
  EXPECT_TRUE(onnx("Softmax", 11).gives({x}, filled(shape, 0.1F)));
  EXPECT_TRUE(onnx("Softmax", 11, {{"axis", 2}}).gives({x}, filled(shape, 0.2F)));
  EXPECT_TRUE(onnx("LogSoftmax", 11).gives({x}, filled(shape, -2.30259F)));
  EXPECT_TRUE(onnx("Softmax", 13).gives({x}, filled(shape, 0.2F)));
  EXPECT_TRUE(onnx("Softmax", 13, {{"axis", 1}}).gives({x}, filled(shape, 0.5)));
  EXPECT_TRUE(onnx("LogSoftmax", 13, {{"axis", 1}}).gives({x}, filled(shape, -0.693147F)));
}

TEST(Reduce, TakesTheMeanOfIntegersWhoseSumOverflows) {
  EXPECT_TRUE(onnx("ReduceMean", 18)
                  .gives({list({int64_highest, int64_highest - 2})}, list({int64_highest - 1})));
  EXPECT_TRUE(
      onnx("ReduceMean", 18).gives({list({int64_lowest, int64_lowest})}, list({int64_lowest})));
}

TEST(Softmax, RefusesAnAxisBeyondTheLastInEveryOpset) {
  for (const char* name : {"Softmax", "LogSoftmax", "Hardmax"}) {
    EXPECT_TRUE(onnx(name, 11).refuses({vec({1, 2})}, "out of range"));
  }
}

TEST(Cumulative, KeepsAllSixtyFourBits) {
  constexpr std::int64_t large = std::int64_t{1} << 33;
  EXPECT_TRUE(onnx("CumSum", 14)
                  .gives({list({large, 2 * large, 5}), int64_scalar(0)},
                         list({large, 3 * large, (3 * large) + 5})));
  EXPECT_TRUE(onnx("CumProd", 26, {{"exclusive", 1}, {"reverse", 1}})
                  .gives({list({0, -3, large}), int64_scalar(-1)}, list({-3 * large, large, 1})));
}

TEST(Hardmax, FlattensOnlyBeforeOpsetThirteen) {
  const Tensor x = floats({1, 2, 2}, {1, 5, 5, 2});
  EXPECT_TRUE(onnx("Hardmax", 11).gives({x}, floats({1, 2, 2}, {0, 1, 0, 0})));
  EXPECT_TRUE(onnx("Hardmax", 13).gives({x}, floats({1, 2, 2}, {0, 1, 1, 0})));
  EXPECT_TRUE(onnx("Hardmax", 13).gives({vec({-infinite, -infinite})}, vec({1, 0})));
  EXPECT_TRUE(onnx("Hardmax", 13).gives({counting({2, 0})}, counting({2, 0})));
}

TEST(TensorFlowRanks, ArgMaxSkipsNan) {
  EXPECT_TRUE(
      tensorflow("ArgMax").gives({vec({1, not_a_number, 2, 2}), Tensor::of(0)}, int64_scalar(2)));
}

}  // namespace
}  // namespace opdock::test
