#include "rewritten.hpp"

namespace opdock::test {
namespace {

using Stage = std::function<Value(TestGraph&, Value)>;

Value unchanged(TestGraph& /*test_graph*/, Value value) { return value; }

/// Attention as exporters spell it. Every size is 4, so that a wrong axis still fits.
struct SpelledAttention {
  Value operator()(TestGraph& s) const {
    const Value q = operands(s, s.input(shape));
    const Value k = operands(s, permuted(s.input(shape), key_order));
    const Value logits = scores(s, product(q, k, scoring));
    return product(weights(s, logits.apply("softmax", {{"axis", axis}})), s.input(shape), mixing);
  }

  Shape shape{4, 4, 4, 4};
  Stage operands = unchanged;
  Shape key_order{0, 1, 3, 2};
  Properties scoring = {};
  Stage scores = unchanged;
  std::int64_t axis = -1;
  Stage weights = unchanged;
  Properties mixing = {};
};

TEST(Attention, IsRecoveredWithItsScaleAndMask) {
  const std::vector<SpelledAttention> spellings{
      {},
      {.axis = 3},
      {.key_order = {0, 2, 3, 1}},
      {.key_order = {0, 1, 2, 3}, .scoring = {{"transpose_b", true}}},
      {.operands = [](TestGraph&, Value x) { return x * 1.7; }},
      {.scores = [](TestGraph&, Value x) { return permuted(x, {0, 1, 3, 2}) / 2; }},
      {.scores = [](TestGraph&, Value x) { return -3 * x / 2; }},
      {.scores = [](TestGraph& s, Value x) { return (x / 2) + s.input({4, 1, 1, 4}); }},
      {.scores = [](TestGraph& s, Value x) { return s.weight({4, 4}) + (x * 2); }},
      {.scores = [](TestGraph& s, Value x) { return x + s.input({2, 1, 1, 4, 1}); }},
      {.scores = [](TestGraph& s, Value x) { return x + s.hostile_input({4, 4, 4}); }}};
  for (const SpelledAttention& spelling : spellings) {
    EXPECT_TRUE(tuned(spelling).becomes({"cpu:attention"}))
        << "spelling " << &spelling - spellings.data();
    EXPECT_TRUE(rewritten(spelling, DType::float64).agrees());
  }
  EXPECT_TRUE(tuned(SpelledAttention{.shape = {0, 4, 4, 4}}).agrees());
}

Value nans_replaced(Value x, Value tested, double number) {
  return x.graph().add("where", {tested.apply("is_nan"), x.like(number), x});
}

TEST(Attention, KeepsPyTorchsZerosForRowsThatAreWhollyMasked) {
  const Stage masked = [](TestGraph& s, Value x) {
    const float lowest = -std::numeric_limits<float>::infinity();
    return x + s.feed(floats({4, 1}, {0, lowest, 0, lowest}));
  };
  const SpelledAttention guarded{
      .scores = masked, .weights = [](TestGraph&, Value x) { return nans_replaced(x, x, 0); }};
  EXPECT_TRUE(tuned(guarded).becomes({"cpu:attention"}));
  EXPECT_TRUE(rewritten(guarded).agrees());
  for (const Stage& miss : std::vector<Stage>{
           [](TestGraph&, Value x) { return nans_replaced(x, x, 1); },
           [](TestGraph&, Value x) { return nans_replaced(x, x.apply("log").apply("log"), 0); },
           [](TestGraph& s, Value x) { return nans_replaced(s.fetch(x), x, 0); }}) {
    EXPECT_TRUE(tuned(SpelledAttention{.scores = masked, .weights = miss}).lacks("cpu:attention"));
  }
}

TEST(Attention, TakesOneQueryAtATime) {
  EXPECT_TRUE(tuned([](TestGraph& s) {
                const Value keys = permuted(s.input({2, 3, 37, 70}), {0, 1, 3, 2});
                const Value scores = product(s.input({2, 3, 2, 70}), keys) + s.input({2, 1, 2, 37});
                return product(scores.apply("softmax"), s.input({2, 1, 37, 83}));
              }).becomes({"cpu:attention"}));
}

TEST(Attention, IsRecoveredFromEinsums) {
  const auto einsum = [](const char* equation, Value a, Value b) {
    return a.graph().add("einsum", {a, b}, {{"equation", equation}});
  };
  for (const char* scoring : {"btnh,bsnh->bnts", "bsnh,btnh->bnts"}) {
    EXPECT_TRUE(tuned([&](TestGraph& s) {
                  const Value x = s.input({2, 4, 4, 4});
                  const Value scores = einsum(scoring, x, x.apply("tanh")) * 0.5;
                  return einsum("bnts,bsnh->btnh", scores.apply("softmax"), x.apply("abs"));
                }).runs("cpu:attention"))
        << scoring;
  }
}

TEST(Attention, LeavesNearMisses) {
  const std::vector<SpelledAttention> misses{
      {.axis = 2},
      {.scores = [](TestGraph&, Value x) { return permuted(x, {1, 0, 3, 2}); }},
      {.scoring = {{"transpose_a", true}}},
      {.mixing = {{"transpose_a", true}}},
      {.mixing = {{"transpose_b", true}}},
      {.scores = [](TestGraph& s, Value x) { return x * s.weight({4, 1, 1}); }},
      {.scores = [](TestGraph& s, Value x) { return x * s.number(2, {1, 1, 1, 1, 1}); }},
      {.scores = [](TestGraph& s, Value x) { return x * s.overridden({}); }},
      {.scores = [](TestGraph&, Value x) { return 0.01 / x; }},
      {.scores = [](TestGraph&, Value x) { return x * 0; }},
      {.scores = [](TestGraph&, Value x) { return x / 0; }},
      {.scores = [](TestGraph& s, Value x) { return (x + s.input({4, 4})) * 2; }},
      {.scores = [](TestGraph& s, Value x) { return x - s.input({4, 4}); }},
      {.scores = [](TestGraph&, Value x) { return x + x; }},
      {.scores = [](TestGraph& s, Value x) { return s.fetch(x) * 2; }},
      {.scores = [](TestGraph& s, Value x) { return s.share(x * 2); }},
      {.weights = [](TestGraph& s, Value x) { return s.fetch(x); }},
      {.weights = [](TestGraph& s, Value x) { return s.share(x); }}};
  for (const SpelledAttention& miss : misses) {
    EXPECT_TRUE(tuned(miss).lacks("cpu:attention")) << "miss " << &miss - misses.data();
  }
}

TEST(Attention, LeavesProductsWithVectors) {
  EXPECT_TRUE(tuned([](TestGraph& s) {
                return product(product(s.input({5, 5}), s.input({5, 5})).apply("softmax"),
                               s.input({5}));
              }).lacks("cpu:attention"));
  EXPECT_TRUE(tuned([](TestGraph& s) {
                return product(product(s.input({5, 5, 5}), s.input({5})).apply("softmax"),
                               s.input({5, 5}));
              }).lacks("cpu:attention"));
}

TEST(Attention, TakesHalvesWhoseUnscaledProductIsBeyondTheirRange) {
  const auto body = [](TestGraph& s) {
    const Value q = s.input({4, 8}, 200, 300) / 256;
    const Value k = s.input({8, 4}, 200, 300) / 256;
    return product(product(q, k).apply("softmax"), s.input({4, 8}));
  };
  EXPECT_TRUE(TestCase(tuned_runtime(), body, DType::float16).runs("cpu:attention"));
}

}  // namespace
}  // namespace opdock::test
