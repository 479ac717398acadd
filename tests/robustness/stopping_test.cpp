// Deadlines and cancellation.
#include <atomic>
#include <thread>

#include "models.hpp"

namespace opdock::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Stop after_a_moment() {
  return {.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20)};
}

Stop on_question(int number) {
  return {.cancelled = [number]() mutable { return --number == 0; }};
}

Value plus_one(Value x) { return x + 1; }

TEST(Deadline, EndsAnEndlessLoopAndLeavesTheModelUsable) {
  for (const Runtime* runtime : {&plain_runtime(), &tuned_runtime()}) {
    const Model model = loop_model(*runtime, plus_one);
    EXPECT_THAT(
        [&] { model.run(loop_inputs(endless, floats({1}, {0})), {.stop = after_a_moment()}); },
        ThrowsMessage<Stopped>(HasSubstr("deadline")));
    EXPECT_TRUE(matches(model.run(loop_inputs(3, floats({1}, {0}))).at("y"), floats({1}, {3})));
  }
}

TEST(Deadline, EndsALoopWhoseBodyDoesNothing) {
  const Model model = loop_model(tuned_runtime(), [](Value x) { return x; });
  EXPECT_THROW(model.run(loop_inputs(endless, floats({1}, {0})), {.stop = after_a_moment()}),
               Stopped);
}

TEST(Deadline, EndsALoopOnConstantsWhichAPassMightFold) {
  const Model model = tuned_runtime().build([](Graph graph) {
    const Tensor step =
        subgraph_of(graph, 3, [](Graph, const Values& in) { return Values{in[1], in[2] + 1}; });
    const Values inputs{graph.constant(Tensor::of(endless)), {}, graph.constant(Tensor::of(0.0F))};
    graph.add_output("y", graph.add("loop", inputs, {{"body", step}}));
  });
  EXPECT_FALSE(model.inspect().steps.empty());
  EXPECT_THROW(model.run({}, {.stop = after_a_moment()}), Stopped);
}

TEST(Deadline, EndsAGradient) {
  const Model model = loop_model(tuned_runtime(), plus_one);
  EXPECT_THROW(model.gradients(loop_inputs(endless, floats({1}, {0})),
                               {.of = {"y"}, .wrt = {"x"}, .stop = after_a_moment()}),
               Stopped);
}

TEST(Cancellation, ComesFromAnotherThreadAndSparesOtherRuns) {
  const Model model = loop_model(tuned_runtime(), plus_one);
  std::atomic<bool> is_running = false;
  std::jthread runner([&](const std::stop_token& token) {
    const Stop stop{.cancelled = [&] {
      is_running = true;
      return token.stop_requested();
    }};
    EXPECT_THAT([&] { model.run(loop_inputs(endless, floats({1}, {0})), {.stop = stop}); },
                ThrowsMessage<Stopped>(HasSubstr("cancelled")));
  });
  while (!is_running) {
    std::this_thread::yield();
  }
  runner.request_stop();
  EXPECT_TRUE(matches(model.run(loop_inputs(500, floats({1}, {0}))).at("y"), floats({1}, {500})));
}

TEST(Cancellation, IsAskedWithinAKernelAndOnlyOnTheCallingThread) {
  for (const Runtime* runtime : {&plain_runtime(), &tuned_runtime()}) {
    const Model model = model_of(*runtime, [](Value x) { return x.apply("exp"); });
    const Tensors inputs{{"x", noise({1 << 21}, 1)}};
    const Tensor expected = model.run(inputs).at("y");
    std::atomic<int> questions = 0;
    const Stop stop{.cancelled = [&, caller = std::this_thread::get_id()] {
      ++questions;
      return std::this_thread::get_id() != caller;
    }};
    EXPECT_TRUE(matches(model.run(inputs, {.stop = stop}).at("y"), expected));
    EXPECT_GT(questions, 0);
    // The first question comes before the only node, and the second before its first piece.
    if (runtime == &plain_runtime()) {
      EXPECT_THROW(model.run(inputs, {.stop = on_question(3)}), Stopped);
    }
  }
}

TEST(Cancellation, AtAnyMomentOfTheFirstRunLeavesTheSameProgram) {
  const Tensors inputs{{"x", noise({1, 4, 6, 7}, 1)}};
  const Model untouched = mixed_network(tuned_runtime());
  const Tensor expected = untouched.run(inputs).at("y");
  int stops = 0;
  for (bool stopped = true; stopped; stops += stopped ? 1 : 0) {
    const Model model = mixed_network(tuned_runtime());
    const std::string error =
        error_of([&] { model.run(inputs, {.stop = on_question(stops + 1)}); });
    stopped = error.ends_with("cancelled");
    EXPECT_TRUE(matches(model.run(inputs).at("y"), expected)) << stops;
    EXPECT_EQ(model.inspect().placement, untouched.inspect().placement) << stops;
  }
  EXPECT_GT(stops, 20);
}

TEST(Stopped, IsNotTheErrorOfARunThatMerelyFails) {
  try {
    mixed_network(tuned_runtime()).run({}, {.stop = {.cancelled = [] { return false; }}});
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(dynamic_cast<const Stopped*>(&error), nullptr) << error.what();
  }
}

}  // namespace
}  // namespace opdock::test
