#include <numeric>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Gather, ChecksEveryIndex) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(onnx("Gather", 13).gives({x, int64_scalar(-1)}, vec({3, 4, 5})));
  EXPECT_TRUE(
      onnx("Gather", 13, {{"axis", 1}}).gives({x, int32s({2, 0})}, floats({2, 2}, {2, 0, 5, 3})));
  EXPECT_TRUE(op("gather").gives({x, list({})}, counting({0, 3})));
  EXPECT_TRUE(op("gather").refuses({x, list({2})}, "index 2 is out of range"));
  EXPECT_TRUE(op("gather").refuses({x, list({-3})}, "index -3 is out of range"));
  EXPECT_TRUE(op("gather").refuses({counting({2, 0}), list({2})}, "index 2 is out of range"));
}

TEST(Gather, ElementsAcceptsSmallerIndices) {
  const Tensor x = floats({2, 3}, {10, 11, 12, 20, 21, 22});
  EXPECT_TRUE(onnx("GatherElements", 13, {{"axis", 1}})
                  .gives({x, integers({1, 2}, {2, 0})}, floats({1, 2}, {12, 10})));
  EXPECT_TRUE(
      op("gather_elements").gives({x, integers({1, 2}, {-1, 0})}, floats({1, 2}, {20, 11})));
  EXPECT_TRUE(op("gather_elements").refuses({x, integers({1, 4}, {0, 0, 0, 0})}, "do not fit"));
  EXPECT_TRUE(op("gather_elements").refuses({x, integers({1, 1}, {2})}, "out of range"));
}

TEST(GatherNd, ChecksEveryIndex) {
  const SingleOp gather = onnx("GatherND", 13);
  EXPECT_TRUE(gather.gives({counting({2, 3}), integers({1, 2}, {-1, -3})}, vec({3})));
  EXPECT_TRUE(gather.gives({counting({2, 3}), integers({0, 1}, {})}, counting({0, 3})));
  EXPECT_TRUE(gather.refuses({counting({2, 3}), list({0, 3})}, "index 3 is out of range"));
  EXPECT_TRUE(gather.refuses({counting({2}), list({0, 0})}, "name more axes"));
}

TEST(Scatter, AppliesUpdatesInOrder) {
  const std::vector<Tensor> inputs{list({1, 1}), integers({2, 1}, {1, -1}), list({3, 4})};
  EXPECT_TRUE(onnx("ScatterND", 18).gives(inputs, list({1, 4})));
  EXPECT_TRUE(onnx("ScatterND", 18, {{"reduction", "mul"}}).gives(inputs, list({1, 12})));
  EXPECT_TRUE(onnx("ScatterElements", 18)
                  .gives({texts({"a", "b"}), list({0}), texts({"c"})}, texts({"c", "b"})));
  EXPECT_TRUE(
      onnx("ScatterElements", 18, {{"reduction", "add"}})
          .gives({bools({true, false}), list({0, 1}), bools({true, true})}, bools({true, true})));
}

TEST(Scatter, RefusesWhatDoesNotFit) {
  const Tensor x = counting({2});
  EXPECT_TRUE(onnx("Scatter", 9).refuses({x, list({-3}), vec({1})}, "index -3 is out of range"));
  EXPECT_TRUE(onnx("ScatterND", 18).refuses({x, integers({2, 1}, {0, 1}), vec({1})}, "must have"));
  EXPECT_TRUE(onnx("TensorScatter", 24, {{"axis", 1}})
                  .refuses({counting({1, 3}), counting({1, 2}), list({2})}, "out of range"));
  EXPECT_TRUE(onnx("TensorScatter", 24, {{"axis", 1}})
                  .refuses({counting({1, 3}), counting({1, 2}), list({-1})}, "negative"));
}

TEST(TopK, KeepsTiesInOrder) {
  const Tensor x = vec({0, 2, -0.0F, not_a_number, 2});
  EXPECT_TRUE(
      onnx("TopK", 11).gives_all({x, list({3})}, {vec({not_a_number, 2, 2}), list({3, 1, 4})}));
  EXPECT_TRUE(
      onnx("TopK", 11, {{"largest", 0}}).gives_all({x, list({2})}, {vec({0, 0}), list({0, 2})}));
  EXPECT_TRUE(onnx("TopK", 1, {{"k", 1}})
                  .gives_all({list({int64_highest - 1, int64_highest})},
                             {list({int64_highest}), list({1})}));
  EXPECT_TRUE(onnx("TopK", 11).gives_all({x, list({0})}, {vec({}), list({})}));
  EXPECT_TRUE(onnx("TopK", 11).refuses({x, list({6})}, "cannot take 6", 2));
}

TEST(TopK, AgreesWithAStableSortOfLongLines) {
  constexpr std::int64_t length = 3000;
  const Tensor x = noise({length}, 1, -400, 400).cast(DType::int32).cast(DType::float32);
  const std::span<float> values = x.values<float>();
  values[1] = values[2500] = not_a_number;
  for (const bool largest : {true, false}) {
    std::vector<std::int64_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int64_t index) {
      return (std::isnan(values[index]) ? infinite : values[index]) * (largest ? -1.0F : 1.0F);
    });
    for (const std::int64_t k : {1, 5, 64, 65, 700, 3000}) {
      const std::vector<std::int64_t> positions(order.begin(), order.begin() + k);
      std::vector<float> best(k);
      std::ranges::transform(positions, best.begin(), [&](auto index) { return values[index]; });
      EXPECT_TRUE(op("top_k", {{"largest", largest}})
                      .gives_all({x, list({k})}, {floats({k}, best), integers({k}, positions)}))
          << k;
    }
  }
}

TEST(Gather, ChecksEveryIndexOfALongList) {
  constexpr std::int64_t count = 2500;
  for (const char* name : {"gather", "gather_elements"}) {
    const Tensor indices = counting({count}).cast(DType::int32);
    indices.values<std::int32_t>().back() = -1;
    EXPECT_TRUE(op(name).gives({counting({count}), indices}, counting({count})));
    indices.values<std::int32_t>().back() = count;
    EXPECT_TRUE(op(name).refuses({counting({count}), indices}, "index 2500 is out of range"));
  }
}

TEST(Unique, GroupsStringsAndNothing) {
  EXPECT_TRUE(onnx("Unique", 11)
                  .gives_all({texts({"b", "a", "b"})},
                             {texts({"a", "b"}), list({1, 0}), list({1, 0, 1}), list({1, 2})}));
  EXPECT_TRUE(onnx("Unique", 11).gives_all({vec({})}, {vec({}), list({}), list({}), list({})}));
}

TEST(Nonzero, HandlesScalarsAndEmptyResults) {
  EXPECT_TRUE(onnx("NonZero", 13).gives({Tensor::of(2.0F)}, integers({0, 1}, {})));
  EXPECT_TRUE(onnx("NonZero", 13).gives({filled({2, 2}, 0)}, integers({2, 0}, {})));
  EXPECT_TRUE(onnx("NonZero", 13).gives({vec({0.25, 0, not_a_number})}, integers({1, 2}, {0, 2})));
}

TEST(Trilu, DropsInfinitiesAndTakesAnyDiagonal) {
  const Tensor x = filled({2, 2}, -infinite);
  EXPECT_TRUE(onnx("Trilu", 14).gives({x, int64_scalar(1)}, floats({2, 2}, {0, -infinite, 0, 0})));
  EXPECT_TRUE(onnx("Trilu", 14).gives({x, int64_scalar(int64_lowest)}, x));
  EXPECT_TRUE(onnx("Trilu", 14).refuses({vec({1})}, "expected matrices"));
}

TEST(Rearrangement, RefusesWhatDoesNotFit) {
  EXPECT_TRUE(onnx("ReverseSequence", 10).refuses({counting({2, 1}), list({3})}, "a length of 3"));
  EXPECT_TRUE(onnx("SpaceToDepth", 13, {{"blocksize", 2}})
                  .refuses({counting({1, 1, 2, 3})}, "cannot reshape"));
}

TEST(Compress, IgnoresConditionsBeyondTheAxis) {
  EXPECT_TRUE(onnx("Compress", 11).gives({vec({1, 2}), bools({false, true, true})}, vec({2})));
}

}  // namespace
}  // namespace opdock::test
