// Nothing recurses along a graph or a loop, and nested subgraphs take no exponential time.
#include <pthread.h>

#include "models.hpp"

namespace opdock::test {
namespace {

/// Too little for even one frame for each node of these graphs.
void on_a_small_stack(std::function<void()> body, std::size_t bytes = std::size_t{512} << 10U) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  const auto start = [](void* state) -> void* {
    EXPECT_NO_THROW((*static_cast<std::function<void()>*>(state))());
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Depth, OfAChainCostsNoStackForwardsOrBackwards) {
  constexpr int length = 5'000;
  on_a_small_stack([] {
    const Model model = model_of(tuned_runtime(), [](Value x) {
      Value sum = x;
      for (int index = 0; index < length; ++index) {
        sum = (sum + x).apply("relu").apply("permute", {{"order", Shape{1, 0}}});
      }
      return sum;
    });
    const Tensors inputs{{"x", floats({2, 2}, {1, 2, 2, 3})}};
    const auto times = static_cast<float>(length + 1);
    EXPECT_TRUE(matches(model.run(inputs).at("y"),
                        floats({2, 2}, {times, 2 * times, 2 * times, 3 * times})));
    EXPECT_TRUE(matches(model.gradients(inputs, {.of = {"y"}, .wrt = {"x"}}).gradients.at("x"),
                        floats({2, 2}, {times, times, times, times})));
  });
}

TEST(Depth, OfViewsOfViewsCostsNoStack) {
  on_a_small_stack([] {
    // The size depends on data, so each view is made during the run.
    const Model model = loop_model(plain_runtime(), [](Value x) {
      const Graph graph = x.graph();
      const Value size = graph.add("cast_like", {x, graph.integers({1})});
      return graph.add("reshape", {x, size});
    });
    EXPECT_TRUE(
        matches(model.run(loop_inputs(30'000, floats({1}, {1}))).at("y"), floats({1}, {1})));
  });
}

/// x + 1 within loops of one iteration and branches, in turn.
Value nested_in(int depth, Value x, Value condition) {
  const Graph graph = x.graph();
  if (depth == 0) {
    return graph.add("concat", {x + 1, x}, {{"axis", 0}});
  }
  if (depth % 2 == 0) {
    const Tensor step = subgraph_of(graph, 3, [&](Graph, const Values& in) {
      return Values{in[1], nested_in(depth - 1, in[2], in[1])};
    });
    return graph.add("loop", {graph.constant(Tensor::of(std::int64_t{1})), condition, x},
                     {{"body", step}});
  }
  const Tensor inner = subgraph_of(graph, 2, [&](Graph, const Values& in) {
    return Values{nested_in(depth - 1, in[0], in[1])};
  });
  const Tensor other = subgraph_of(graph, 2, [](Graph, const Values& in) { return Values{in[0]}; });
  return graph.add("if", {condition, x, condition},
                   {{"then_branch", inner}, {"else_branch", other}});
}

TEST(Depth, OfSubgraphsUpToTheDefaultLimitRuns) {
  on_a_small_stack(
      [] {
        const Model model = tuned_runtime().build([](Graph graph) {
          const Value x = graph.add_input("x", Type(DType::float32, {unknown_dim}));
          const Value condition = graph.add_input("go", Type(DType::boolean, {}));
          graph.add_output("y", nested_in(static_cast<int>(Limits().nesting), x, condition));
        });
        const Tensors inputs{{"x", floats({1}, {1})}, {"go", Tensor::of(true)}};
        EXPECT_TRUE(matches(model.run(inputs).at("y"), floats({2}, {2, 1})));
      },
      std::size_t{2} << 20U);
}

}  // namespace
}  // namespace opdock::test
