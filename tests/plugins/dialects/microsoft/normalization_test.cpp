#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(GroupNorm, TakesChannelsLastForMicrosoft) {
  EXPECT_TRUE(microsoft("GroupNorm", {{"groups", 2}})
                  .gives({floats({1, 1, 2, 2}, {0, 9, 4, 5}), vec({1, 2}), vec({0, 10})},
                         floats({1, 1, 2, 2}, {-1, 12, 1, 8})));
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

// The expected values below are from ONNX Runtime 1.32.

TEST(SkipLayerNorm, AddsTheSkipAndTheBiasFirst) {
  const Tensor x = noise({1, 2, 3}, 1);
  const Tensor skip = noise({1, 2, 3}, 2);
  const Tensor gamma = vec({2, -1, 0.5});
  const Tensor bias = vec({0.5, 0, -0.5});
  EXPECT_TRUE(microsoft("SkipLayerNormalization", {{"epsilon", 0.25}})
                  .gives({x, skip, gamma, vec({1, 2, 3}), bias},
                         floats({1, 2, 3}, {2.223, 3.0949, 3.2417, 2.0245, 1.3337, 2.4107})));
  EXPECT_TRUE(microsoft("SkipSimplifiedLayerNormalization", {{"epsilon", 0.25}})
                  .gives({x, skip, gamma, bias}, floats({1, 2, 3}, {1.8382, 0.68244, 0.39946,
                                                                    0.079751, -0.1794, -0.74571})));
}

TEST(EmbedLayerNorm, TakesFloatAndQuantizedTables) {
  const Tensor ids = Tensor::of<std::int32_t>({1, 2}, {2, 0});
  EXPECT_TRUE(microsoft("EmbedLayerNormalization", {{"epsilon", 0.25}})
                  .gives_all({ids,
                              {},
                              noise({3, 3}, 1),
                              noise({2, 3}, 2),
                              {},
                              vec({2, -1, 0.5}),
                              vec({1, 2, 3}),
                              Tensor::of<std::int32_t>({1, 2}, {1, 0})},
                             {floats({1, 2, 3}, {-0.8299, 1.921, 3.418, 0.33429, 2.457, 3.3949}),
                              int32s({1})}));
  const Tensor scale = Tensor::of(0.05F);
  const Tensor zero_point = uint8_scalar(100);
  EXPECT_TRUE(
      microsoft("QEmbedLayerNormalization", {{"epsilon", 0.25}})
          .gives_all(
              {ids, Tensor::of<std::int32_t>({1, 2}, {0, 1}),
               uint8s({3, 3}, {3, 120, 77, 200, 255, 9, 90, 130, 10}),
               uint8s({2, 3}, {100, 110, 60, 140, 70, 95}),
               uint8s({2, 3}, {90, 100, 130, 105, 60, 100}), uint8s({3}, {140, 80, 110}),
               uint8s({3}, {120, 100, 90}), Tensor::of<std::int32_t>({1, 2}, {1, 0}), scale, scale,
               scale, scale, scale, zero_point, zero_point, zero_point, zero_point, zero_point},
              {floats({1, 2, 3}, {1.229, -1.1452, -1.1299, -0.17336, 0.45129, 0.018988}),
               int32s({1})}));
}

}  // namespace
}  // namespace opdock::test
