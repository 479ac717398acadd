// Queries and keys of zero weigh every visible value alike, so the results here are plain means.
#include "ops/single_op.hpp"

namespace opdock::test {
namespace {

Tensor one_head(const std::vector<float>& values) {
  return floats({1, 1, std::ssize(values), 1}, values);
}

Tensor one_sequence(const std::vector<float>& values) {
  return floats({1, std::ssize(values), 1}, values);
}

TEST(OnnxAttention, GivesZerosToAQueryThatSeesNoKey) {
  const Tensor zeros = one_head({0, 0, 0});
  EXPECT_TRUE(onnx("Attention", 23, {{"is_causal", 1}})
                  .gives({zeros, zeros, one_head({9, 2, 4}), bools({false, true, true})},
                         one_head({0, 2, 3})));
}

TEST(OnnxAttention, PadsAShortMaskFromOpset24) {
  const std::vector<Tensor> inputs{one_head({0}), one_head({0, 0}), one_head({2, 4}), vec({0})};
  EXPECT_TRUE(onnx("Attention", 23).gives(inputs, one_head({3})));
  EXPECT_TRUE(onnx("Attention", 24).gives(inputs, one_head({2})));
}

TEST(OnnxAttention, SharesAKeyHeadAmongNeighbouringQueryHeads) {
  const Tensor mask =
      Tensor::of({4, 1, 2}, std::vector{true, false, false, true, true, true, false, true});
  EXPECT_TRUE(
      onnx("Attention", 23)
          .gives({filled({1, 4, 1, 1}, 0), filled({1, 2, 2, 1}, 0), counting({1, 2, 2, 1}), mask},
                 floats({1, 4, 1, 1}, {0, 1, 2.5, 3})));
}

TEST(OnnxAttention, StartsFromAnEmptyCacheAndTakesAnEmptyBatch) {
  const SingleOp causal = onnx("Attention", 23, {{"is_causal", 1}});
  const Tensor zeros = one_head({0, 0});
  const Tensor values = one_head({2, 4});
  EXPECT_TRUE(causal.gives_all({zeros, zeros, values, {}, one_head({}), one_head({})},
                               {one_head({2, 3}), zeros, values}));
  const Tensor none = counting({0, 1, 2, 1});
  EXPECT_TRUE(causal.gives({none, none, none}, none));
}

TEST(MultiHeadAttention, ReadsEveryFormOfPadding) {
  const SingleOp attention = op("microsoft.MultiHeadAttention", {{"num_heads", 1}});
  const auto gives = [&](const Tensor& padding, float mean) {
    return attention.gives(
        {one_sequence({0}), one_sequence({0, 0, 0}), one_sequence({1, 3, 8}), {}, padding},
        one_sequence({mean}));
  };
  EXPECT_TRUE(gives(int32s({2}), 2));
  EXPECT_TRUE(gives(int32s({3, 1}), 5.5));
  EXPECT_TRUE(gives(integers({1, 3}, {1, 0, 1}).cast(DType::int32), 4.5));
  EXPECT_TRUE(gives(integers({1, 1, 3}, {0, 0, 1}).cast(DType::int32), 8));
}

TEST(MultiHeadAttention, UnpacksItsOperands) {
  const SingleOp attention = op("microsoft.MultiHeadAttention", {{"num_heads", 1}});
  EXPECT_TRUE(attention.gives({floats({1, 2, 1, 3, 1}, {0, 5, 2, 0, 7, 4})}, one_sequence({3, 3})));
  EXPECT_TRUE(attention.gives({one_sequence({0}), floats({1, 2, 1, 2, 1}, {5, 2, 7, 4})},
                              one_sequence({3})));
}

TEST(MicrosoftAttention, ProjectsAndExtendsItsPast) {
  EXPECT_TRUE(op("microsoft.Attention", {{"num_heads", 1}, {"unidirectional", true}})
                  .gives_all({one_sequence({1, 4}),
                              floats({1, 3}, {0, 1, 2}),
                              vec({0, 0, 1}),
                              {},
                              floats({2, 1, 1, 1, 1}, {7, 9})},
                             {one_sequence({6, 7}), floats({2, 1, 1, 3, 1}, {7, 1, 4, 9, 3, 9})}));
}

TEST(GroupQueryAttention, WritesIntoALongerCache) {
  const Tensor keys = one_head({0, 0, 0, 0});
  const std::vector<Tensor> inputs{
      one_sequence({0}),        one_sequence({0}), one_sequence({8}), keys,
      one_head({1, 3, 50, 60}), int32s({2}),       int32s({3})};
  Properties settings{{"num_heads", 1}, {"kv_num_heads", 1}};
  EXPECT_TRUE(op("microsoft.GroupQueryAttention", settings)
                  .gives_all(inputs, {one_sequence({4}), keys, one_head({1, 3, 8, 60})}));
  settings.push_back({"local_window_size", 2});
  EXPECT_TRUE(op("microsoft.GroupQueryAttention", settings).gives(inputs, one_sequence({5.5})));
}

TEST(RotaryEmbedding, CountsOnFromAFirstPosition) {
  const SingleOp rotary = op("microsoft.RotaryEmbedding");
  std::vector<Tensor> inputs{floats({1, 2, 2}, {1, 2, 3, 4}), list({1}), floats({3, 1}, {1, 0, -1}),
                             floats({3, 1}, {0, 1, 0})};
  EXPECT_TRUE(rotary.gives(inputs, floats({1, 2, 2}, {-2, 1, -3, -4})));
  inputs[1] = list({2});
  EXPECT_TRUE(rotary.refuses(inputs, "out of range"));
  inputs[1] = list({-1});
  EXPECT_TRUE(rotary.refuses(inputs, "negative"));
}

TEST(LinearAttention, RefusesGatesThatDoNotFitItsRule) {
  const Tensor x = one_sequence({1, 2});
  const SingleOp linear = onnx(
      "LinearAttention", 27, {{"q_num_heads", 1}, {"kv_num_heads", 1}, {"update_rule", "linear"}});
  EXPECT_TRUE(linear.gives_all({x, x, x}, {one_sequence({1, 10}), one_head({5})}));
  EXPECT_TRUE(linear.refuses({x, x, x, {}, x}, "gated rules", 2));
  EXPECT_TRUE(linear.refuses({x, one_sequence({1}), x}, "does not fit", 2));
}

}  // namespace
}  // namespace opdock::test
