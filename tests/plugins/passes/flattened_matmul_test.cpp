#include "rewritten.hpp"

namespace opdock::test {
namespace {

/// A biased product of x, flattened to rows of 6, with weights of 6 by 6.
struct FlattenedProduct {
  Value operator()(TestGraph& s) const {
    const Value x = s.input(from);
    const Value rows = x.apply("reshape", {{"shape", Shape{-1, 6}}});
    const Value flat = product(rows, s.weight({6, 6}), {{"transpose_b", transposes}});
    const Value sizes =
        s.add("concat", {x.apply("shape_of", {{"end", 1}}), x.graph().integers(to)}, {{"axis", 0}});
    const Value y = s.add("reshape", {fetches_flat ? s.fetch(flat) : flat, sizes});
    return y + s.weight(bias);
  }

  Shape from{2, 4, 6};
  Shape to{4, 6};  ///< after the batch
  Shape bias{6};
  bool transposes = false;
  bool fetches_flat = false;
};

TEST(FlattenedProducts, BecomeOneLinearLayer) {
  EXPECT_TRUE(tuned(FlattenedProduct{}).becomes({"cpu:linear"}));
  EXPECT_TRUE(tuned(FlattenedProduct{.from = {2, 4, 2, 3}}).becomes({"reshape", "cpu:linear"}));
  EXPECT_TRUE(
      tuned(FlattenedProduct{.to = {4, 2, 3}, .bias = {2, 3}}).becomes({"cpu:linear", "reshape"}));
  EXPECT_TRUE(rewritten(FlattenedProduct{.to = {4, 2, 3}, .bias = {3}})
                  .becomes({"matmul", "reshape", "add"}));
  EXPECT_TRUE(rewritten(FlattenedProduct{.from = {0, 4, 2, 3}}).agrees());
}

TEST(FlattenedProducts, LeavesNearMisses) {
  const std::vector<FlattenedProduct> misses{{.to = {2, 2, 6}},
                                             {.from = {2, 6, 4}},
                                             {.to = {6, 4}, .bias = {4}},
                                             {.transposes = true},
                                             {.fetches_flat = true}};
  for (const FlattenedProduct& miss : misses) {
    EXPECT_TRUE(rewritten(miss).runs("reshape", 2)) << "miss " << &miss - misses.data();
  }
}

}  // namespace
}  // namespace opdock::test
