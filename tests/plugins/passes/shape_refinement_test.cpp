#include "rewritten.hpp"

namespace opdock::test {
namespace {

/// Adds the first piece to the one at `position`.
TestCase pieces(const Tensor& sizes, std::int64_t position, const Properties& properties) {
  return rewritten([=](TestGraph& s) {
    const Value sequence = s.add(
        "sequence_split", {s.input({2, 7, 3}), sizes ? s.constant(sizes) : Value()}, properties);
    const auto piece = [&](std::int64_t index) {
      return s.add("sequence_at", {sequence, s.constant(Tensor::of(index))});
    };
    return piece(0).apply("exp") + piece(position);
  });
}

TEST(ShapeRefinement, SplitsWithNoSequence) {
  const Properties rows{{"axis", 1}};
  EXPECT_TRUE(pieces(Tensor::of(3), 1, rows).becomes({"split", "exp", "add"}));
  EXPECT_TRUE(pieces(Tensor::of(3), -1, rows).becomes({"split", "exp", "add"}));
  EXPECT_TRUE(pieces(Property(Shape{1, 0, 6}), 2, rows).becomes({"split", "exp", "add"}));
  EXPECT_TRUE(pieces({}, -2, {{"axis", -1}, {"keep_dims", false}}).lacks("sequence_split"));
  EXPECT_TRUE(pieces({}, 1, {{"axis", 0}}).agrees());
}

TEST(ShapeRefinement, KeepsTheErrorsOfASequence) {
  const Properties rows{{"axis", 1}};
  EXPECT_THROW(pieces(Tensor::of(3), 3, rows).run(), Error);
  EXPECT_THROW(pieces(Tensor::of(0), 0, rows).run(), Error);
  EXPECT_THROW(pieces(Property(Shape{1, -1}), 1, rows).run(), Error);
  EXPECT_THROW(pieces(Property(Shape{1, 5}), 1, rows).run(), Error);
}

TEST(ShapeRefinement, KeepsASequenceThatIsReadWhole) {
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                const Value sequence = s.add("sequence_split", {s.input({2, 7})}, {{"axis", 1}});
                s.fetch(s.add("sequence_at", {sequence, s.constant(Tensor::of(0))}));
                return sequence.apply("sequence_concat", {{"axis", 0}});
              }).runs("sequence_split"));
}

Value reshaped_to(Value x, const Values& sizes) {
  const Value list = x.graph().add("concat", sizes, {{"axis", 0}});
  return x.graph().add("reshape", {x, list}, {{"copy_zeros", true}});
}

Value size_of_axis(Value x, int axis) {
  return x.apply("shape_of", {{"start", axis}, {"end", axis + 1}});
}

TEST(ShapeRefinement, FindsTheChannelsOfAnImageThatWasFlattened) {
  const auto restored = [](int height_axis) {
    return rewritten([=](TestGraph& s) {
      const Value image = s.add("convolution", {s.input({2, 3, 6, 10}), s.weight({8, 3, 3, 3})});
      const Value open = image.graph().integers({-1});
      const Value batch = size_of_axis(image, 0);
      const Value flat = reshaped_to(image, {batch, size_of_axis(image, 1), open}).apply("exp");
      const Value again = reshaped_to(
          flat, {batch, open, size_of_axis(image, height_axis), size_of_axis(image, 3)});
      // The slice is dropped only if the channels are known, two nodes after the reshape.
      const Graph graph = image.graph();
      return s.add("slice", {again.apply("abs"), graph.integers({0}), graph.integers({8}),
                             graph.integers({1})});
    });
  };
  EXPECT_TRUE(restored(2).agrees());
  EXPECT_EQ(restored(2).run(Declared::rank).steps.count("slice"), 0);
  EXPECT_TRUE(restored(3).agrees());
  EXPECT_EQ(restored(3).run(Declared::rank).steps.count("slice"), 1);
}

TEST(ShapeRefinement, StillCopiesASizeForAZero) {
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                const Value x = s.input({2, 3, 4});
                const Value zero = size_of_axis(s.input({0}), 0);
                return reshaped_to(x, {size_of_axis(x, 0), zero, x.graph().integers({-1})});
              }).agrees());
}

}  // namespace
}  // namespace opdock::test
