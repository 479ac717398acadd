#include <gmock/gmock.h>

#include <opdock/session.hpp>

#include "rewritten.hpp"
#include "support/padded_encoder.hpp"

namespace opdock::test {
namespace {

using Masking = PaddedEncoder::Masking;
using MaskValues = std::vector<std::int64_t>;

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

/// Each is [3, 6].
const std::vector<MaskValues>& usual_masks() {
  static const std::vector<MaskValues> masks{
      {1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0},  // rows are shared
      {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1},  // no padding
      {1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0},  // one length
      {0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0, 1},  // on the left
      {1, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1, 0, 0, 1, 0, 1},  // holes
      {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1},  // too little to gain
      {1, 2, 0, 0, 0, 0, 1, -1, 1, 0, 0, 0, 2, 2, 1, 0, 0, 0},
  };
  return masks;
}

Steps steps_of(const Model& model, const Tensors& inputs) {
  Steps steps;
  model.run(inputs, {.observer = [&](const StepTiming& step) { steps.emplace(step.op); }});
  return steps;
}

/// One model runs all the masks, and so changes plans in between.
void expect_same_values(const PaddedEncoder& encoder, bool is_packed,
                        const std::vector<MaskValues>& masks = usual_masks()) {
  const Model plain = encoder.build(plain_runtime());
  const Model model = encoder.build(tuned_runtime());
  Session session(model);
  for (const MaskValues& mask : masks) {
    const Tensors inputs = PaddedEncoder::inputs({3, 6}, mask);
    const Tensor expected = plain.run(inputs).at("y");
    EXPECT_TRUE(matches(model.run(inputs).at("y"), expected)) << list_text(mask);
    EXPECT_TRUE(matches(session.run(inputs).at("y"), expected)) << list_text(mask);
  }
  EXPECT_EQ(steps_of(model, PaddedEncoder::inputs({3, 6}, masks[0])).count("token_layout"),
            is_packed ? 1 : 0);
}

TEST(TokenPacking, KeepsValuesUnderEveryKindOfMask) {
  std::vector<MaskValues> masks = usual_masks();
  masks.push_back({1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0});
  masks.push_back({1, 3, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0});
  masks.emplace_back(18, 0);
  for (const auto head :
       {PaddedEncoder::masked_sum, PaddedEncoder::first_token, PaddedEncoder::last_token}) {
    for (const Masking masking : {Masking::multiplied, Masking::chosen, Masking::overwritten,
                                  Masking::causal, Masking::biased}) {
      SCOPED_TRACE(static_cast<int>(masking));
      expect_same_values({.head = head, .masking = masking}, true, masks);
      expect_same_values({.head = head, .masking = masking, .penalty = minus_infinity}, true,
                         masks);
      expect_same_values({.head = head, .masking = masking, .declared = {3, 6}}, true, masks);
    }
  }
}

TEST(TokenPacking, TrustsAPenaltyOnlyAsFarAsTheScoresAreBounded) {
  for (const double penalty : {-10000.0, -5.0}) {
    for (const float sharpness : {1.0F, 1e5F}) {
      expect_same_values({.masking = Masking::chosen, .penalty = penalty, .sharpness = sharpness},
                         true);
    }
  }
}

TEST(TokenPacking, FollowsEachWayOfPooling) {
  const auto weights_of = [](Value mask) { return mask.apply("cast", {{"to", DType::float32}}); };
  const std::vector<PaddedEncoder::Head> heads{
      [](Value hidden, Value mask) {
        const Value is_real = compare(unsqueeze(mask, {2}), "greater", 0);
        return reduce_along("max", where(is_real, hidden, hidden.like(-9)), {1});
      },
      [&](Value hidden, Value mask) { return product(unsqueeze(weights_of(mask), {1}), hidden); },
      [](Value hidden, Value mask) {
        return PaddedEncoder::masked_sum(hidden, mask) + gather_at(hidden, 1, 4);
      },
      [](Value hidden, Value mask) {
        const Graph graph = mask.graph();
        const Value ends = graph.add(
            "slice", {hidden, graph.integers({-2}), graph.integers({99}), graph.integers({1})});
        return ends + unsqueeze(PaddedEncoder::masked_sum(hidden, mask), {1});
      }};
  for (const PaddedEncoder::Head& head : heads) {
    expect_same_values({.head = head}, true);
  }
}

TEST(TokenPacking, LeavesAModelThatReadsItsPadding) {
  expect_same_values({.head = PaddedEncoder::all_tokens}, false);
  expect_same_values({.head = [](Value hidden, Value) { return reduced(hidden, "mean", {1}); }},
                     false);
  expect_same_values({.between = [](Value x) { return x.apply("softmax", {{"axis", 1}}); }}, false);
  // As the scale of a dynamically quantised layer does.
  expect_same_values(
      {.between = [](Value x) { return x / reduced(x.apply("abs"), "max", {0, 1, 2}); }}, false);
}

TEST(TokenPacking, LeavesAReaderWhosePositionsWaitForTheLayers) {
  const auto head = [](Value hidden, Value mask) {
    const Graph graph = mask.graph();
    const Value flipped = graph.add("slice", {hidden, graph.integers({-1}), graph.integers({-99}),
                                              graph.integers({1}), graph.integers({-1})});
    return flipped + gather(hidden, flipped.apply("shape_of", {{"start", 1}, {"end", 2}}) - 1, 1);
  };
  expect_same_values({.head = head}, false);
}

TEST(TokenPacking, KeepsEachNanWithinItsItem) {
  const MaskValues& mask = usual_masks().front();
  for (const std::int64_t position : {1, 5}) {
    const PaddedEncoder encoder;
    const Tensors inputs = PaddedEncoder::inputs({3, 6}, mask);
    inputs.at("ids").data<std::int64_t>()[position] = PaddedEncoder::vocabulary - 1;
    encoder.table.values<float>().back() = std::numeric_limits<float>::quiet_NaN();
    const Tensor y = encoder.build(tuned_runtime()).run(inputs).at("y");
    EXPECT_TRUE(matches(y, encoder.build(plain_runtime()).run(inputs).at("y")));
    EXPECT_TRUE(std::isnan(y.values<float>().front()));
    EXPECT_FALSE(std::isnan(y.values<float>().back()));
  }
}

TEST(TokenPacking, LooksPastAnAbsentInputBeforeAttention) {
  const auto run = [](const Runtime& runtime) {
    const Model model = runtime.build([](Graph graph) {
      const Value x = graph.add_input("x", Type(DType::float32, {1, 4, 2}));
      const Value normed = graph.add("layer_norm", {x, Value(), graph.constant(noise({2}, 1))});
      const Value mask = graph.add_input("mask", Type(DType::float32, {1, 1, 4}));
      graph.add_output("y", graph.add("attention", {normed, normed, normed, mask}));
    });
    return model.run({{"x", noise({1, 4, 2}, 2)}, {"mask", floats({1, 1, 4}, {0, 0, 0, -3e38F})}})
        .at("y");
  };
  EXPECT_TRUE(matches(run(tuned_runtime()), run(plain_runtime())));
}

TEST(TokenPacking, KeepsANanOfTheLayersWithinItsItem) {
  const Tensors inputs{{"x", floats({2, 4, 1}, {-1, -1, -1, -1, 4, 4, 4, 4})},
                       {"mask", floats({2, 1, 4}, {0, -3e38F, -3e38F, -3e38F, 0, 0, 0, -3e38F})},
                       {"weights", floats({2, 4, 1}, {1, 0, 0, 0, 1, 1, 1, 0})}};
  const Model model = tuned_runtime().build([](Graph graph) {
    const Value x = graph.add_input("x", Type(DType::float32, {2, 4, 1}));
    const Value mask = graph.add_input("mask", Type(DType::float32, {2, 1, 4}));
    const Value weights = graph.add_input("weights", Type(DType::float32, {2, 4, 1}));
    const Value roots = product(x, graph.constant(floats({1, 1}, {4}))).apply("sqrt");
    const Value mixed = graph.add("attention", {roots, roots, roots, mask});
    graph.add_output("y", reduce_along("sum", mixed * weights, {1}));
  });
  const Tensor y = model.run(inputs).at("y");
  EXPECT_TRUE(std::isnan(y.values<float>().front()));
  EXPECT_NEAR(y.values<float>().back(), 12, 1e-4);
}

TEST(TokenPacking, HidesNoError) {
  const Model model = PaddedEncoder().build(tuned_runtime());
  Tensors inputs = PaddedEncoder::inputs({1, 4}, {1, 0, 0, 0});
  inputs.at("ids").data<std::int64_t>()[3] = PaddedEncoder::vocabulary;
  EXPECT_THAT(error_of([&] { model.run(inputs); }), testing::HasSubstr("out of range"));
  inputs["ids"] = integers({1, 3}, {1, 2, 3});
  EXPECT_THAT(error_of([&] { model.run(inputs); }), testing::HasSubstr("broadcast"));
}

TEST(TokenPacking, LetsOneMaskServeTheBatch) {
  const PaddedEncoder encoder;
  Tensors inputs = PaddedEncoder::inputs({3, 6}, usual_masks().front());
  inputs["mask"] = integers({1, 6}, {1, 1, 0, 1, 0, 0});
  EXPECT_TRUE(matches(encoder.build(tuned_runtime()).run(inputs).at("y"),
                      encoder.build(plain_runtime()).run(inputs).at("y")));
}

TEST(TokenPacking, KeepsTheBackendsFusions) {
  const Tensors inputs = PaddedEncoder::inputs({3, 6}, usual_masks().front());
  const Steps packed = steps_of(PaddedEncoder().build(tuned_runtime()), inputs);
  const Steps padded =
      steps_of(PaddedEncoder{.head = PaddedEncoder::all_tokens}.build(tuned_runtime()), inputs);
  for (const char* step : {"cpu:linear", "cpu:attention", "cpu:layer_norm", "cpu:add", "permute"}) {
    EXPECT_LE(packed.count(step), padded.count(step)) << step;
  }
  EXPECT_EQ(packed.count("take_tokens"), 2);
}

const Runtime& skipping_runtime() {
  static const Runtime runtime = [] {
    Config config;
    config.skip_padding = true;
    return Runtime(config);
  }();
  return runtime;
}

TEST(SkipPadding, GivesZerosAtPaddedPositionsAndKeepsTheOthers) {
  for (const double penalty : {-10000.0, minus_infinity}) {
    const PaddedEncoder encoder{
        .head = PaddedEncoder::all_tokens, .masking = Masking::chosen, .penalty = penalty};
    const Model plain = encoder.build(plain_runtime());
    const Model model = encoder.build(skipping_runtime());
    for (const MaskValues& mask : usual_masks()) {
      const Tensors inputs = PaddedEncoder::inputs({3, 6}, mask);
      const Tensor expected = plain.run(inputs).at("y");
      for (std::int64_t index = 0; index < expected.size(); ++index) {
        expected.data<float>()[index] *= mask[index / PaddedEncoder::width] != 0 ? 1.0F : 0.0F;
      }
      EXPECT_TRUE(matches(model.run(inputs).at("y"), expected)) << list_text(mask);
    }
  }
}

TEST(SkipPadding, KeepsTheQueriesOfACrossAttention) {
  const auto run = [](const Runtime& runtime) {
    const Model model = runtime.build([](Graph graph) {
      const auto projected = [&](const char* name) {
        return product(graph.add_input(name, Type(DType::float32, {1, 4, 2})),
                       graph.constant(noise({2, 2}, 1)));
      };
      const Value queries = projected("target");
      const Value keys = projected("source");
      const Value mask = graph.add_input("mask", Type(DType::float32, {1, 1, 4}));
      graph.add_output("y", graph.add("attention", {queries, keys, keys, mask}));
    });
    const Tensors inputs{{"target", noise({1, 4, 2}, 2)},
                         {"source", noise({1, 4, 2}, 3)},
                         {"mask", floats({1, 1, 4}, {0, 0, -3e38F, -3e38F})}};
    return model.run(inputs).at("y");
  };
  EXPECT_TRUE(matches(run(skipping_runtime()), run(plain_runtime())));
}

TEST(SkipPadding, ChangesNothingThatIsComputedFromPaddedPositions) {
  const PaddedEncoder encoder{.head = [](Value x, Value) { return reduced(x, "mean", {1}); }};
  const Tensors inputs = PaddedEncoder::inputs({3, 6}, usual_masks().front());
  EXPECT_TRUE(matches(encoder.build(skipping_runtime()).run(inputs).at("y"),
                      encoder.build(plain_runtime()).run(inputs).at("y")));
}

}  // namespace
}  // namespace opdock::test
