// Queries and keys of zero weigh every visible value alike, so the results here are plain means.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

Tensor single_head(const std::vector<float>& values) {
  return floats({1, 1, std::ssize(values), 1}, values);
}

TEST(OnnxAttention, GivesZerosToAQueryThatSeesNoKey) {
  const Tensor zeros = single_head({0, 0, 0});
  EXPECT_TRUE(onnx("Attention", 23, {{"is_causal", 1}})
                  .gives({zeros, zeros, single_head({9, 2, 4}), bools({false, true, true})},
                         single_head({0, 2, 3})));
}

TEST(OnnxAttention, PadsAShortMaskFromOpset24) {
  const std::vector<Tensor> inputs{single_head({0}), single_head({0, 0}), single_head({2, 4}),
                                   vec({0})};
  EXPECT_TRUE(onnx("Attention", 23).gives(inputs, single_head({3})));
  EXPECT_TRUE(onnx("Attention", 24).gives(inputs, single_head({2})));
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
  const Tensor zeros = single_head({0, 0});
  const Tensor values = single_head({2, 4});
  EXPECT_TRUE(causal.gives_all({zeros, zeros, values, {}, single_head({}), single_head({})},
                               {single_head({2, 3}), zeros, values}));
  const Tensor none = counting({0, 1, 2, 1});
  EXPECT_TRUE(causal.gives({none, none, none}, none));
}

TEST(OnnxAttention, TakesCausalQueriesAsTheLastOfTheUnpaddedKeys) {
  EXPECT_TRUE(onnx("Attention", 24, {{"is_causal", 1}})
                  .gives({single_head({0, 0}),
                          single_head({0, 0, 0, 0}),
                          single_head({1, 3, 8, 50}),
                          {},
                          {},
                          {},
                          list({3})},
                         single_head({2, 4})));
}

TEST(OnnxAttention, RefusesALengthBeyondItsKeys) {
  const Tensor x = single_head({0, 0});
  EXPECT_TRUE(onnx("Attention", 24).refuses({x, x, x, {}, {}, {}, list({3})}, "length"));
  EXPECT_TRUE(onnx("Attention", 24).refuses({x, x, x, {}, {}, {}, list({-1})}, "length"));
}

}  // namespace
}  // namespace opdock::test
