#include "rewritten.hpp"

namespace opdock::test {
namespace {

/// A convolution on channels-last data. Every size is 4, so that a wrong axis still fits.
Value keras_layer(TestGraph& s, Value x, std::int64_t channels = 4) {
  const Value y = s.add("convolution", {permuted(x, {0, 3, 1, 2}), s.weight({4, channels, 3, 3})},
                        {{"padding", "same_upper"}});
  return permuted(y, {0, 2, 3, 1});
}

Body after_keras_layer(const std::function<Value(TestGraph&, Value)>& tail) {
  return [=](TestGraph& s) { return tail(s, keras_layer(s, s.input({4, 4, 4, 4}))); };
}

TEST(PermuteSinking, LeavesOnlyTheLayersOfAResidualBlock) {
  const Body block = after_keras_layer([](TestGraph& s, Value y) {
    const Value shortcut = ((y * s.weight({4})) + s.weight({1, 1, 1, 4})).apply("relu");
    return (keras_layer(s, shortcut) + s.weight({4}) + shortcut).apply("relu");
  });
  EXPECT_TRUE(rewritten(block).becomes(
      {"permute", "convolution", "relu", "convolution", "add", "relu", "permute"}));
  EXPECT_TRUE(tuned(block).becomes({"cpu:convolution", "cpu:convolution"}));
}

TEST(PermuteSinking, PermutesConstantsOfEveryRank) {
  for (const Shape& shape : {Shape{}, Shape{4, 1}, Shape{4, 1, 4}, Shape{4, 4, 4, 4}}) {
    EXPECT_TRUE(rewritten(after_keras_layer([&](TestGraph& s, Value y) {
                  return keras_layer(s, s.weight(shape) - y);
                })).runs("permute", 2))
        << to_string(shape);
  }
}

TEST(PermuteSinking, FollowsTheAxisOfAConcat) {
  for (const std::int64_t axis : {0, 1, 2, -1}) {
    EXPECT_TRUE(rewritten(after_keras_layer([&](TestGraph& s, Value y) {
                  const Value joined = s.add("concat", {y, y.apply("tanh")}, {{"axis", axis}});
                  return keras_layer(s, joined, axis == -1 ? 8 : 4);
                })).runs("permute", 2))
        << axis;
  }
}

TEST(PermuteSinking, KeepsWhatOtherReadersNeed) {
  const Body gated = after_keras_layer([](TestGraph& s, Value y) {
    const Value means = reduced(s.fetch(y), "mean", {1, 2}, false)
                            .apply("reshape", {{"shape", Shape{-1, 1, 1, 4}}});
    return keras_layer(s, y * keras_layer(s, means).apply("sigmoid"));
  });
  EXPECT_TRUE(rewritten(gated).agrees());
  EXPECT_TRUE(tuned(gated).lacks("permute"));
}

TEST(PermuteSinking, AddsNoPermute) {
  const std::vector<std::function<Value(TestGraph&, Value)>> operands{
      [](TestGraph& s, Value y) { return y + s.input({4, 4, 4, 4}); },
      [](TestGraph& s, Value y) { return y * s.overridden({4}); },
      [](TestGraph& s, Value y) { return y * s.weight({2, 1, 1, 1, 4}); }};
  for (const auto& operand : operands) {
    EXPECT_TRUE(rewritten(after_keras_layer(operand)).stays());
  }
}

TEST(PermuteSinking, LeavesOtherPermutes) {
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                const Value x = permuted(s.input({4, 4, 4, 4}), {0, 2, 3, 1});
                return permuted(x * s.weight({4}), {0, 3, 1, 2});
              }).stays());
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                const Value y =
                    s.add("convolution", {s.input({4, 4, 4, 4}), s.weight({4, 4, 1, 1})});
                return permuted(y, {0, 3, 2, 1}) * s.weight({4});
              }).stays());
}

}  // namespace
}  // namespace opdock::test
