// What the backend fuses after a layer, and the layout that it keeps between layers.
#include "cpu_fixture.hpp"

namespace opdock::test {
namespace {

/// Each kind of layer, with a result of shape [2, 19, 3, 5]. The second of a kind is deep enough to
/// be summed in blocks.
struct FusingLayer {
  Value operator()(TestGraph& s) const {
    const Value x = s.hostile_input(input);
    const Value w = s.weight(weights, -0.3F, 0.3F);
    return op == "cpu:linear" ? product(x, w) + s.weight({5})
                              : s.add("convolution", {x, w, s.weight({19})}, {{"groups", groups}});
  }

  std::string op;
  Shape input;
  Shape weights;
  std::int64_t groups = 1;
};

using Epilogue = std::function<Value(TestGraph&, Value)>;

void for_each_layer(const std::vector<Epilogue>& epilogues,
                    const std::function<void(const Body&, const std::string&)>& check) {
  const std::vector<FusingLayer> layers{{"cpu:convolution", {2, 3, 4, 6}, {19, 3, 2, 2}},
                                        {"cpu:convolution", {2, 515, 3, 5}, {19, 515, 1, 1}},
                                        {"cpu:convolution", {2, 38, 3, 5}, {19, 2, 1, 1}, 19},
                                        {"cpu:depthwise", {2, 19, 4, 6}, {19, 1, 2, 2}, 19},
                                        {"cpu:linear", {2, 19, 3, 7}, {7, 5}}};
  for (const FusingLayer& layer : layers) {
    for (const Epilogue& epilogue : epilogues) {
      SCOPED_TRACE(message(layer.op, layer.weights, ", epilogue ", &epilogue - epilogues.data()));
      check([&](TestGraph& s) { return epilogue(s, layer(s)); }, layer.op);
    }
  }
}

/// The steps that compute, as opposed to those that change the layout.
Steps arithmetic_of(const TestCase& test_case, Declared declared = Declared::all_sizes) {
  Steps steps = test_case.run(declared).steps;
  steps.erase("permute");
  steps.erase("cpu:view");
  return steps;
}

Value clipped(Value x, double low, double high) {
  return x.graph().add("clip", {x, x.like(low), x.like(high)});
}

TEST_P(Cpu, FusesResidualsAndClamps) {
  const std::vector<Epilogue> epilogues{
      [](TestGraph&, Value y) { return y.apply("relu"); },
      [](TestGraph&, Value y) { return y.apply("relu", {{"cutoff", -0.25}}); },
      [](TestGraph&, Value y) { return clipped(y, -0.1, 0.4); },
      [](TestGraph&, Value y) { return clipped(y, 0.4, -0.1); },
      [](TestGraph& s, Value y) { return s.add("minimum", {y, s.number(-1)}).apply("relu"); },
      [](TestGraph& s, Value y) { return s.add("minimum", {s.number(0.2, {1, 1}), y}); },
      [](TestGraph& s, Value y) { return s.weight({2, 19, 3, 5}) + y; },
      [](TestGraph& s, Value y) {
        return (y + s.input({2, 19, 3, 5})).apply("relu").apply("neg");
      }};
  for_each_layer(epilogues, [&](const Body& body, const std::string& op) {
    EXPECT_TRUE(test_case(body).agrees());
    EXPECT_EQ(arithmetic_of(test_case(body)), Steps{op});
  });
}

TEST_P(Cpu, FusesEachActivationThatItHasASimdFormOf) {
  for (const char* name :
       {"leakyrelu", "exp", "tanh", "sigmoid", "silu", "hardswish", "erf", "gelu", "gelu_tanh",
        "elu", "selu", "celu", "softplus", "softsign", "atan"}) {
    SCOPED_TRACE(name);
    const bool has_vector_form =
        test_case([&](TestGraph& s) { return s.input({40}).apply(name); }).run().steps !=
        Steps{name};
    const Epilogue epilogue = [&](TestGraph&, Value y) { return y.apply(name); };
    for_each_layer({epilogue}, [&](const Body& body, const std::string& op) {
      EXPECT_TRUE(test_case(body).agrees());
      EXPECT_EQ(arithmetic_of(test_case(body)), (has_vector_form ? Steps{op} : Steps{op, name}));
    });
  }
}

TEST_P(Cpu, FusesActivationsThatSeveralNodesSpell) {
  std::vector<Epilogue> epilogues{
      [](TestGraph&, Value y) { return y.apply("hardsigmoid", {{"alpha", 0.7}}); },
      [](TestGraph&, Value y) { return y * y.apply("hardsigmoid", {{"alpha", 1.0 / 6}}); },
      [](TestGraph&, Value y) { return (y * clipped(y + 3, 0, 6) / 6 * 1.5) + 0.25; },
      [](TestGraph& s, Value y) { return s.add("power", {y, s.number(2)}); },
      [](TestGraph& s, Value y) {
        return s.add("where", {s.add("greater", {y, s.number(0.1)}), y, s.number(0)});
      }};
  if (GetParam().instructions != "baseline") {
    epilogues.emplace_back([](TestGraph&, Value y) { return y.apply("mish"); });
    epilogues.emplace_back([](TestGraph&, Value y) { return y.apply("swish", {{"alpha", 1.7}}); });
    epilogues.emplace_back([](TestGraph&, Value y) { return y.apply("elu", {{"alpha", 0.3}}); });
    epilogues.emplace_back(
        [](TestGraph& s, Value y) { return s.add("power", {y.apply("abs"), s.number(1.3)}); });
  }
  for_each_layer(epilogues, [&](const Body& body, const std::string& op) {
    EXPECT_TRUE(test_case(body).agrees());
    EXPECT_EQ(arithmetic_of(test_case(body)), Steps{op});
  });
}

TEST_P(Cpu, DoesNotFuseNearMisses) {
  const std::vector<Epilogue> misses{
      [](TestGraph& s, Value y) { return s.share(y).apply("mish"); },
      [](TestGraph& s, Value y) { return y * s.fetch(y.apply("softplus")).apply("tanh"); },
      [](TestGraph& s, Value y) { return y * (y * s.weight({5})).apply("sigmoid"); },
      [](TestGraph& s, Value y) { return (y * s.number(2, {1, 1, 1, 1, 1})) + 1; },
      [](TestGraph& s, Value y) { return s.fetch(y).apply("relu"); },
      [](TestGraph& s, Value y) { return s.share(y + s.input({2, 19, 3, 5})).apply("relu"); },
      [](TestGraph&, Value y) { return y + y; },
      [](TestGraph&, Value y) { return y + y.apply("relu"); },
      [](TestGraph& s, Value y) { return y - s.input({2, 19, 3, 5}); },
      [](TestGraph& s, Value y) { return y + s.input({2, 19, 1, 1}); },
      [](TestGraph& s, Value y) { return y + s.input({2, 1, 1, 1, 1}); },
      [](TestGraph& s, Value y) { return y.apply("relu") + s.input({2, 19, 3, 5}); },
      [](TestGraph&, Value y) { return y.apply("neg").apply("relu").apply("neg"); },
      [](TestGraph& s, Value y) { return s.add("maximum", {y, s.weight({5})}); },
      [](TestGraph& s, Value y) { return s.add("maximum", {y, s.overridden({})}); },
      [](TestGraph& s, Value y) { return s.add("maximum", {y, s.number(0, {1, 1, 1, 1, 1})}); },
      [](TestGraph& s, Value y) { return s.add("minimum", {y, s.number(std::nan(""))}); }};
  for_each_layer(misses, [&](const Body& body, const std::string& /*op*/) {
    EXPECT_TRUE(test_case(body).agrees());
    EXPECT_GT(arithmetic_of(test_case(body)).size(), 1U);
  });
}

TEST_P(Cpu, BroadcastsAFusedResidualAtRunTime) {
  std::vector<Epilogue> epilogues;
  for (const Shape& shape : {Shape{1, 19, 3, 5}, Shape{2, 1, 3, 1}, Shape{1, 1, 1, 1}}) {
    epilogues.emplace_back([=](TestGraph& s, Value y) {
      return clipped(y + s.input(shape), -0.5, 0.5).apply("leakyrelu");
    });
  }
  for_each_layer(epilogues, [&](const Body& body, const std::string& op) {
    EXPECT_TRUE(test_case(body).agrees());
    EXPECT_EQ(arithmetic_of(test_case(body), Declared::rank), Steps{op});
  });
  for (const std::int64_t batch : {0, 3}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  const Value y =
                      s.add("convolution", {s.input({1, 2, 3, 2}), s.weight({4, 2, 3, 1})},
                            {{"pads", Shape{0, 1, 0, 0}}});
                  return (y + s.input({batch, 4, 6, 3})).apply("relu");
                }).agrees());
  }
}

Value pointwise(TestGraph& s, Value x, std::int64_t channels = 4) {
  return s.add("convolution", {x, s.weight({4, channels, 1, 1})});
}

/// Every size is 4, so that a wrong axis still fits.
Value convolved_image(TestGraph& s) { return pointwise(s, s.input({4, 4, 4, 4})); }

TEST_P(Cpu, StaysNhwcBetweenLayers) {
  const std::vector<Epilogue> middles{
      [](TestGraph& s, Value y) { return y * s.weight({4}); },
      [](TestGraph& s, Value y) { return s.weight({4, 1, 1}) - y; },
      [](TestGraph& s, Value y) { return y * s.weight({4, 4, 4}) * 3; },
      [](TestGraph& s, Value y) { return y + pointwise(s, y); },
      [](TestGraph& s, Value y) { return pointwise(s, y) + pointwise(s, y); },
      [](TestGraph&, Value y) { return y * reduced(y, "mean", {2, 3}).apply("sigmoid"); },
      [](TestGraph&, Value y) { return y - reduced(y, "max", {1}); },
      [](TestGraph&, Value y) { return reduced(y, "sum", {0, -1}); },
      [](TestGraph&, Value y) { return y.apply("pool", {{"window", Shape{2, 2}}}); },
      [](TestGraph& s, Value y) {
        return s.add("where", {s.add("less", {y, s.number(0)}), y * y, y});
      },
      [](TestGraph& s, Value y) {
        return s.add("concat", {y, s.weight({4, 4, 3, 4})}, {{"axis", 2}});
      },
      [](TestGraph& s, Value y) { return s.add("concat", {y, -y}, {{"axis", -1}}); },
      [](TestGraph& s, Value y) {
        return pointwise(s, s.add("concat", {y, -y}, {{"axis", 1}}), 8);
      }};
  for (const Epilogue& middle : middles) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return pointwise(s, middle(s, convolved_image(s)));
                }).runs("permute", 2))
        << "middle " << &middle - middles.data();
  }
}

TEST_P(Cpu, ResizesPadsAndSlicesNhwc) {
  const auto list = [](TestGraph& s, const Shape& values) { return s.constant(Property(values)); };
  const std::vector<Epilogue> moves{
      [&](TestGraph& s, Value y) {
        return s.add("slice", {y, list(s, {0, 0, 1}), list(s, {9, 9, 3})});
      },
      [&](TestGraph& s, Value y) {
        return s.add("slice", {y, list(s, {-1}), list(s, {-9}), list(s, {1}), list(s, {-1})});
      },
      [&](TestGraph& s, Value y) {
        return s.add("resize", {y, s.constant(floats({4}, {1, 1, 2, 1.5}))}, {{"mode", "linear"}});
      },
      [&](TestGraph& s, Value y) {
        return s.add("resize", {y, Value(), list(s, {9, 2})}, {{"axes", Shape{-1, 2}}});
      },
      [&](TestGraph& s, Value y) {
        return s.add("pad", {y, list(s, {0, 0, 1, 2, 0, 0, 0, 1})}, {{"mode", "reflect"}});
      },
      [&](TestGraph& s, Value y) {
        return s.add("pad", {y, list(s, {1, -1}), s.number(7), list(s, {-2})});
      }};
  for (const Epilogue& move : moves) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  const Value y =
                      s.add("convolution", {s.input({2, 3, 4, 5}), s.weight({3, 3, 1, 1})});
                  return s.add("convolution", {move(s, y), s.weight({2, 3, 1, 1})});
                }).runs("permute", 2))
        << &move - moves.data();
  }
}

TEST_P(Cpu, ReturnsToNchwWhereItMust) {
  const std::vector<Epilogue> tails{
      [](TestGraph& s, Value y) { return y * s.input({4, 4}); },
      [](TestGraph& s, Value y) { return y * s.input({2, 1, 4, 1, 1}); },
      [](TestGraph& s, Value y) {
        return s.add("concat", {s.input({4, 0, 4, 4}), y}, {{"axis", 1}});
      },
      [](TestGraph&, Value y) { return y.apply("softmax", {{"axis", 1}}); },
      [](TestGraph&, Value y) { return y.apply("layer_norm"); },
      [](TestGraph&, Value y) { return y.apply("reduce"); },
      [](TestGraph&, Value y) { return y.apply("reshape", {{"shape", Shape{-1, 8}}}); },
      [](TestGraph&, Value y) { return y * permuted(y, {0, 2, 3, 1}); },
      [](TestGraph& s, Value y) { return pointwise(s, permuted(y, {0, 3, 1, 2})); },
      [](TestGraph& s, Value y) { return pointwise(s, permuted(y, {0, 3, 2, 1})); },
      [](TestGraph& s, Value y) { return pointwise(s, s.fetch(y)); }};
  for (const Epilogue& tail : tails) {
    EXPECT_TRUE(test_case([&](TestGraph& s) { return tail(s, convolved_image(s)); }).agrees())
        << "tail " << &tail - tails.data();
  }
  for (const Shape& axes : {Shape{}, Shape{0}, Shape{1}, Shape{2}, Shape{2, 3}, Shape{1, 3}}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return reduced(convolved_image(s), "sum", axes, false);
                }).agrees())
        << list_text(axes);
  }
}

TEST_P(Cpu, TakesAConvolutionWhoseRankOnlyAPermuteGives) {
  const TestCase unranked = test_case(
      [](TestGraph& s) { return pointwise(s, permuted(s.input({2, 5, 6, 4}), {0, 3, 1, 2})); });
  EXPECT_EQ(unranked.run(Declared::nothing).steps.count("cpu:convolution"), 1U);
}

TEST_P(Cpu, ChangesNoLayoutJustToReadAShape) {
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value image = convolved_image(s);
                s.fetch(image.apply("shape_of"));
                return pointwise(s, image);
              }).runs("permute", 2));
}

TEST_P(Cpu, MovesNoDataForAModelThatIsNhwc) {
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value image = permuted(s.input({2, 5, 6, 4}), {0, 3, 1, 2});
                return permuted(pointwise(s, image), {0, 2, 3, 1});
              }).becomes({"cpu:convolution"}));
  expect_each<Body>({[](TestGraph& s) { return permuted(s.input({4, 1, 9}), {1, 0, 2}); }},
                    "permute", 0);
  expect_each<Body>({[](TestGraph& s) { return permuted(s.input({4, 1, 9}), {2, 1, 0}); }},
                    "permute");
}

}  // namespace
}  // namespace opdock::test
