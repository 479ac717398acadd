#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(LayerNorm, GivesItsStatisticsOnRequest) {
  EXPECT_TRUE(
      onnx("LayerNormalization", 17)
          .gives_all({floats({1, 2}, {1, 5}), vec({1, 2})},
                     {floats({1, 2}, {-1, 2}), floats({1, 1}, {3}), floats({1, 1}, {0.5})}));
}

TEST(Dropout, KeepsEverythingOutsideTraining) {
  const Tensor x = vec({1, 2});
  EXPECT_TRUE(onnx("Dropout", 7, {{"ratio", 0.5}}).gives_all({x}, {x, vec({1, 1})}));
  EXPECT_TRUE(onnx("Dropout", 13)
                  .gives_all({x, Tensor::of(0.5F), Tensor::of(false)}, {x, bools({true, true})}));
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

// The expected values below are from ONNX Runtime 1.32.

TEST(OnnxLayers, NormsOfChannelsAndRows) {
  EXPECT_TRUE(onnx("GlobalLpPool", 2, {{"p", 3}})
                  .gives({counting({1, 2, 3})}, floats({1, 2, 1}, {2.0801, 6})));
  EXPECT_TRUE(
      onnx("SimplifiedLayerNormalization", 1, {{"epsilon", 0.5}})
          .gives({counting({2, 2}), vec({2, -1})}, floats({2, 2}, {0, -1, 1.5119, -1.1339})));
  EXPECT_TRUE(
      microsoft("SimplifiedLayerNormalization", {{"epsilon", 0.5}})
          .gives({counting({2, 2}), vec({2, -1})}, floats({2, 2}, {0, -1, 1.5119, -1.1339})));
}

TEST(OnnxLayers, GruResetsAfterItsProduct) {
  EXPECT_TRUE(onnx("GRU", 14, {{"hidden_size", 2}, {"linear_before_reset", 1}})
                  .gives_all({noise({2, 1, 3}, 1), noise({1, 6, 3}, 2), noise({1, 6, 2}, 3),
                              noise({1, 12}, 4)},
                             {floats({2, 1, 1, 2}, {-0.38036, 0.086311, -0.71611, 0.30302}),
                              floats({1, 1, 2}, {-0.71611, 0.30302})}));
}

}  // namespace
}  // namespace opdock::test
