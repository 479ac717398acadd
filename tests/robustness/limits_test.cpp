// What a run may ask for.
#include "models.hpp"

namespace opdock::test {
namespace {

Runtime runtime_with(const Limits& limits) {
  Config config;
  config.limits = limits;
  return Runtime(config);
}

const Runtime& small_runtime() {
  static const Runtime runtime = runtime_with({.memory = 8U << 20U, .rank = 10, .nesting = 16});
  return runtime;
}

auto names_limit(const char* key) {
  return testing::HasSubstr(message("`limits: {", key, ": ...}`"));
}

TEST(MemoryLimit, CountsWhatALoopGathers) {
  const Model model = loop_model(small_runtime(), [](Value x) { return x + 1; }, true);
  for (const std::int64_t size : {0, 1, 50'000}) {
    for (const std::int64_t count : {std::int64_t{60'000}, endless}) {
      EXPECT_THAT(error_of([&] { model.run(loop_inputs(count, noise({size}, 1))); }),
                  names_limit("memory"));
    }
  }
  EXPECT_TRUE(matches(model.run(loop_inputs(2, floats({1}, {5}))).at("y"), floats({2, 1}, {6, 7})));
}

TEST(MemoryLimit, DoesNotCountWhatALoopHasReleased) {
  const Model model = loop_model(small_runtime(), [](Value x) { return x + 1; });
  const Tensor x = Tensor::zeros(DType::float32, {250'000});
  EXPECT_EQ(model.run(loop_inputs(100, x)).at("y").values<float>().back(), 100);
}

TEST(MemoryLimit, DoesNotCountTheResultsOfEarlierRuns) {
  const Model model = model_of(small_runtime(), [](Value x) { return x + 1; });
  const Tensor x = Tensor::zeros(DType::float32, {1'000'000});
  std::vector<Tensor> kept(5);
  for (Tensor& result : kept) {
    result = model.run({{"x", x}}).at("y");
    EXPECT_EQ(result.values<float>().back(), 1);
  }
}

TEST(MemoryLimit, EndsATensorOrStringThatDoubles) {
  const Model numbers = loop_model(
      small_runtime(), [](Value x) { return x.graph().add("concat", {x, x}, {{"axis", 0}}); });
  EXPECT_THAT(error_of([&] { numbers.run(loop_inputs(100, floats({1}, {1}))); }),
              names_limit("memory"));
  const Model text =
      loop_model(small_runtime(), [](Value x) { return x.graph().add("string_concat", {x, x}); });
  EXPECT_THAT(error_of([&] { text.run(loop_inputs(100, Tensor::of<std::string>({"a"}))); }),
              names_limit("memory"));
}

TEST(MemoryLimit, CountsEveryCopyOfAString) {
  const Model model = model_of(
      small_runtime(),
      [](Value x) { return x.graph().add("concat", Values(1000, x), {{"axis", 0}}); },
      DType::string);
  const Tensor long_text = Tensor::of<std::string>({std::string(100'000, 'a')});
  EXPECT_THAT(error_of([&] { model.run({{"x", long_text}}); }), names_limit("memory"));
}

TEST(MemoryLimit, LeavesRoomForASmallModelsPackedWeights) {
  const Model model = model_of(small_runtime(), [](Value x) {
    return x.graph().add("matmul",
                         {x, x.graph().constant(Tensor::zeros(DType::float32, {256, 256}))});
  });
  EXPECT_TRUE(matches(model.run({{"x", noise({2, 256}, 1)}}).at("y"),
                      Tensor::zeros(DType::float32, {2, 256})));
}

TEST(MemoryLimit, HoldsForSingleOps) {
  const Tensor column = noise({4096, 1}, 1);
  const Tensor row = noise({1, 4096}, 2);
  EXPECT_THAT(error_of([&] { small_runtime().factory().op("add").bind({column, row}).run(); }),
              names_limit("memory"));
}

TEST(RankLimit, EndsALoopThatAddsAxes) {
  const Model model = loop_model(small_runtime(), [](Value x) {
    return x.graph().add_foreign({"onnx", "", "Unsqueeze", 11, "node"}, {x}, {{"axes", Shape{0}}},
                                 1)[0];
  });
  EXPECT_EQ(model.run(loop_inputs(10, Tensor::of(1.0F))).at("y").rank(), 10);
  EXPECT_THAT(error_of([&] { model.run(loop_inputs(11, Tensor::of(1.0F))); }), names_limit("rank"));
}

TEST(NestingLimit, HoldsForSequencesWithinEachOther) {
  const auto nest = [](int depth) {
    small_runtime().build([&](Graph) {
      Tensor nested = Tensor::of(1.0F);
      for (int level = 0; level < depth; ++level) {
        nested = Tensor::container(DType::sequence, {nested});
      }
    });
  };
  EXPECT_NO_THROW(nest(16));
  EXPECT_THAT(error_of([&] { nest(17); }), names_limit("nesting"));
}

TEST(Limits, ThatTheCoreCannotBearAreRefused) {
  EXPECT_THAT(error_of([] { runtime_with({.rank = 65}); }), testing::HasSubstr("rank limit"));
  EXPECT_THAT(error_of([] { runtime_with({.nesting = 1000}); }),
              testing::HasSubstr("nesting limit"));
}

}  // namespace
}  // namespace opdock::test
