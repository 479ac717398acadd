#include <algorithm>

#include "ops/single_op.hpp"

namespace opdock::test {
namespace {

TEST(GroupNorm, ScalesGroupsInOpset18AndChannelsFrom21) {
  const Tensor x = floats({1, 4}, {1000, 1002, 5, 3});
  const Properties two{{"num_groups", 2}};
  EXPECT_TRUE(onnx("GroupNormalization", 18, two)
                  .gives({x, vec({1, 2}), vec({0, 10})}, floats({1, 4}, {-1, 1, 12, 8})));
  const std::vector<Tensor> inputs{x, vec({1, 2, 3, 4}), filled({4}, 0)};
  EXPECT_TRUE(onnx("GroupNormalization", 21, two).gives(inputs, floats({1, 4}, {-1, 2, 3, -4})));
  EXPECT_TRUE(onnx("GroupNormalization", 21, {{"num_groups", 3}}).refuses(inputs, "4"));
}

TEST(GroupNorm, TakesChannelsLastForMicrosoft) {
  EXPECT_TRUE(op("microsoft.GroupNorm", {{"groups", 2}})
                  .gives({floats({1, 1, 2, 2}, {0, 9, 4, 5}), vec({1, 2}), vec({0, 10})},
                         floats({1, 1, 2, 2}, {-1, 12, 1, 8})));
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

TEST(LpPool, SumsAnOverhangingWindowAsItIs) {
  EXPECT_TRUE(onnx("LpPool", 18,
                   {{"kernel_shape", Shape{2}}, {"strides", Shape{2}}, {"ceil_mode", 1}, {"p", 1}})
                  .gives({floats({1, 1, 3}, {1, -2, 4})}, floats({1, 1, 2}, {3, 4})));
}

TEST(LocalResponseNorm, LooksFurtherAheadWithAnEvenSize) {
  EXPECT_TRUE(onnx("LRN", 13, {{"size", 2}, {"alpha", 2.0}, {"beta", 0.5}, {"bias", 0.0}})
                  .gives({floats({1, 2, 1}, {3, 4})}, floats({1, 2, 1}, {0.6F, 1})));
}

TEST(BatchNorm, TrainsInEachVersion) {
  const std::vector<Tensor> inputs{floats({2, 1}, {1, 5}), vec({2}), vec({1}), vec({1}), vec({16})};
  const Tensor y = floats({2, 1}, {-1, 3});
  EXPECT_TRUE(onnx("BatchNormalization", 9, {{"momentum", 0.5}})
                  .gives_all(inputs, {y, vec({2}), vec({10}), vec({3}), vec({4})}));
  EXPECT_TRUE(onnx("BatchNormalization", 6, {{"is_test", 0}}).gives(inputs, y));
  EXPECT_TRUE(onnx("BatchNormalization", 15, {{"training_mode", 1}}).gives(inputs, y));
  EXPECT_TRUE(onnx("BatchNormalization", 9).gives(inputs, floats({2, 1}, {1, 3})));
  EXPECT_TRUE(onnx("BatchNormalization", 15).refuses(inputs, "training mode", 3));
}

TEST(Dropout, ScalesWhatItKeepsInTraining) {
  const SingleOp dropout = onnx("Dropout", 13, {{"seed", 1}});
  const Tensor x = filled({4000}, 3);
  const std::vector<float> y =
      dropout.result({x, Tensor::of(0.25F), Tensor::of(true)}).to_vector<float>();
  EXPECT_NEAR(std::ranges::count(y, 0.0F), 1000, 150);
  EXPECT_EQ(std::ranges::count(y, 0.0F) + std::ranges::count(y, 4.0F), 4000);
  EXPECT_TRUE(dropout.gives({x, Tensor::of(0.0F), Tensor::of(true)}, x));
}

TEST(LikelihoodLoss, ChecksOnlyTheLabelsThatCount) {
  const std::vector<Tensor> inputs{floats({2, 2}, {-1, -2, -infinite, -infinite}), list({1, 100})};
  EXPECT_TRUE(onnx("NegativeLogLikelihoodLoss", 13, {{"ignore_index", 100}})
                  .gives(inputs, Tensor::of(2.0F)));
  EXPECT_TRUE(onnx("NegativeLogLikelihoodLoss", 13).refuses(inputs, "out of range"));
}

TEST(EmbedLayerNorm, SumsEmbeddingsAndCountsTokens) {
  const auto ids = [](const std::vector<std::int32_t>& values) {
    return Tensor::of({1, 2}, values);
  };
  EXPECT_TRUE(op("microsoft.EmbedLayerNormalization")
                  .gives_all({ids({1, 0}),
                              {},
                              floats({2, 2}, {9, 0, 0, 1}),
                              counting({3, 2}),
                              {},
                              vec({1, 1}),
                              vec({0, 0}),
                              ids({1, 0})},
                             {floats({1, 2, 2}, {-1, 1, 1, -1}), int32s({1}),
                              floats({1, 2, 2}, {0, 2, 11, 3})}));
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

TEST(EmbedLayerNorm, CountsOnlyTheOnesOfItsMask) {
  const Tensor table = floats({3, 2}, {0, 1, 0, 1, 0, 1});
  const auto tokens = [](const std::vector<std::int32_t>& values) {
    return Tensor::of({1, 3}, values);
  };
  EXPECT_TRUE(op("microsoft.EmbedLayerNormalization")
                  .gives_all({tokens({0, 0, 0}),
                              {},
                              table,
                              table,
                              {},
                              vec({1, 1}),
                              vec({0, 0}),
                              tokens({1, 2, 0})},
                             {floats({1, 3, 2}, {-1, 1, -1, 1, -1, 1}), int32s({1})}));
}

TEST(Pools, RoundUpWithValidPaddingInCeilMode) {
  const Properties window{
      {"kernel_shape", Shape{2}}, {"strides", Shape{2}}, {"auto_pad", "VALID"}, {"ceil_mode", 1}};
  const Tensor x = floats({1, 1, 3}, {3, 4, 7});
  EXPECT_TRUE(onnx("MaxPool", 22, window).gives({x}, floats({1, 1, 2}, {4, 7})));
  EXPECT_TRUE(onnx("AveragePool", 22, window).gives({x}, floats({1, 1, 2}, {3.5, 7})));
  EXPECT_TRUE(onnx("LpPool", 22, window).gives({x}, floats({1, 1, 2}, {5, 7})));
}

TEST(Pools, RefuseAGlobalOneWithoutAnImage) {
  for (const char* name : {"GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"}) {
    EXPECT_TRUE(onnx(name, 22).refuses({counting({2, 2})}, "size..."));
  }
}

}  // namespace
}  // namespace opdock::test
