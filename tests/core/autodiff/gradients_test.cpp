#include <string>
#include <vector>

#include "core/core_fixture.hpp"

namespace opdock::test {
namespace {

Runtime differentiating_runtime() { return Runtime(mock_config({"ops", "gradients"})); }

Value times(Value x, Value y) { return x.graph().add("mock.product", {x, y}); }
Value plus(Value x, Value y) { return x.graph().add("mock.sum", {x, y}); }

Tensor slope_of(const Model& model, const std::string& wrt = "x") {
  return model.gradients({{"x", row({1, 3})}}, {{"y"}, {wrt}}).gradients.at(wrt);
}

Tensor slope_of(const std::function<Value(Value)>& body) {
  return slope_of(unary_model(differentiating_runtime(), body));
}

Tensor slope_of_chain(const std::vector<std::string>& ops) {
  return slope_of(chain_model(differentiating_runtime(), ops));
}

/// y = hidden^2 + x, where hidden = x w.
Model model_with_a_weight() {
  return unary_model(differentiating_runtime(), [](Value x) {
    x.graph().add_weight("unused", row({1, 1, 1}));
    const Value hidden = times(x, x.graph().add_weight("w", Tensor::of(2.0F)));
    hidden.add_name("hidden");
    return plus(hidden.apply("mock.square"), x);
  });
}

TEST(Gradients, ReachInputsWeightsAndInnerValuesAtOnce) {
  const Gradients results = model_with_a_weight().gradients(
      {{"x", row({1, 3})}}, {{"y"}, {"x", "w", "hidden", "unused"}});
  EXPECT_TRUE(matches(results.values.at("y"), row({5, 39})));
  EXPECT_TRUE(matches(results.gradients.at("x"), row({9, 25})));
  EXPECT_TRUE(matches(results.gradients.at("w"), Tensor::of(40.0F)));
  EXPECT_TRUE(matches(results.gradients.at("hidden"), row({4, 12})));
  EXPECT_TRUE(matches(results.gradients.at("unused"), row({0, 0, 0})));
}

TEST(Gradients, FollowShapesOverridesAndCotangents) {
  const Model model = model_with_a_weight();
  const auto slope = [&](const Tensors& inputs, const Tensors& cotangents) {
    return model.gradients(inputs, {{"y", "hidden"}, {"x"}, cotangents}).gradients.at("x");
  };
  EXPECT_TRUE(matches(slope({{"x", row({1})}}, {}), row({11})));
  EXPECT_TRUE(matches(slope({{"x", row({1, 2})}, {"w", Tensor::of(1.0F)}}, {}), row({4, 6})));
  EXPECT_TRUE(matches(slope({{"x", row({1, 2})}}, {{"y", row({0, -1})}}), row({2, -15})));
  EXPECT_ERROR(slope({{"x", row({1, 2})}}, {{"y", row({1})}}), "cotangent of 'y'", "[2]", "[1]");
  EXPECT_ERROR(slope({{"x", row({1})}}, {{"x", row({1})}}), "'x'", "not in `of`");
  EXPECT_ERROR(slope_of(model, "hiden"), "'hiden'", "'hidden'");
}

TEST(Gradients, PreferARuleToADecomposition) {
  EXPECT_TRUE(matches(slope_of_chain({"mock.square", "mock.exaggerate"}), row({20, 60})));
  EXPECT_TRUE(
      matches(slope_of([](Value x) { return times(x.apply("mock.stop"), x); }), row({1, 3})));
  EXPECT_TRUE(matches(slope_of_chain({"mock.checked", "mock.stop"}), row({0, 0})));
}

TEST(Gradients, PassThroughOpsThatAreCompiledDuringTheRun) {
  const Model model = unary_model(differentiating_runtime(), [](Value x) {
    const Value count = x.graph().add_input("n", Type(DType::int64, {}));
    return x.graph().add("mock.repeated_product", {x, count}).apply("mock.exaggerate");
  });
  for (const auto& [count, expected] : {std::pair{1, row({20, 60})}, {2, row({30, 270})}}) {
    const Tensors inputs{{"x", row({1, 3})}, {"n", Tensor::of<std::int64_t>(count)}};
    EXPECT_TRUE(matches(model.gradients(inputs, {{"y"}, {"x"}}).gradients.at("x"), expected));
  }
}

TEST(Gradients, CanBeDifferentiatedAgain) {
  const Model cube = unary_model(differentiating_runtime(), [](Value x) {
    const Value square = x.apply("mock.square");
    square.add_name("square");
    return times(square, x);
  });
  const Model slope = cube.extended([](Graph graph, const TensorLookup& tensor) {
    graph.add_output("slope", graph.differentiate({tensor("y")}, {tensor("x")}).gradients.front());
  });
  const Gradients results = slope.gradients({{"x", row({1, 3})}}, {{"slope"}, {"x"}});
  EXPECT_TRUE(matches(results.values.at("slope"), row({3, 27})));
  EXPECT_TRUE(matches(results.gradients.at("x"), row({6, 18})));
  EXPECT_ERROR(slope.gradients({{"x", row({1})}}, {{"slope"}, {"square"}}), "inner value");
}

TEST(Gradients, OfAPiecewiseConstantSlopeAreZero) {
  const Model slope = unary_model(differentiating_runtime(), [](Value x) {
    const Value y = times(x.apply("mock.classify").apply("mock.decode"), x);
    return x.graph().differentiate({y}, {x}).gradients.front();
  });
  EXPECT_TRUE(gives(slope, {1.5, 3}, {1, 3}));
  EXPECT_TRUE(matches(slope_of(slope), row({0, 0})));
}

TEST(Gradients, AreNeverSilentlyZero) {
  EXPECT_ERROR(slope_of_chain({"mock.checked", "mock.square"}), "mock.checked", "has no gradient");
  EXPECT_ERROR(
      slope_of([](Value x) { return plus(x.apply("mock.encode").apply("mock.decode"), x); }),
      "mock.encode", "has no gradient");
  EXPECT_ERROR(slope_of_chain({"mock.square", "mock.classify", "mock.decode"}), "mock.classify",
               "discrete");
  EXPECT_ERROR(slope_of_chain({"mock.classify"}), "'y'", "int32");
  EXPECT_ERROR(slope_of([](Value x) { return x.graph().add("mock.forgetful", {x, x}); }),
               "mock.forgetful", "input 1");
  EXPECT_ERROR(slope_of_chain({"mock.misshapen"}), "mock.misshapen", "float32[]", "float32[2]");
}

TEST(Gradients, IgnoreWhatTheyDoNotFlowThrough) {
  const auto stepped = [](Value x) {
    return times(x.apply("mock.classify").apply("mock.decode"), x);
  };
  EXPECT_TRUE(matches(slope_of(stepped), row({1, 3})));
  const auto fixed = [](Value x) {
    return times(x.graph().constant(row({4, 5})).apply("mock.checked"), x);
  };
  EXPECT_TRUE(matches(slope_of(fixed), row({4, 5})));
}

TEST(Gradients, NeedThePluginThatSumsThem) {
  EXPECT_ERROR(slope_of(chain_model(mock_runtime(), {"mock.scale"})), "no plugin has an op for");
}

TEST(Gradients, FollowADeepGraphWithoutRecursion) {
  EXPECT_TRUE(matches(slope_of([](Value x) {
                        Value sum = x;
                        for (int count = 1; count < 5000; ++count) {
                          sum = plus(sum, x);
                        }
                        return sum;
                      }),
                      row({5000, 5000})));
}

TEST(Weights, AreListedAndReplacedInACopy) {
  const Model model = model_with_a_weight();
  ASSERT_EQ(model.weights().size(), 2);
  EXPECT_EQ(model.weights().back().name, "w");
  const Tensor weight = Tensor::of(3.0F);
  const Model changed = model.with_weights({{"w", weight}});
  *weight.data<float>() = 0;
  EXPECT_TRUE(gives(changed, {1}, {10}));
  EXPECT_TRUE(gives(model, {1}, {5}));
  EXPECT_TRUE(matches(slope_of(changed), row({19, 55})));
  EXPECT_ERROR(model.with_weights({{"w", row({3})}}), "'w'", "float32[]", "float32[1]");
  EXPECT_ERROR(model.with_weights({{"x", row({3})}}), "no weight 'x'");
  EXPECT_ERROR(model.with_weights({{"unusde", row({3})}}), "'unused'");
}

}  // namespace
}  // namespace opdock::test
