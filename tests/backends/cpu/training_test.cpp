// Layers whose weights change from run to run, transposed convolutions, and gradients of windows.
#include "cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct WindowLayer {
  Shape input;
  Shape weights;
  Properties properties = {};
};

Properties with(Properties properties, const NamedProperty& more) {
  properties.push_back(more);
  return properties;
}

std::int64_t groups_of(const WindowLayer& layer) {
  const auto found = std::ranges::find(layer.properties, "groups", &NamedProperty::name);
  return found != layer.properties.end() ? found->value.scalar<std::int64_t>() : 1;
}

std::vector<WindowLayer> convolutions() {
  return {{{2, 3, 17}, {5, 3, 4}, {{"pads", Shape{3, 1}}, {"strides", Shape{2}}}},
          {{2, 7, 5, 6}, {19, 7, 1, 1}},
          {{1, 20, 7, 8}, {67, 20, 1, 1}, {{"strides", Shape{2, 3}}}},
          {{1, 3, 9, 8}, {4, 3, 3, 2}, {{"pads", Shape{4, 2, 1, 3}}}},
          {{1, 2, 12, 13}, {3, 2, 3, 3}, {{"dilations", Shape{2, 2}}, {"strides", Shape{4, 3}}}},
          {{2, 3, 7, 8}, {4, 3, 2, 3}, {{"strides", Shape{2, 2}}, {"padding", "same_lower"}}},
          {{2, 3, 4, 5, 6}, {5, 3, 2, 3, 2}, {{"strides", Shape{1, 2, 3}}}},
          {{2, 9, 5, 5}, {21, 3, 3, 3}, {{"groups", 3}, {"padding", "same_upper"}}},
          {{1, 5, 6, 6}, {15, 1, 3, 3}, {{"groups", 5}}},
          {{2, 19, 9, 8}, {19, 1, 3, 3}, {{"groups", 19}, {"strides", Shape{2, 4}}}},
          {{2, 3, 35, 34}, {3, 1, 2, 2}, {{"groups", 3}}},
          {{3, 2, 31, 30}, {5, 2, 2, 2}},
          {{1, 48, 14, 13}, {49, 48, 3, 3}, {{"pads", Shape{3, 1, 0, 1}}}}};
}

TEST_P(Cpu, PacksWeightsThatAreFed) {
  for (const WindowLayer& layer : convolutions()) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  const Values inputs{s.input(layer.input), s.overridden(layer.weights) - 1.5,
                                      s.overridden({layer.weights[0]})};
                  return s.add("convolution", inputs, layer.properties).apply("relu");
                }).runs("cpu:pack"))
        << to_string(layer.weights);
  }
}

TEST_P(Cpu, PacksConstantWeightsOnceThoughTheBiasIsFed) {
  EXPECT_TRUE(test_case([](TestGraph& s) {
                return product(s.input({3, 5}), s.weight({5, 7})) + s.overridden({7});
              }).becomes({"cpu:linear"}));
}

TEST_P(Cpu, PacksAFedMatrixForManyRows) {
  for (const int flags : {0, 1, 2, 3}) {
    const TestCase linear = test_case([&](TestGraph& s) {
      const Value weights = s.overridden(flags == 0 || flags == 3 ? Shape{36, 70} : Shape{70, 36});
      return product(s.input({2, 65, 36}), flags >= 2 ? permuted(weights, {1, 0}) : weights,
                     {{"transpose_b", flags % 2 == 1}}) +
             s.overridden({70});
    });
    EXPECT_TRUE(linear.agrees()) << flags;
    EXPECT_EQ(linear.run().steps, (Steps{"cpu:pack", "cpu:linear"})) << flags;
  }
}

TEST_P(Cpu, TransposesAProductByExchangingItsOperands) {
  for (const bool first : {false, true}) {
    for (const bool second : {false, true}) {
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    return permuted(product(s.input(first ? Shape{4, 3} : Shape{3, 4}),
                                            s.input(second ? Shape{5, 4} : Shape{4, 5}),
                                            {{"transpose_a", first}, {"transpose_b", second}}),
                                    {1, 0});
                  }).becomes({"cpu:matmul"}));
    }
  }
  const auto square = [](TestGraph& s) { return product(s.input({4, 4}), s.input({4, 4})); };
  expect_each<Body>(
      {[&](TestGraph& s) { return permuted(s.share(square(s)), {1, 0}); },
       [&](TestGraph& s) { return permuted(s.fetch(square(s)), {1, 0}); },
       [](TestGraph& s) { return permuted(product(s.input({4, 4, 4}), s.input({4})), {1, 0}); }},
      "permute");
}

TEST_P(Cpu, ConvolvesTransposed) {
  const std::vector<WindowLayer> layers{
      {{2, 3, 5}, {3, 4, 3}},
      {{2, 20, 4, 5}, {20, 70, 2, 2}, {{"strides", Shape{2, 2}}}},
      {{1, 2, 3, 3}, {2, 1, 3, 3}, {{"strides", Shape{2, 2}}, {"padding", "same_upper"}}},
      {{1, 2, 3, 4}, {2, 3, 1, 2}, {{"strides", Shape{3, 4}}, {"padding", "same_lower"}}},
      {{1, 3, 4, 3},
       {3, 5, 3, 4},
       {{"strides", Shape{2, 3}}, {"pads", Shape{5, 1, 0, 2}}, {"output_padding", Shape{3, 1}}}},
      {{1, 3, 4, 3}, {3, 5, 3, 3}, {{"strides", Shape{4, 3}}, {"dilations", Shape{6, 2}}}},
      {{1, 2, 3, 3}, {2, 2, 3, 3}, {{"strides", Shape{3, 2}}, {"output_shape", Shape{2, 11}}}},
      {{1, 4, 2, 3, 2}, {4, 3, 2, 1, 3}, {{"strides", Shape{2, 2, 1}}, {"groups", 2}}},
      {{2, 19, 3, 4}, {19, 1, 4, 1}, {{"strides", Shape{2, 2}}, {"groups", 19}}},
      {{1, 49, 13, 16}, {49, 48, 3, 3}, {{"pads", Shape{1, 3, 0, 2}}}},
      {{0, 2, 3}, {2, 2, 2}, {{"strides", Shape{2}}}}};
  for (const WindowLayer& layer : layers) {
    const TestCase fused = test_case([&](TestGraph& s) {
      const Values inputs{s.input(layer.input), s.weight(layer.weights, -0.3F, 0.3F),
                          s.weight({layer.weights[1] * groups_of(layer)})};
      const auto spread = [&] { return s.add("transposed_convolution", inputs, layer.properties); };
      return (spread() + s.share(spread())).apply("relu").apply("tanh");
    });
    EXPECT_TRUE(fused.runs("cpu:transposed_convolution", 2)) << to_string(layer.weights);
    EXPECT_EQ(fused.run().steps.count("cpu:tanh"), 0) << to_string(layer.weights);
  }
}

/// Makes the gradients of the body's result, under a random cotangent, the outputs.
Body gradients_of(std::vector<Shape> shapes, std::function<Value(const Values&)> body) {
  return [shapes = std::move(shapes), body = std::move(body)](TestGraph& s) {
    Values inputs;
    inputs.reserve(shapes.size());
    for (const Shape& shape : shapes) {
      inputs.push_back(s.input(shape, -0.5F, 0.5F));
    }
    const Value y = body(inputs);
    const Values gradients = y.graph().differentiate({(y * 3).apply("sin")}, inputs).gradients;
    std::for_each(gradients.begin() + 1, gradients.end(), [&](Value each) { s.fetch(each); });
    return gradients.front();
  };
}

/// Gradients are compiled for known sizes, however much is declared, so one kind will do.
Steps steps_if_right(const TestCase& tuned, const Body& body) {
  const TestCase::Outcome outcome = tuned.run();
  for (const auto& [name, expected] : TestCase(plain_runtime(), body).run().outputs) {
    EXPECT_TRUE(matches(outcome.outputs.at(name), expected)) << name;
  }
  return outcome.steps;
}

TEST_P(Cpu, DifferentiatesConvolutions) {
  for (const WindowLayer& layer : convolutions()) {
    SCOPED_TRACE(to_string(layer.weights));
    const Body body = gradients_of({layer.input, layer.weights}, [&](const Values& inputs) {
      return inputs[0].graph().add("convolution", inputs, layer.properties);
    });
    const Steps steps = steps_if_right(test_case(body), body);
    EXPECT_EQ(steps.count("cpu:transposed_convolution"), 1);
    EXPECT_EQ(steps.count("cpu:convolution_weight_gradient"), 1);
  }
}

TEST_P(Cpu, GivesAPoolsGradientToTheFirstMaximum) {
  const std::vector<WindowLayer> pools{
      {{2, 3, 9}, {3}, {{"strides", Shape{2}}}},
      {{2, 70, 7, 8}, {3, 2}, {{"pads", Shape{3, 0, 2, 1}}}},
      {{1, 5, 8, 9}, {3, 3}, {{"strides", Shape{2, 3}}, {"ceil_mode", true}}},
      {{1, 2, 4, 5, 6}, {2, 2, 3}, {{"dilations", Shape{2, 1, 2}}}}};
  for (const WindowLayer& pool : pools) {
    SCOPED_TRACE(to_string(pool.input));
    const Body body = [&](TestGraph& s) {
      const Properties properties = with(pool.properties, {"window", pool.weights});
      const Value ties = s.hostile_input(pool.input).apply("floor");
      const Value gradient = s.input(pool.input).apply("pool", properties).apply("tanh");
      return s.add("max_pool_gradient", {ties, gradient}, properties);
    };
    EXPECT_EQ(steps_if_right(test_case(body), body).count("cpu:max_pool_gradient"), 1);
  }
}

TEST_P(Cpu, KeepsTheBackwardPassNhwc) {
  const std::vector<Shape> shapes{{2, 3, 12, 12}, {8, 3, 3, 3}, {8, 1, 1}, {8, 8, 3, 3}, {8}};
  const Body body = gradients_of(shapes, [](const Values& inputs) {
    const Graph graph = inputs[0].graph();
    const Properties halving{{"window", Shape{2, 2}}, {"strides", Shape{2, 2}}};
    const Value first = graph.add("convolution", {inputs[0], inputs[1]}) * inputs[2];
    const Value pooled = first.apply("relu").apply("pool", halving);
    const Value second =
        graph.add("convolution", {pooled, inputs[3], inputs[4]}, {{"padding", "same_upper"}});
    const Value joined = graph.add("concat", {second + pooled, pooled}, {{"axis", 1}});
    return reduced(joined.apply("pool", with(halving, {"kind", "average"})).apply("tanh"), "mean",
                   {2, 3});
  });
  // One is for the image, and one for its gradient.
  EXPECT_EQ(steps_if_right({start(true), body}, body).count("permute"), 2);
}

}  // namespace
}  // namespace opdock::test
