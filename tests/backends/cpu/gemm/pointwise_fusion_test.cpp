// What a linear layer or a 1x1 convolution fuses besides its epilogue: the nodes before it, a norm
// after it, and its siblings.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

using Between = std::function<Value(TestGraph&, Value)>;

Value mixed(TestGraph& s, Value x, std::int64_t inputs, std::int64_t outputs) {
  return s.add("convolution", {x, s.weight({outputs, inputs, 1, 1}, -0.3F, 0.3F)});
}

Value joined(const Values& parts) {
  return parts.front().graph().add("concat", parts, {{"axis", 1}});
}

Value normalized_by_channel(TestGraph& s, Value x, std::int64_t channels) {
  const Shape column{channels, 1, 1};
  return ((x - s.weight(column)) * s.weight(column)) + s.weight(column);
}

/// Few rows are computed in stages, and many in blocks.
const std::vector<Shape> pointwise_images{{2, 3, 3, 5}, {3, 3, 13, 17}};

Steps steps_but_permutes(const TestCase& test_case) {
  Steps steps = test_case.run(Declared::all_but_batch).steps;
  steps.erase("permute");
  steps.erase("cpu:view");
  return steps;
}

TEST_P(Cpu, ComputesWhatComesBeforeAPointwiseLayer) {
  // Each takes 19 channels, and gives 38.
  const std::vector<Between> prologues{
      [](TestGraph&, Value y) { return joined({y, y}); },
      [](TestGraph&, Value y) { return joined({y, y}).apply("relu"); },
      [](TestGraph& s, Value y) {
        return normalized_by_channel(s, joined({y, y}), 38).apply("relu", {{"cutoff", 0.1}});
      },
      [](TestGraph& s, Value y) {
        const Value scaled = s.weight({1, 38, 1, 1}) * joined({y, y});
        return s.add("clip", {scaled, s.number(-0.1), s.number(0.2)});
      },
      [](TestGraph& s, Value y) { return joined({y, y}) * s.input({1, 38, 1, 1}); }};
  for (const Shape& image : pointwise_images) {
    for (const Between& prologue : prologues) {
      const TestCase both = test_case([&](TestGraph& s) {
        const Value y = mixed(s, s.hostile_input(image), 3, 19);
        return (mixed(s, prologue(s, y), 38, 19) + y).apply("relu");
      });
      SCOPED_TRACE(message(image, ", prologue ", &prologue - prologues.data()));
      EXPECT_TRUE(both.agrees());
      EXPECT_EQ(steps_but_permutes(both), (Steps{"cpu:convolution", "cpu:convolution"}));
    }
  }
}

TEST_P(Cpu, AppliesTheGateOfEachImage) {
  for (const Shape& image : pointwise_images) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  const Value y = mixed(s, s.input(image), 3, 40);
                  const Value gate = mixed(s, reduced(y, "mean", {2, 3}), 40, 40).apply("sigmoid");
                  return mixed(s, gate * y, 40, 7);
                }).lacks("cpu:mul"));
  }
  // The gate has the batch, and the image none.
  for (const std::int64_t batch : {0, 2, 9}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  const Value y = mixed(s, s.input({1, 3, 5, 7}), 3, 20);
                  return mixed(s, y * s.input({batch, 20, 1, 1}), 20, 7);
                }).lacks("cpu:mul"));
  }
}

TEST_P(Cpu, ReadsAConcatenationFromEachPointwiseLayer) {
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value y = mixed(s, s.input({1, 3, 15, 14}), 3, 19);
                const Value both = joined({y, mixed(s, y, 19, 5), s.input({1, 0, 15, 14})});
                return mixed(s, both, 24, 8) - mixed(s, both, 24, 8);
              }).lacks("concat"));
}

TEST_P(Cpu, LeavesAloneWhatIsNoPrologue) {
  const std::vector<Between> misses{
      [](TestGraph& s, Value y) { return s.fetch(joined({y, y})); },
      [](TestGraph& s, Value y) { return s.share(joined({y, y})).apply("relu"); },
      [](TestGraph& s, Value y) { return s.share(joined({y, y}).apply("relu")); },
      [](TestGraph& s, Value y) { return s.weight({8, 1, 1}) - joined({y, y}); },
      [](TestGraph& s, Value y) { return joined({y, y}) * s.weight({4}); },
      [](TestGraph& s, Value y) { return joined({y, y}) * s.input({4, 8, 4, 1}); },
      [](TestGraph& s, Value y) { return joined({y, y}) + s.overridden({8, 1, 1}); },
      [](TestGraph& s, Value y) { return joined({y, y}).apply("relu") * s.weight({8, 1, 1}); },
      [](TestGraph& s, Value y) { return reduced(y, "max", {1}) * s.input({4, 8, 1, 1}); },
      [](TestGraph& s, Value y) { return reduced(y, "max", {1}) + s.weight({8, 1, 1}); },
      [](TestGraph& s, Value y) {
        const Value low = s.add("minimum", {joined({y, y}), s.number(-0.1)});
        return s.add("maximum", {low, s.number(0.1)});
      },
      [](TestGraph& s, Value y) {
        return s.add("concat", {joined({y, y}), joined({y, -y})}, {{"axis", 3}});
      }};
  for (const Between& miss : misses) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return mixed(s, miss(s, mixed(s, s.input({4, 4, 4, 4}), 4, 4)), 8, 4);
                }).agrees())
        << &miss - misses.data();
  }
}

TEST_P(Cpu, ComputesWhatComesBeforeALinearLayer) {
  for (const std::int64_t rows : {3, 250}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  const Value x =
                      s.add("concat", {s.input({rows, 5}), s.input({rows, 18})}, {{"axis", -1}});
                  return product(((x * s.weight({23})) + s.weight({23})).apply("relu"),
                                 s.weight({23, 9}));
                }).becomes({"cpu:linear"}));
  }
}

Value normed_rows(TestGraph& s, Value x, std::int64_t length) {
  return s.add("layer_norm", {x, s.weight({length}), s.weight({length})});
}

TEST_P(Cpu, NormalisesTheResultOfALinearLayer) {
  for (const std::int64_t rows : {0, 3, 300}) {
    for (const bool keeps_sum : {false, true}) {
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    const Value y = product(s.input({2, rows, 21}), s.weight({21, 70}));
                    const Value sum = y + s.weight({70}) + s.input({2, rows, 70});
                    return normed_rows(s, keeps_sum ? s.fetch(sum) : sum, 70);
                  }).lacks("cpu:layer_norm"))
          << rows << " " << keeps_sum;
    }
  }
  // With sizes that are not declared, the residual broadcasts in the run.
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value y = product(s.input({1, 200, 21}), s.weight({21, 70}));
                return normed_rows(s, s.fetch(y + s.input({3, 200, 70})), 70);
              }).agrees());
  expect_each<Body>(
      {[](TestGraph& s) {
         return product(s.input({4, 4}), s.weight({4, 4})).apply("layer_norm", {{"axis", 0}});
       },
       [](TestGraph& s) {
         return s.add("layer_norm",
                      {product(s.input({4, 4}), s.weight({4, 4})), s.overridden({4})});
       }},
      "cpu:layer_norm");
}

TEST_P(Cpu, RunsLinearLayersOfOneInputTogether) {
  for (const std::int64_t rows : {0, 1, 300}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  const Value x = s.hostile_input({2, 3, 21});
                  const Value y = rows == 1 ? x : s.input({rows, 21});
                  s.fetch(product(y, s.weight({21, 200})) + s.weight({200}));
                  s.fetch(product(y, s.weight({5, 21}), {{"transpose_b", true}}).apply("relu"));
                  return product(y, s.weight({21, 70})).apply("leakyrelu");
                }).becomes({"cpu:linears"}))
        << rows;
  }
  // The second needs the first's result.
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value x = s.input({3, 8});
                const Value first = s.fetch(product(x, s.weight({8, 8})));
                return product(x, s.weight({8, 8})) + first;
              }).runs("cpu:linear", 2));
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value x = s.input({3, 8});
                const Value weights = s.weight({8, 8});
                for (int index = 0; index < 5; ++index) {
                  s.fetch(product(x, index % 2 == 0 ? weights : s.weight({8, 3})));
                }
                return product(x, weights);
              }).runs("cpu:linears", 2));
}

}  // namespace
}  // namespace opdock::test
