// Elementwise ops that run as one.
#include "backends/cpu/cpu_fixture.hpp"
#include "mock_plugins/mocks.hpp"

namespace opdock::test {
namespace {

Steps steps_of_chain(const TestCase& test_case) {
  EXPECT_TRUE(test_case.agrees());
  return test_case.run().steps;
}

TEST_P(Cpu, FusesSimdAndPortableOpsOfAnyDtype) {
  const std::vector<Body> chains{
      [](TestGraph& s) {
        const Value x = s.hostile_input({3, 1111});
        return (x.apply("sigmoid") * x) + s.input({1111}) - 2;
      },
      [](TestGraph& s) {
        const Value x = s.input({70000}).apply("elu", {{"alpha", 0.3}});
        return s.add("where", {s.add("greater", {x, x.like(0.1)}), x.apply("atan"), -x});
      },
      [](TestGraph& s) {
        const Value wide = (s.input({2500}) * 100)
                               .apply("cast", {{"to", DType::int8}})
                               .apply("cast", {{"to", DType::float64}});
        return wide.apply("tanh") * wide;
      },
      [](TestGraph& s) { return (s.input({1, 9}) * s.number(3, {1, 1})).apply("exp"); },
      [](TestGraph& s) { return (s.input({0, 9}) + 1).apply("exp"); }};
  for (const Body& chain : chains) {
    EXPECT_TRUE(test_case(chain).becomes({"cpu:elementwise"})) << &chain - chains.data();
  }
}

TEST_P(Cpu, EndsAChainWhereAValueIsSharedOrBroadcast) {
  EXPECT_EQ(
      steps_of_chain(test_case([](TestGraph& s) { return s.fetch(-s.input({99})).apply("abs"); })),
      (Steps{"cpu:neg", "cpu:abs"}));
  EXPECT_EQ(steps_of_chain(test_case(
                [](TestGraph& s) { return s.input({5, 1}).apply("abs") * s.input({5, 40}); })),
            (Steps{"cpu:abs", "cpu:mul"}));
  EXPECT_TRUE(test_case([](TestGraph& s) {
                return s.input({9}).apply("exp") * s.number(2, {1, 1}) * 3;
              }).agrees());
}

TEST_P(Cpu, CutsAChainOfTooManyInputsOrOps) {
  for (const bool has_new_inputs : {true, false}) {
    const Steps steps = steps_of_chain(test_case([&](TestGraph& s) {
      Value sum = s.input({70});
      for (int count = 0; count < 60; ++count) {
        sum = has_new_inputs ? sum + s.input({70}) : sum + 0.5;
      }
      return sum;
    }));
    EXPECT_EQ(steps.count("cpu:elementwise"), has_new_inputs ? 9 : 2);
  }
}

TEST_P(Cpu, RunsSpeltOutFunctionsAndTheirNearMisses) {
  const auto clip = [](Value x, double low, double high) {
    return x.graph().add("clip", {x, x.like(low), x.like(high)});
  };
  const std::vector<std::function<Value(TestGraph&, Value)>> chains{
      [&](TestGraph&, Value x) { return x * clip(x + 3, 0, 6) / 6; },
      [&](TestGraph&, Value x) { return x * clip(x + 3, 0, 5) / 6; },
      [&](TestGraph&, Value x) { return x * clip(-x + 3, 0, 6) / 6; },
      [&](TestGraph&, Value x) { return x * clip((x * 0.2) + 0.5, 0, 1); },
      [&](TestGraph&, Value x) { return clip(x, 2, -1); },
      [&](TestGraph& s, Value x) { return clip((x * 0.3) + s.input({70}), 0, 1); },
      [](TestGraph&, Value x) { return -x * x.apply("softplus").apply("tanh"); },
      [](TestGraph& s, Value x) { return x * (x * s.weight({3, 1})).apply("sigmoid"); },
      [](TestGraph& s, Value x) { return ((x - s.weight({70})) * s.input({3, 1})) + x; },
      [](TestGraph& s, Value x) { return s.fetch(x * 3) + 1; },
      [](TestGraph& s, Value x) { return (s.input({70}) * 3) + x; },
      [](TestGraph&, Value x) {
        const Value twice = x * 2;
        return (twice + 1) / twice;
      }};
  for (const auto& chain : chains) {
    EXPECT_TRUE(
        test_case([&](TestGraph& s) { return chain(s, s.hostile_input({3, 70}) * 5); }).agrees())
        << &chain - chains.data();
  }
}

TEST_P(Cpu, DoesNotTakeAPluginsOpForAFunctionOfItsName) {
  Config config = GetParam().config();
  config.plugin_dirs = {mock_folder("namesakes")};
  const Runtime runtime(config);
  for (const char* name : {"mul_add", "sub_mul_add", "thresholded_relu"}) {
    const Model model = runtime.build([&](Graph graph) {
      graph.add_output("y", graph.add_input("x", Type(DType::float32, {100})).apply(name));
    });
    const Tensors fed{{"x", Tensor::zeros(DType::float32, {100})}};
    EXPECT_EQ(model.run(fed).at("y").to_vector<float>(), std::vector<float>(100, 7)) << name;
  }
}

/// Fused, this would be the product's rounding error.
TEST_P(Cpu, RoundsAProductBeforeItAddsToIt) {
  const Tensor x = noise({100}, 1);
  const Body body = [&](TestGraph& s) {
    const Value product = s.fetch(s.feed(x) * -0.3);
    return (s.feed(x) * 0.3) + product;
  };
  EXPECT_EQ(test_case(body).run().outputs.at("output1").to_vector<float>(),
            std::vector<float>(100));
}

/// The elements that complete the last block must not be divisors of 0.
TEST_P(Cpu, DividesByTheResultOfAPortableKernel) {
  EXPECT_TRUE(test_case(
                  [](TestGraph& s) {
                    const Value x = s.input({70}, 1, 9);
                    return x / s.add("power", {x, s.input({70}, 0, 3)});
                  },
                  DType::int32)
                  .becomes({"cpu:elementwise"}));
}

TEST_P(Cpu, NamesTheOpThatFailsInAChain) {
  const TestCase failing = test_case([](TestGraph& s) {
    const Value x = s.feed(Tensor::zeros(DType::int32, {100}));
    return -((x + 1) / x);
  });
  EXPECT_NE(error_of([&] { failing.run(); }).find("div: "), std::string::npos);
}

}  // namespace
}  // namespace opdock::test
