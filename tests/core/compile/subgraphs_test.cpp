#include <functional>

#include "core/core_fixture.hpp"

namespace opdock::test {
namespace {

Tensor unary_subgraph(Value parent, const std::function<Value(Value)>& body) {
  return parent.graph().subgraph(
      [&](Graph graph) { graph.add_output("out", body(graph.add_input("in"))); });
}

Value repeated(Value x, int times, const std::function<Value(Value)>& body) {
  return x.apply("mock.repeat", {{"body", unary_subgraph(x, body)}, {"times", times}});
}

/// y = flag ? then_branch(x) : x
Model branching_model(const std::function<Value(Value)>& then_branch) {
  return unary_model(mock_runtime(), [&](Value x) {
    const Value flag = x.graph().add_input("flag", DType::boolean);
    return x.graph().add("mock.if", {flag, x},
                         {{"then_branch", unary_subgraph(x, then_branch)},
                          {"else_branch", unary_subgraph(x, [](Value same) { return same; })}});
  });
}

Tensor run_branch(const Model& model, bool flag, const std::vector<float>& x) {
  return model.run({{"flag", Tensor::of(flag)}, {"x", row(x)}}).at("y");
}

TEST(Subgraphs, BranchesMayDifferInShape) {
  const Model model =
      branching_model([](Value x) { return x.apply("mock.positives").apply("mock.cube"); });
  EXPECT_TRUE(matches(run_branch(model, true, {2, -1}), row({8})));
  EXPECT_TRUE(matches(run_branch(model, false, {2, -1}), row({2, -1})));
}

TEST(Subgraphs, ABranchFailsOnlyIfItIsTaken) {
  const Model model =
      branching_model([](Value x) { return mock_add(x, x.graph().constant(row({1, 2, 3}))); });
  EXPECT_TRUE(matches(run_branch(model, false, {1, 1}), row({1, 1})));
  EXPECT_ERROR(run_branch(model, true, {1, 1}), "mock.add", "broadcast");
  EXPECT_TRUE(matches(run_branch(model, true, {1, 1, 1}), row({2, 3, 4})));
}

TEST(Subgraphs, NestAndCarryValues) {
  const Model model = unary_model(mock_runtime(), [](Value x) {
    return repeated(x, 2,
                    [](Value outer) {
                      return repeated(outer, 3,
                                      [](Value inner) { return inner.apply("mock.scale"); });
                    })
        .apply("mock.reverse");
  });
  EXPECT_TRUE(gives(model, {1, 2}, {128, 64}));
}

TEST(Subgraphs, AreReplannedWhenACarriedShapeChanges) {
  const Model model = unary_model(mock_runtime(), [](Value x) {
    return repeated(x, 3, [](Value carried) {
      return mock_add(carried, carried.graph().constant(row({-1}))).apply("mock.positives");
    });
  });
  EXPECT_TRUE(gives(model, {1, 2, 3, 4, 5}, {1, 2}));
}

TEST(Subgraphs, HaveTheirForeignOpsMappedOrListed) {
  const auto with_op = [](const char* op) {
    return branching_model([op](Value x) {
      return x.graph().add_foreign({"mock", "", op, 1, "inside"}, {x}, {}, 1)[0];
    });
  };
  EXPECT_TRUE(matches(run_branch(with_op("Scale"), true, {1}), row({2})));
  EXPECT_EQ(with_op("Warp").inspect().unsupported.at(0).op, "Warp");
  EXPECT_ERROR(run_branch(with_op("Warp"), true, {1}), "Warp", "inside");
}

}  // namespace
}  // namespace opdock::test
