#include <algorithm>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(BatchNorm, NormalizesEachChannel) {
  std::vector<Tensor> inputs{counting({1, 2, 2}), vec({2, 3}), vec({10, 20}), vec({1, 2}),
                             vec({3, 8})};
  const SingleOp batch_norm = onnx("BatchNormalization", 15, {{"epsilon", 1.0}});
  const Tensor expected = floats({1, 2, 2}, {9, 10, 20, 21});
  EXPECT_TRUE(batch_norm.gives(inputs, expected));
  inputs[0] = inputs[0].cast(DType::float16);
  EXPECT_TRUE(batch_norm.gives(inputs, expected.cast(DType::float16)));
}

TEST(LayerNorm, BroadcastsScaleAndBias) {
  const Tensor x = floats({2, 2}, {1, 3, 3, 1});
  EXPECT_TRUE(op("layer_norm").gives({x}, floats({2, 2}, {-1, 1, 1, -1})));
  EXPECT_TRUE(
      op("layer_norm")
          .gives({x, vec({2, 3}), floats({2, 1}, {10, 20})}, floats({2, 2}, {8, 13, 22, 17})));
  EXPECT_TRUE(op("layer_norm", {{"axis", 0}})
                  .gives({x, Tensor(), vec({10, 20})}, floats({2, 2}, {9, 21, 11, 19})));
  EXPECT_TRUE(op("layer_norm").refuses({x, vec({1, 2, 3})}, "does not broadcast"));
}

TEST(LayerNorm, KeepsPrecisionAroundALargeMean) {
  EXPECT_TRUE(op("layer_norm").gives({vec({99999, 100001})}, vec({-1, 1})));
}

TEST(GroupNorm, ScalesGroupsInOpset18AndChannelsFrom21) {
  const Tensor x = floats({1, 4}, {1000, 1002, 5, 3});
  const Properties two{{"num_groups", 2}};
  EXPECT_TRUE(onnx("GroupNormalization", 18, two)
                  .gives({x, vec({1, 2}), vec({0, 10})}, floats({1, 4}, {-1, 1, 12, 8})));
  const std::vector<Tensor> inputs{x, vec({1, 2, 3, 4}), filled({4}, 0)};
  EXPECT_TRUE(onnx("GroupNormalization", 21, two).gives(inputs, floats({1, 4}, {-1, 2, 3, -4})));
  EXPECT_TRUE(onnx("GroupNormalization", 21, {{"num_groups", 3}}).refuses(inputs, "4"));
}

TEST(Norms, DoNotOverflowOnLargeValues) {
  const auto half = [](const std::vector<float>& values) {
    return vec(values).cast(DType::float16);
  };
  EXPECT_TRUE(
      onnx("RMSNormalization", 23).gives({half({3000, -3000}), half({1, 2})}, half({1, -2})));
  EXPECT_TRUE(
      onnx("LpNormalization", 22)
          .gives({floats({2, 2}, {3e30F, -4e30F, 0, 0})}, floats({2, 2}, {0.6F, -0.8F, 0, 0})));
}

TEST(LocalResponseNorm, LooksFurtherAheadWithAnEvenSize) {
  EXPECT_TRUE(onnx("LRN", 13, {{"size", 2}, {"alpha", 2.0}, {"beta", 0.5}, {"bias", 0.0}})
                  .gives({floats({1, 2, 1}, {3, 4})}, floats({1, 2, 1}, {0.6F, 1})));
}

TEST(Norms, RefuseParametersThatOnlyBroadcast) {
  const Tensor x = counting({1, 2, 2});
  const Tensor one = vec({1});
  const Tensor two = vec({1, 1});
  EXPECT_TRUE(onnx("InstanceNormalization", 22).refuses({x, two, one}, "[1]"));
  const SingleOp skip = op("microsoft.SkipLayerNormalization");
  EXPECT_TRUE(skip.refuses({x, x, one}, "[1]"));
  EXPECT_TRUE(skip.refuses({x, x, two, two, one}, "[1]"));
  EXPECT_TRUE(skip.refuses({counting({1, 1, 2}), x, two}, "[1, 2, 2]"));
  EXPECT_TRUE(op("microsoft.AddBias").refuses({x, one}, "[1]"));
}

TEST(LocalResponseNorm, ServesNoChannels) {
  EXPECT_TRUE(
      onnx("LRN", 13, {{"size", 3}}).gives({filled({1, 0, 2, 2}, 0)}, filled({1, 0, 2, 2}, 0)));
}

}  // namespace
}  // namespace opdock::test
