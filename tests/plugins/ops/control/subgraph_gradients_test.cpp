// What the tables of tests/gradients cannot show of gradients through subgraphs and containers.
#include <opdock/compose/subgraph.hpp>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

/// y: the last state of a loop that begins with x and may read w.
Model looped(std::int64_t count, const SubgraphBody& body) {
  return tuned_runtime().build([&](Graph graph) {
    const Values inputs{graph.constant(Tensor::of(count)), graph.constant(Tensor::of(true)),
                        graph.add_input("x"), graph.add_input("w")};
    const Properties properties{{"body", subgraph_of(graph, 4, body)}, {"captures", 1}};
    graph.add_output("y", graph.add("loop", inputs, properties));
  });
}

Tensors gradients_of_y(const Model& model, const Tensor& x, const Tensor& w) {
  return model.gradients({{"x", x}, {"w", w}}, {.of = {"y"}, .wrt = {"x", "w"}}).gradients;
}

TEST(LoopGradient, NamesTheNodeInItsBodyThatHasNone) {
  const Model model = looped(2, [](Graph graph, const Values& in) {
    const Value scale = in[2].like(0.5);
    const Value codes =
        graph.add_foreign({"onnx", "", "QuantizeLinear", 13, "inner"}, {in[2], scale}, {}, 1)[0];
    return Values{in[1], in[3] * graph.add("cast_like", {codes, scale})};
  });
  EXPECT_THAT(error_of([&] { gradients_of_y(model, vec({1}), vec({2})); }),
              testing::AllOf(testing::HasSubstr("'inner'"), testing::HasSubstr("no gradient")));
}

TEST(LoopGradient, RefusesAConditionThatIsDrawnAtRandom) {
  const Model model = looped(3, [](Graph graph, const Values& in) {
    const Value draw = graph.add_foreign({"onnx", "", "RandomUniform", 1, "draw"}, {},
                                         {{"shape", Shape{1}}}, 1)[0];
    return Values{graph.add("less", {draw, draw.like(0.5)}), in[2] * in[3]};
  });
  EXPECT_THAT(error_of([&] { gradients_of_y(model, vec({1}), vec({2})); }),
              testing::HasSubstr("draws random numbers"));
  try {
    gradients_of_y(model, vec({1}), vec({2}));
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::unsupported);
  }
}

TEST(LoopGradient, RefusesADrawInAnInnerBranchThatNoGradientEnters) {
  const Model model = looped(3, [](Graph graph, const Values& in) {
    const Tensor drawing = subgraph_of(graph, 0, [](Graph branch, const Values& /*none*/) {
      return branch.add_foreign({"onnx", "", "RandomUniform", 1, "draw"}, {}, {{"shape", Shape{1}}},
                                1);
    });
    const Value draw =
        graph.add("if", {in[1]}, {{"then_branch", drawing}, {"else_branch", drawing}});
    return Values{in[1], in[2] * draw};
  });
  EXPECT_THAT(error_of([&] { gradients_of_y(model, vec({1}), vec({2})); }),
              testing::AllOf(testing::HasSubstr("'draw'"), testing::HasSubstr("draws random")));
}

TEST(LoopGradient, SumsTheReadsOfACapturedSequence) {
  const Model model = looped(3, [](Graph graph, const Values& in) {
    return Values{in[1], in[2] * graph.add("sequence_at", {in[3], in[0] / 2})};
  });
  const Tensor factors = Tensor::container(DType::sequence, {vec({2}), vec({5}), vec({7, 7})});
  const Tensors gradients = gradients_of_y(model, vec({3}), factors);
  EXPECT_TRUE(matches(gradients.at("x"), vec({20})));
  const Tensor& items = gradients.at("w");
  ASSERT_EQ(items.size(), 3);
  EXPECT_TRUE(matches(items.item(0), vec({60})));
  EXPECT_TRUE(matches(items.item(1), vec({12})));
  EXPECT_TRUE(matches(items.item(2), vec({0, 0})));
}

TEST(LoopGradient, SumsEveryItemOfASequenceThatItGives) {
  const Model model = looped(2, [](Graph graph, const Values& in) {
    return Values{in[1], graph.add("sequence_insert", {in[2], in[3] * in[3]})};
  });
  const Tensors gradients = gradients_of_y(model, Tensor::container(DType::sequence, {}), vec({3}));
  EXPECT_EQ(gradients.at("x").size(), 0);
  EXPECT_TRUE(matches(gradients.at("w"), vec({12})));
}

}  // namespace
}  // namespace opdock::test
