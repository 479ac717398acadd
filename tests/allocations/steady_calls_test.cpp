// A session's call with the names and shapes of the one before allocates nothing.
#include <opdock/compose/subgraph.hpp>

#include "counting_malloc.hpp"
#include "support/padded_encoder.hpp"
#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {
namespace {

/// The fewest allocations of ten calls, among a few tries, since the pool's workers start late.
std::size_t steady_allocations(const std::function<void()>& call) {
  std::size_t fewest = SIZE_MAX;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const std::size_t before = allocation_count();
    for (int repeat = 0; repeat < 10; ++repeat) {
      call();
    }
    fewest = std::min(fewest, allocation_count() - before);
  }
  return fewest;
}

TEST(SteadyCalls, OfAnImportedModelAllocateNothing) {
  for (const char* path : {OPDOCK_DIGITS "/digits.onnx", OPDOCK_DIGITS "/saved_model"}) {
    const Model model = tuned_runtime().load(path);
    const TensorInfo& input = model.inputs().front();
    Shape shape = input.type.shape;
    shape[0] = 64;
    const Tensors inputs{{input.name, noise(shape, 1)}};
    EXPECT_GT(steady_allocations([&] { model.run(inputs); }), 0);

    Session session(model);
    EXPECT_EQ(steady_allocations([&] { session.run(inputs); }), 0);
    const std::string& output = model.outputs().front().name;
    const Tensor bound = Tensor::zeros(DType::float32, {64, 10});
    const RunOptions cancellable{.stop = {.cancelled = [] { return false; }}};
    EXPECT_EQ(steady_allocations([&] {
                session.bind_input(input.name, inputs.begin()->second);
                session.bind_output(output, bound);
                session.run({}, cancellable);
              }),
              0);
    EXPECT_TRUE(matches(bound, model.run(inputs).at(output)));
  }
}

/// A ring of keys, a recurrent state, a variable, a seeded draw, and a branch on an input.
Model stateful_model() {
  return tuned_runtime().build([](Graph graph) {
    const Value x = graph.add_input("x", Type(DType::float32, {1, 1, 8}));
    const Value ring = graph.add_input("ring", Type(DType::float32, {1, 4096, 8}));
    const Value position = graph.add_input("position", Type(DType::int64, {1}));
    graph.add_output("next_ring", graph.add("update_cache", {ring, x, position}));
    const Value jitter = graph.add("random_uniform", {graph.integers({8})}, {{"seed", 1}});
    const Value hidden =
        (graph.add_input("hidden", Type(DType::float32, {1, 1, 8})) + x + jitter).apply("tanh");
    graph.add_output("next_hidden", hidden);
    const Value total = graph.add_weight("total", Tensor::zeros(DType::float32, {1, 1, 8}));
    Graph::add_variable("total", total);
    Graph::assign(total, total + x);
    const auto branch = [&](const char* op) {
      return subgraph_of(graph, 1,
                         [&](Graph, const Values& given) { return Values{given[0].apply(op)}; });
    };
    const Value flag = graph.add_input("flag", Type(DType::boolean, {}));
    graph.add_output("y",
                     graph.add("if", {flag, hidden},
                               {{"then_branch", branch("relu")}, {"else_branch", branch("sum")}}));
  });
}

TEST(SteadyCalls, WithStateAllocateNothing) {
  Session session(stateful_model());
  session.carry("next_ring", "ring");
  session.carry("next_hidden", "hidden", Tensor::zeros(DType::float32, {1, 1, 8}));
  const Tensor position = integers({1}, {0});
  const Tensor x = noise({1, 1, 8}, 1);
  const Tensors inputs{{"x", x}, {"position", position}, {"flag", Tensor::of(true)}};
  EXPECT_EQ(steady_allocations([&] {
              session.run(inputs);
              ++*position.data<std::int64_t>();
            }),
            0);
  const Tensor ring = session.state("ring");
  EXPECT_EQ(ring.data<float>()[49 * 8], x.data<float>()[0]);
  EXPECT_EQ(ring.data<float>()[50 * 8], 0);
  EXPECT_NEAR(session.state("total").data<float>()[0], 50 * x.data<float>()[0], 1e-3);
}

TEST(SteadyCalls, WithPaddingAllocateNothing) {
  Session session(PaddedEncoder().build(tuned_runtime()));
  const Tensors inputs = PaddedEncoder::inputs({2, 4}, {1, 0, 0, 0, 1, 1, 0, 0});
  EXPECT_EQ(steady_allocations([&] {
              for (const std::int64_t second : {0, 1}) {
                inputs.at("mask").data<std::int64_t>()[1] = second;
                session.run(inputs);
              }
            }),
            0);
}

TEST(WarmUp, LeavesTheFirstRunNothingToCompile) {
  const auto first_run = [](bool warms_up) {
    Session session(stateful_model());
    session.carry("next_ring", "ring");
    const Tensor x = noise({1, 1, 8}, 1);
    const Tensors inputs{
        {"x", x}, {"hidden", x}, {"position", integers({1}, {0})}, {"flag", Tensor::of(true)}};
    if (warms_up) {
      session.warm_up({{"hidden", x.shape()}});
    }
    const std::size_t before = allocation_count();
    session.run(inputs);
    return allocation_count() - before;
  };
  first_run(false);  // Opens the plugins.
  EXPECT_LT(first_run(true), first_run(false) / 4);
}

}  // namespace
}  // namespace opdock::test
