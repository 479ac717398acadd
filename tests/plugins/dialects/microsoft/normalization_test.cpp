#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(GroupNorm, TakesChannelsLastForMicrosoft) {
  EXPECT_TRUE(op("microsoft.GroupNorm", {{"groups", 2}})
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

}  // namespace
}  // namespace opdock::test
