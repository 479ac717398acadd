#include "rewritten.hpp"

namespace opdock::test {
namespace {

using Tail = std::function<Value(TestGraph&, Value)>;

/// The result is [4, 4, 4, 4], so that a constant along a wrong axis still fits.
TestCase after_convolution(const Tail& tail, bool has_bias = true, DType dtype = DType::float32) {
  const auto body = [=](TestGraph& s) {
    const Values inputs{s.input({4, 6, 5, 5}), s.weight({4, 3, 2, 2}),
                        has_bias ? s.weight({4}) : Value()};
    return tail(s, s.add("convolution", inputs, {{"groups", 2}}));
  };
  return rewritten(body, dtype);
}

TestCase after_product(const Tail& tail, const Shape& input = {5, 5, 5}, bool transposes = false) {
  return rewritten([=](TestGraph& s) {
    return tail(s, product(s.input(input), s.weight({5, 5}), {{"transpose_b", transposes}}));
  });
}

Value batch_norm_of(TestGraph& s, Value x, std::int64_t channels) {
  return s.add("batch_norm", {x, s.weight({channels}), s.weight({channels}), s.weight({channels}),
                              s.weight({channels}, 0.5, 2)});
}

TEST(BatchNormFolding, FoldsIntoAConvolution) {
  const Tail tail = [](TestGraph& s, Value y) { return batch_norm_of(s, y, 4); };
  EXPECT_TRUE(after_convolution(tail).becomes({"convolution"}));
  EXPECT_TRUE(after_convolution(tail, false).becomes({"convolution"}));
  EXPECT_TRUE(after_convolution(tail, true, DType::float64).becomes({"convolution"}));
  EXPECT_TRUE(
      after_convolution(tail, true, DType::float16).becomes({"cast", "convolution", "cast"}));
}

TEST(BatchNormFolding, FoldsEachOperationWithEachChannelShape) {
  for (const char* op : {"add", "sub", "mul", "div"}) {
    for (const Shape& shape : {Shape{}, Shape{1}, Shape{4, 1, 1}, Shape{1, 4, 1, 1}}) {
      const Tail tail = [&](TestGraph& s, Value y) {
        return s.add(op, {y, s.weight(shape, 2, 3)});
      };
      EXPECT_TRUE(after_convolution(tail).becomes({"convolution"})) << op << to_string(shape);
      EXPECT_TRUE(after_convolution(tail, false).becomes({"convolution"}))
          << op << to_string(shape);
    }
  }
}

TEST(BatchNormFolding, FoldsIntoAProduct) {
  const Tail affine = [](TestGraph& s, Value y) {
    return ((s.weight({5}) * (s.weight({5}) + y)) - s.weight({5})) / s.weight({5}, 1, 2);
  };
  EXPECT_TRUE(after_product(affine).becomes({"add", "matmul"}));
  EXPECT_TRUE(after_product(affine, {5, 5}, true).becomes({"add", "matmul"}));
  EXPECT_TRUE(after_product(affine, {5}).agrees());
  EXPECT_TRUE(after_product(affine, {0, 5}).agrees());
  const Tail norm = [](TestGraph& s, Value y) { return batch_norm_of(s, y, 5); };
  EXPECT_TRUE(after_product(norm, {5, 5}).becomes({"add", "matmul"}));
  EXPECT_TRUE(after_product(norm, {5, 5, 5}).stays());
}

TEST(BatchNormFolding, LeavesNearMissesAfterAConvolution) {
  const std::vector<Tail> misses{
      [](TestGraph& s, Value y) { return y * s.weight({4}); },
      [](TestGraph& s, Value y) { return y + s.weight({4, 1}); },
      [](TestGraph& s, Value y) { return y * s.weight({4, 1, 1, 1}); },
      [](TestGraph& s, Value y) { return y * s.weight({4, 4, 1}); },
      [](TestGraph& s, Value y) { return y * s.weight({1, 1, 4, 1, 1}); },
      [](TestGraph& s, Value y) { return s.weight({4, 1, 1}) - y; },
      [](TestGraph& s, Value y) { return s.weight({4, 1, 1}) / y; },
      [](TestGraph& s, Value y) { return y * s.overridden({4, 1, 1}); },
      [](TestGraph& s, Value y) { return s.fetch(y) * 2; },
      [](TestGraph& s, Value y) { return s.share(y) + 2; },
      [](TestGraph&, Value y) { return y.apply("relu") * -2; },
      [](TestGraph&, Value y) { return y / 0; },
      [](TestGraph&, Value y) { return y * std::numeric_limits<double>::infinity(); }};
  for (const Tail& miss : misses) {
    EXPECT_TRUE(after_convolution(miss).stays()) << "miss " << &miss - misses.data();
  }
  EXPECT_TRUE(
      after_convolution([](TestGraph&, Value y) { return y / 2; }, true, DType::int32).stays());
}

TEST(BatchNormFolding, LeavesNearMissesAfterAProduct) {
  EXPECT_TRUE(after_product([](TestGraph& s, Value y) { return y * s.weight({5, 1}); }).stays());
  EXPECT_TRUE(
      after_product([](TestGraph& s, Value y) { return (y + s.weight({5, 1})) * 2; }).stays());
  EXPECT_TRUE(after_product([](TestGraph& s, Value y) { return (y + s.input({5})) * 2; }).stays());
  EXPECT_TRUE(after_product([](TestGraph& s, Value y) { return s.fetch(y + 3) * 2; }).stays());
}

TEST(BatchNormFolding, LeavesLayersThatItCannotChange) {
  const std::vector<Body> layers{
      [](TestGraph& s) {
        return s.add("convolution", {s.input({1, 2, 9}), s.overridden({4, 2, 3})});
      },
      [](TestGraph& s) {
        return s.add("convolution", {s.input({1, 2, 9}), s.weight({4, 2, 3}), s.overridden({4})});
      },
      [](TestGraph& s) { return product(s.weight({5, 5}), s.input({5, 5})); },
      [](TestGraph& s) { return product(s.input({5, 5}), s.weight({2, 5, 5})); },
      [](TestGraph& s) { return product(s.input({20, 5}), s.weight({5})); }};
  for (const Body& layer : layers) {
    EXPECT_TRUE(rewritten([&](TestGraph& s) { return layer(s) * 2; }).stays())
        << "layer " << &layer - layers.data();
  }
}

TEST(BatchNormFolding, DoesNotWidenALayerOfOneChannel) {
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                return product(s.input({20, 5}), s.weight({5, 1})) * s.weight({3});
              }).stays());
}

TEST(BatchNormFolding, LeavesSharedWeightsAsTheyWere) {
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                const Value weights = s.fetch(s.weight({5, 5}));
                return product(product(s.input({5, 5}), weights) * 3, weights) * 2;
              }).becomes({"matmul", "matmul"}));
}

TEST(BatchNormFolding, KeepsEmptyAndSpecialValues) {
  for (const Shape& weights : {Shape{5, 0}, Shape{0, 5}}) {
    EXPECT_TRUE(rewritten([&](TestGraph& s) {
                  return (product(s.input({4, weights[0]}), s.weight(weights)) - 1) * 2;
                }).agrees());
  }
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                return product(s.hostile_input({9, 5}), s.weight({5, 5})) * s.weight({5});
              }).becomes({"matmul"}));
}

}  // namespace
}  // namespace opdock::test
