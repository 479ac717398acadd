// The factory's own duties: destinations, caching and errors. tests/plugins has the ops' values.
#include <gmock/gmock.h>

#include <thread>

#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Factories : public testing::TestWithParam<bool> {
 protected:
  const Factory factory = (GetParam() ? tuned_runtime() : plain_runtime()).factory();
};

INSTANTIATE_TEST_SUITE_P(PlainAndTuned, Factories, testing::Bool());

TEST_P(Factories, WritesIntoEitherOperand) {
  const Tensor x = floats({3}, {1, 2, 3});
  const Tensor y = floats({3}, {10, 20, 30});
  EXPECT_EQ(factory.transform("sub", x, y, y).run().raw(), y.raw());
  EXPECT_TRUE(matches(y, floats({3}, {-9, -18, -27})));
  EXPECT_TRUE(matches(x, floats({3}, {1, 2, 3})));
  factory.transform("mul", x, x).run();
  EXPECT_TRUE(matches(x, floats({3}, {1, 4, 9})));
}

TEST_P(Factories, WritesIntoMemoryThatOverlapsAnInput) {
  constexpr std::int64_t size = 100'000;
  const Tensor memory = noise({size + 1}, 1);
  const Tensor x = Tensor::wrap(DType::float32, {size}, memory.data<float>());
  const Tensor shifted = Tensor::wrap(DType::float32, {size}, memory.data<float>() + 1);
  const Tensor expected = factory.op("neg").bind({x}).run();
  factory.transform("neg", x, {}, shifted).run();
  EXPECT_TRUE(matches(shifted, expected));
}

TEST_P(Factories, AddsARowOfXToXInPlace) {
  const Tensor x = floats({2, 2}, {1, 2, 3, 4});
  factory.transform("add", x, Tensor::wrap(DType::float32, {2}, x.data<float>())).run();
  EXPECT_TRUE(matches(x, floats({2, 2}, {2, 4, 4, 6})));
}

TEST_P(Factories, TransposesAndMultipliesOntoTheirInput) {
  const Tensor x = floats({2, 2}, {1, 2, 3, 4});
  factory.shape("transpose", x, x).run();
  EXPECT_TRUE(matches(x, floats({2, 2}, {1, 3, 2, 4})));
  factory.accumulation("mmul", x, x, x).run();
  EXPECT_TRUE(matches(x, floats({2, 2}, {7, 15, 10, 22})));
}

TEST_P(Factories, GivesNewResultsTheirOwnMemory) {
  const Tensor x = floats({2}, {1, 2});
  factory.op("identity").bind({x}).run().data<float>()[0] = 5;
  factory.shape("reshape", x, {}, {Shape{2, 1}}).run().data<float>()[1] = 5;
  EXPECT_TRUE(matches(x, floats({2}, {1, 2})));
}

TEST_P(Factories, ReadsTheElementsAtEachRun) {
  const Tensor x = floats({2}, {1, 2});
  const Op doubling = factory.scalar("mul_scalar", x, 2);
  doubling.run();
  doubling.run();
  EXPECT_TRUE(matches(x, floats({2}, {4, 8})));
}

TEST_P(Factories, NeverReusesAnotherCallsSettings) {
  for (int round = 0; round < 150; ++round) {
    const auto value = static_cast<float>(round);
    EXPECT_EQ(factory.scalar("add_scalar", Tensor::of(1.0F), round).run().scalar<float>(),
              value + 1);
    EXPECT_EQ(factory.scalar("add_scalar", Tensor::of(1), round).run().scalar<float>(), value + 1);
    EXPECT_EQ(factory.transform("relu", Tensor::of(-1.0F), {round}).run().scalar<float>(), value);
    const Tensor ones = floats({round}, std::vector<float>(round, 1));
    EXPECT_EQ(factory.accumulation("sum", ones).run().scalar<float>(), value);
  }
}

TEST_P(Factories, KeepsNoHoldOnAnExtra) {
  const Tensor cutoff = Tensor::of(7.25);
  factory.transform("relu", Tensor::of(0.0F), {}, {}, {cutoff}).run();
  *cutoff.data<double>() = 9;
  EXPECT_EQ(factory.transform("relu", Tensor::of(0.0F), {7.25}).run().scalar<float>(), 7.25F);
}

TEST_P(Factories, KeepsItsPropertiesWhenTheirTensorsAreWritten) {
  const Tensor alpha = Tensor::of(0.5);
  const Tensor x = floats({1}, {-8});
  Op set = factory.op("leakyrelu");
  set.set_properties({{"alpha", alpha}});
  Op extra = factory.transform("leakyrelu", x, {}, x.clone(), {alpha});
  *alpha.data<double>() = 9;
  EXPECT_TRUE(matches(set.bind({x}).run(), floats({1}, {-4})));
  EXPECT_TRUE(matches(extra.bind({x}).run(), floats({1}, {-4})));
}

TEST_P(Factories, LimitsTheNumberOfOutputs) {
  EXPECT_THAT(error_of([&] { factory.op("split").bind({floats({1}, {1})}, {}, 1U << 30U); }),
              AllOf(StartsWith("split: "), HasSubstr("expansion limit")));
}

TEST_P(Factories, WritesIntoAnItemOfASequence) {
  const Tensor whole = floats({2}, {1, 2});
  const auto item = [&](int index) {
    return Tensor::wrap(DType::float32, {1}, whole.data<float>() + index);
  };
  const Tensor swapped = Tensor::container(DType::sequence, {item(1), item(0)});
  factory.op("sequence_concat").set_properties({{"axis", 0}}).bind({swapped}, whole).run();
  EXPECT_TRUE(matches(whole, floats({2}, {2, 1})));
}

TEST_P(Factories, ChecksTheZOfAReductionAsFarAsItCan) {
  const Tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor z = floats({3}, {0, 0, 0});
  EXPECT_THAT(error_of([&] { factory.accumulation("sum", x, {}, noise({4}, 1)); }),
              StartsWith("sum"));
  const Op sum = factory.accumulation("sum", x, {}, z);
  EXPECT_THAT(error_of([&] { sum.run({1}); }), AllOf(StartsWith("sum"), HasSubstr("[2]")));
  EXPECT_THAT(error_of([&] { sum.run(); }), StartsWith("sum"));
  EXPECT_TRUE(matches(z, floats({3}, {0, 0, 0})));
  sum.run({0});
  EXPECT_TRUE(matches(z, floats({3}, {5, 7, 9})));
}

TEST_P(Factories, RefusesAtCreationAndNamesTheOp) {
  const Tensor x = floats({2}, {-1, 2});
  EXPECT_THAT(error_of([&] { factory.transform("rleu", x); }), HasSubstr("did you mean 'relu'"));
  EXPECT_THAT(error_of([&] { factory.scalar("relu", x, 1); }),
              AllOf(StartsWith("relu"), HasSubstr("transform")));
  EXPECT_THAT(error_of([&] { factory.transform("relu", x, {"low"}); }), StartsWith("relu"));
  EXPECT_THAT(error_of([&] { factory.transform("relu", x, {1, 2, 3}); }), StartsWith("relu"));
  EXPECT_THAT(error_of([&] { factory.transform("relu", x, x); }), StartsWith("relu"));
  EXPECT_THAT(error_of([&] { factory.transform("relu", Tensor()); }), StartsWith("relu"));
  EXPECT_THAT(error_of([&] { factory.transform("add", x); }), StartsWith("add"));
  EXPECT_THAT(error_of([&] { factory.transform("add", x, noise({3}, 1)); }), StartsWith("add"));
  EXPECT_THAT(error_of([&] { factory.transform("add", x, noise({2, 2}, 1)); }), StartsWith("add"));
  EXPECT_THAT(error_of([&] { factory.op("relu").run(); }), StartsWith("relu"));
  EXPECT_TRUE(matches(x, floats({2}, {-1, 2})));
}

TEST_P(Factories, StaysAsItWasAfterARefusedChange) {
  Op op = factory.op("leakyrelu");
  op.set_properties({{"alpha", 0.5}}).bind({floats({1}, {-2})});
  EXPECT_THAT(error_of([&] { op.set_properties({{"alpha", 2}, {"alpah", 1}}); }),
              HasSubstr("alpha"));
  EXPECT_THAT(error_of([&] { op.bind({}); }), StartsWith("leakyrelu"));
  EXPECT_TRUE(matches(op.run(), floats({1}, {-1})));
  EXPECT_EQ(factory.op("leakyrelu").properties().front().value.scalar<double>(), 0.01);
}

TEST_P(Factories, ServesSeveralThreads) {
  std::vector<int> wrong(4);
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (int& count : wrong) {
    threads.emplace_back([&] {
      for (int round = 1; round < 300; ++round) {
        const Tensor x = Tensor::zeros(DType::float32, {round % 90});
        factory.scalar("add_scalar", x, round).run();
        count += factory.accumulation("sum", x).run().scalar<int>() != round * (round % 90) ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  EXPECT_THAT(wrong, testing::Each(0));
}

TEST(Factory, OutlivesItsRuntime) {
  const Op op = Runtime().factory().transform("abs", floats({1}, {-2}));
  EXPECT_TRUE(matches(op.run(), floats({1}, {2})));
}

TEST(Inspection, ListsEveryRefusedNodeAtOnce) {
  const Model model = plain_runtime().build([](Graph graph) {
    const Value x = graph.add_input("x", Type(DType::float32, {2}));
    const Value sum = x + graph.constant(noise({3}, 1));
    graph.add_output("first", sum.apply("exp"));
    graph.add_output("second", x.apply("softmax", {{"axis", 4}}));
  });
  EXPECT_THAT(error_of([&] { model.inspect(); }),
              AllOf(HasSubstr("2 reasons"), HasSubstr("broadcast"), HasSubstr("axis 4")));
}

}  // namespace
}  // namespace opdock::test
