#include "rewritten.hpp"

namespace opdock::test {
namespace {

/// Layer normalisation as exporters spell it.
struct SpelledNorm {
  Value operator()(TestGraph& s) const {
    const Value x = is_hostile ? s.hostile_input(shape) : s.input(shape);
    const Value centered = x - reduced(x, kind, mean_axes, keep_dims);
    const Value squares = s.add("power", {centered, s.number(exponent)});
    const Value variance = reduced(squares, "mean", variance_axes, keep_dims);
    if (fetches_variance) {
      s.fetch(variance);
    }
    return centered / (variance + s.number(epsilon, epsilon_shape)).apply("sqrt");
  }

  Shape shape{5, 5, 5};
  Shape mean_axes{-1};
  Shape variance_axes{-1};
  const char* kind = "mean";
  bool keep_dims = true;
  double exponent = 2;
  double epsilon = 0.01;
  Shape epsilon_shape = {};
  bool is_hostile = false;
  bool fetches_variance = false;
};

TEST(LayerNorm, IsRecoveredOverTrailingAxes) {
  const std::vector<SpelledNorm> norms{{},
                                       {.mean_axes = {2}},
                                       {.mean_axes = {1, 2}, .variance_axes = {-1, -2}},
                                       {.mean_axes = {0, 1, 2}, .variance_axes = {0, 1, 2}},
                                       {.epsilon = 0},
                                       {.epsilon_shape = {1, 1, 1}},
                                       {.is_hostile = true}};
  for (const SpelledNorm& norm : norms) {
    EXPECT_TRUE(rewritten(norm).becomes({"layer_norm"})) << "norm " << &norm - norms.data();
  }
  EXPECT_TRUE(rewritten(SpelledNorm{}, DType::float64).becomes({"layer_norm"}));
  EXPECT_TRUE(rewritten(SpelledNorm{.fetches_variance = true}).runs("layer_norm"));
  EXPECT_TRUE(rewritten(SpelledNorm{.shape = {0, 5, 5}}).agrees());
  EXPECT_TRUE(rewritten(SpelledNorm{.shape = {5, 5, 0}}).agrees());
}

TEST(LayerNorm, LeavesNearMisses) {
  const std::vector<SpelledNorm> misses{{.mean_axes = {1}, .variance_axes = {1}},
                                        {.mean_axes = {0, 2}, .variance_axes = {0, 2}},
                                        {.mean_axes = {1, 2}},
                                        {.variance_axes = {1}},
                                        {.mean_axes = {}, .variance_axes = {}},
                                        {.kind = "sum"},
                                        {.keep_dims = false},
                                        {.exponent = 4},
                                        {.epsilon = -0.01},
                                        {.epsilon_shape = {5}},
                                        {.epsilon_shape = {1, 1, 1, 1}}};
  for (const SpelledNorm& miss : misses) {
    EXPECT_TRUE(rewritten(miss).lacks("layer_norm")) << "miss " << &miss - misses.data();
  }
}

Value row_mean(Value x) { return reduced(x, "mean", {-1}); }
Value squared(Value x) { return x * x; }
Value at_least(Value x, double floor) { return x.graph().add("maximum", {x, x.like(floor)}); }

/// Layer normalisation as versions of Keras spell it.
struct KerasNorm {
  Value operator()(TestGraph& s) const {
    const Value x = s.input({5, 5, 5});
    const Value mean = row_mean(x);
    const Value inverse =
        (variance(x, x - mean.apply("stop_gradient")) + 0.001).apply("sqrt").apply("reciprocal");
    return result(x, mean, inverse * s.weight({5}), s.weight({5}));
  }

  Value (*variance)(Value x, Value centered) = [](Value, Value c) { return row_mean(c * c); };
  Value (*result)(Value x, Value mean, Value gain, Value bias) =
      [](Value x, Value m, Value g, Value b) { return ((x - m) * g) + b; };
};

TEST(LayerNorm, IsRecoveredFromKeras) {
  const std::vector<KerasNorm> norms{
      {},
      {.variance = [](Value x, Value) { return row_mean(x * x) - squared(row_mean(x)); }},
      {.variance = [](Value,
                      Value c) { return at_least(row_mean(c * c) - squared(row_mean(c)), 0); }},
      {.result = [](Value x, Value m, Value g, Value b) { return (x * g) + (b - (m * g)); }},
      {.result = [](Value x, Value m, Value g, Value b) { return (x * g) + ((-m * g) + b); }},
      {.result = [](Value x, Value m, Value g, Value) { return (x * g) + (-m * g); }}};
  for (const KerasNorm& norm : norms) {
    EXPECT_TRUE(rewritten(norm).becomes({"layer_norm"})) << "norm " << &norm - norms.data();
  }
}

TEST(LayerNorm, LeavesNearMissesOfKeras) {
  const std::vector<KerasNorm> misses{
      {.variance = [](Value x, Value) { return row_mean(x * x); }},
      {.variance = [](Value x, Value c) { return row_mean(x * x) - squared(row_mean(c)); }},
      {.variance = [](Value,
                      Value c) { return at_least(row_mean(c * c) - squared(row_mean(c)), 0.3); }},
      {.variance =
           [](Value, Value c) {
             return at_least(row_mean(c * c) - squared(reduced(c, "mean", {1})), 0);
           }},
      {.result = [](Value x, Value m, Value g, Value b) { return (x * g) + (b + (m * g)); }},
      {.result = [](Value x, Value m, Value g, Value b) { return (x * g) + (b - (m * (g * b))); }}};
  for (const KerasNorm& miss : misses) {
    EXPECT_TRUE(rewritten(miss).lacks("layer_norm")) << "miss " << &miss - misses.data();
  }
}

TestCase after_norm(const std::function<Value(TestGraph&, Value)>& tail) {
  return rewritten([=](TestGraph& s) { return tail(s, s.input({4, 5, 5}).apply("layer_norm")); });
}

TEST(LayerNorm, TakesInAScaleAndThenABias) {
  for (const Shape& shape : {Shape{5}, Shape{1, 1, 5}}) {
    EXPECT_TRUE(after_norm([&](TestGraph& s, Value y) {
                  return s.weight(shape) + (y * s.weight(shape));
                }).becomes({"layer_norm"}));
  }
  EXPECT_TRUE(after_norm([](TestGraph& s, Value y) {
                return (y + s.weight({5})) * s.weight({5});
              }).becomes({"layer_norm", "mul"}));
  EXPECT_TRUE(after_norm([](TestGraph& s, Value y) {
                return y * s.weight({5}) * s.weight({5});
              }).becomes({"layer_norm", "mul"}));
}

TEST(LayerNorm, LeavesOtherFactors) {
  for (const Shape& shape : {Shape{}, Shape{1}, Shape{5, 1}, Shape{1, 5, 5}}) {
    EXPECT_TRUE(after_norm([&](TestGraph& s, Value y) { return y * s.weight(shape); }).stays());
  }
  EXPECT_TRUE(after_norm([](TestGraph& s, Value y) { return y * s.weight({1, 1, 1, 5}); }).stays());
  EXPECT_TRUE(after_norm([](TestGraph& s, Value y) { return y * s.overridden({5}); }).stays());
  EXPECT_TRUE(after_norm([](TestGraph& s, Value y) { return s.fetch(y) * s.weight({5}); }).stays());
  EXPECT_TRUE(after_norm([](TestGraph& s, Value y) { return s.share(y) + s.weight({5}); }).stays());
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                return s.input({1, 20}).apply("layer_norm") * s.weight({3, 20});
              }).stays());
}

}  // namespace
}  // namespace opdock::test
