// The passes that prepare exporters' spellings for the recovery of attention.
#include <opdock/compose/builders.hpp>
#include <opdock/compose/masks.hpp>

#include "rewritten.hpp"

namespace opdock::test {
namespace {

Value mixed_by(Value logits, Value values) { return product(logits.apply("softmax"), values); }

Value scores_of(Value q, Value k) { return product(q, k, {{"transpose_b", true}}) / 2; }

TEST(MaskMerging, AddsABiasAndAMaskFirst) {
  EXPECT_TRUE(tuned([](TestGraph& s) {
                const Value scores = scores_of(s.input({2, 4, 4}), s.input({2, 4, 4}));
                return mixed_by(s.input({2, 1, 4}) + (scores + s.weight({4, 4})),
                                s.input({2, 4, 4}));
              }).runs("cpu:attention"));
}

TEST(MaskMerging, AddsForAWhereOnlyIfNoNanIsOverwritten) {
  const auto overwritten = [](double fill, bool has_own_keys) {
    return tuned([=](TestGraph& s) {
      const Value x = s.input({2, 4, 4}).apply("layer_norm");
      const Value k = has_own_keys ? s.hostile_input({2, 4, 4}) : product(x, s.weight({4, 4}));
      const Value scores = scores_of(product(x, s.weight({4, 4})), k);
      const Value is_padding = compare(s.input({2, 1, 4}), "greater", 0);
      return mixed_by(where(is_padding, s.number(fill), scores), product(x, s.weight({4, 4})));
    });
  };
  constexpr double lowest = std::numeric_limits<float>::lowest();
  EXPECT_TRUE(overwritten(lowest, false).runs("cpu:attention"));
  EXPECT_TRUE(overwritten(lowest, true).lacks("cpu:attention"));
  EXPECT_TRUE(overwritten(-3, false).lacks("cpu:attention"));
}

TEST(FlattenRemoval, KeepsTheBatchAroundAGemm) {
  const auto flattened_as = [](const Shape& shape, const Shape& flat) {
    return rewritten([=](TestGraph& s) {
      const Value x = s.input(shape).apply("softmax");
      const Value y = product(reshape(x, flat), s.weight({flat.back(), flat.back()}));
      return reshape(y + s.weight({flat.back()}), {-1, 2, 12});
    });
  };
  EXPECT_TRUE(flattened_as({2, 6, 4}, {-1, 4}).runs("reshape", 1));
  EXPECT_TRUE(flattened_as({2, 3, 2, 4}, {-1, 8}).agrees());
  EXPECT_TRUE(flattened_as({2, 6, 4}, {-1, 6}).runs("reshape", 2));
}

TEST(FlattenRemoval, KeepsTheBatchAroundATranspose) {
  const auto transposed_as = [](const Shape& flat) {
    return rewritten([=](TestGraph& s) {
      const Value x = s.input({2, 3, 4, 2}).apply("softmax");
      return reshape(permuted(reshape(x, flat), {0, 2, 1}), {-1, 24});
    });
  };
  EXPECT_TRUE(transposed_as({-1, 4, 2}).runs("reshape", 1));
  EXPECT_TRUE(transposed_as({-1, 2, 4}).runs("reshape", 2));
}

}  // namespace
}  // namespace opdock::test
