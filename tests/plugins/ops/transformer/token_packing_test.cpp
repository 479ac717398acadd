#include "support/single_op.hpp"

namespace opdock::test {
namespace {

constexpr float hidden = -1000;

/// The first operand is a mask. A key is hidden if its mask is 200 below another's.
SingleOp layout_with(const std::vector<std::string>& others, bool drops_nans = false) {
  std::vector<std::string> kinds{"mask"};
  kinds.insert(kinds.end(), others.begin(), others.end());
  Shape axes;
  for (const std::string& kind : kinds) {
    axes.push_back(kind.ends_with("mask") ? 2 : 1);
  }
  return op("token_layout", {{"kinds", kinds},
                             {"axes", axes},
                             {"margins", std::vector<double>(kinds.size(), 200)},
                             {"drop_nans", Shape::filled(kinds.size(), drops_nans ? 1 : 0)},
                             {"keep_unmasked", others.empty()}});
}

/// Each place is written as 10 * row + column, or -1.
Tensor places(std::int64_t rows, const std::vector<std::int64_t>& written) {
  std::vector<std::int64_t> pairs;
  for (const std::int64_t place : written) {
    pairs.insert(pairs.end(), {place < 0 ? -1 : place / 10, place % 10});
  }
  return integers({rows, std::ssize(written) / rows, 2}, pairs);
}

TEST(TokenLayout, LetsShortSequencesShareARow) {
  const Tensor mask =
      floats({3, 1, 4}, {0, hidden, hidden, hidden, 0, 0, hidden, 0, hidden, hidden, 0, 0});
  EXPECT_TRUE(layout_with({}).gives_all(
      {mask}, {list({2, 3, 2}), places(3, {12, -1, -1, -1, 0, 1, -1, 2, -1, -1, 10, 11})}));
}

TEST(TokenLayout, KeepsWhatIsReadAndWhatThatAttendsTo) {
  const Tensor mask = floats({1, 1, 4}, {hidden, 0, hidden, hidden});
  EXPECT_TRUE(layout_with({"positions"})
                  .gives_all({mask, list({-1})}, {list({1, 2, 1}), places(1, {-1, 0, -1, 1})}));
  EXPECT_TRUE(layout_with({"weights"})
                  .gives_all({mask, floats({1, 4}, {0, 0, 0.5F, 0})},
                             {list({1, 2, 1}), places(1, {-1, 0, 1, -1})}));
  EXPECT_TRUE(layout_with({"outer_mask"})
                  .gives_all({mask, floats({1, 1, 4}, {5, hidden, hidden, hidden})},
                             {list({1, 2, 1}), places(1, {0, 1, -1, -1})}));
  // Each token sees only the one before, and the first sees itself.
  const Tensor chain = floats({1, 4, 4}, {0, hidden, hidden, hidden, 0, hidden, hidden, hidden,
                                          hidden, 0, hidden, hidden, hidden, hidden, 0, hidden});
  EXPECT_TRUE(layout_with({"positions"})
                  .gives_all({chain, list({2})}, {list({1, 3, 1}), places(1, {0, 1, 2, -1})}));
}

TEST(TokenLayout, KeepsALoneTokenThatIsBroadcastToItsWeights) {
  EXPECT_TRUE(layout_with({"weights"})
                  .gives_all({floats({1, 1, 1}, {0}), floats({1, 3}, {0, 1, 1})},
                             {list({1, 1, 0}), places(1, {0})}));
}

TEST(TokenLayout, KeepsEveryTokenThatMightCount) {
  const std::vector<Tensor> unpacked{list({1, 3, 0}), places(1, {0, 1, 2})};
  for (const std::vector<float>& mask : {std::vector<float>{0, -150, 0},
                                         {hidden, hidden, hidden},
                                         {-infinite, -infinite, -infinite},
                                         {0, hidden, not_a_number},
                                         {infinite, hidden, hidden}}) {
    EXPECT_TRUE(
        layout_with({"positions"}).gives_all({floats({1, 1, 3}, mask), list({0})}, unpacked));
  }
  for (const float outlier : {not_a_number, infinite, 1e20F}) {
    EXPECT_TRUE(layout_with({"positions", "features"})
                    .gives_all({floats({1, 1, 3}, {0, hidden, hidden}), list({0}),
                                floats({1, 3}, {1, 1, outlier})},
                               unpacked));
  }
  EXPECT_TRUE(layout_with({"positions"}, true)
                  .gives_all({filled({1, 1, 3}, -infinite), list({1})},
                             {list({1, 1, 1}), places(1, {-1, 0, -1})}));
}

TEST(TokenLayout, ChecksItsOperands) {
  EXPECT_TRUE(layout_with({}).gives_all({filled({0, 1, 3}, 0)},
                                        {list({0, 3, 0}), Tensor(DType::int64, {0, 3, 2})}));
  EXPECT_TRUE(layout_with({"features"})
                  .refuses({filled({1, 1, 3}, 0), filled({1, 4}, 0)}, "do not broadcast", 2));
  EXPECT_TRUE(layout_with({"size"}).refuses({filled({1, 1, 3}, 0), vec({1})}, "no kind", 2));
}

TEST(TokenSources, FillARowWithItsLastToken) {
  const Tensor packed = places(2, {-1, 10, -1, 0, 1, -1});
  EXPECT_TRUE(op("token_sources").gives({packed, list({2, 2, 1})}, places(2, {10, 11, 1, 1})));
  EXPECT_TRUE(
      op("token_sources").gives({packed, list({2, 3, 0})}, places(2, {0, 1, 2, 10, 11, 12})));
  EXPECT_TRUE(op("token_sources").refuses({packed, list({1, 2, 1})}, "out of range"));
}

TEST(TakeTokens, MovesTokensAndBroadcasts) {
  const Tensor taken = places(1, {11, -1, 0});
  EXPECT_TRUE(
      op("take_tokens").gives({counting({2, 2, 2}), taken}, floats({1, 3, 2}, {6, 7, 0, 0, 0, 1})));
  EXPECT_TRUE(op("take_tokens", {{"axis", 2}})
                  .gives({counting({1, 2, 2}), taken}, floats({1, 2, 3}, {1, 0, 0, 3, 0, 2})));
  EXPECT_TRUE(op("take_tokens").refuses({counting({2, 2}), places(1, {20})}, "out of range"));
}

TEST(PackedMask, HidesOtherItemsAndRepeatedTokens) {
  constexpr float never = -infinite;
  const Tensor mask = counting({2, 1, 2});
  EXPECT_TRUE(op("packed_mask")
                  .gives({mask, places(1, {1, 10, 10}), list({1, 3, 2})},
                         floats({1, 3, 3}, {1, never, never, never, 2, never, never, 2, never})));
  EXPECT_TRUE(op("packed_mask")
                  .gives({mask, places(2, {10, 11, 1, 1}), list({2, 2, 1})},
                         floats({2, 1, 2}, {2, 3, 1, never})));
  EXPECT_TRUE(op("packed_mask").gives({mask, places(2, {0, 1, 10, 11}), list({2, 2, 0})}, mask));
}

TEST(PlannedSizes, AreTheFirstInput) {
  EXPECT_TRUE(op("planned_sizes").gives({list({2, 3}), list({4, 5})}, list({2, 3})));
}

}  // namespace
}  // namespace opdock::test
