// Sessions of the built-in ops, in the cases that random ones do not make or cannot see.
#include <gtest/gtest.h>

#include <opdock/session.hpp>

#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {
namespace {

TEST(BoundOutput, MayBeAnItemOfASequenceThatIsFed) {
  Session session(tuned_runtime().build([](Graph graph) {
    const Value first = -graph.add_input("x", Type(DType::float32, {2}));
    const Value index = graph.constant(Tensor::of(std::int64_t{0}));
    graph.add_output("first", first);
    graph.add_output("sum", first + graph.add("sequence_at", {graph.add_input("items"), index}));
  }));
  const Tensor item = floats({2}, {10, 20});
  session.bind_output("first", item);
  const Tensors& results = session.run(
      {{"x", floats({2}, {1, 2})}, {"items", Tensor::container(DType::sequence, {item})}});
  EXPECT_TRUE(matches(results.at("sum"), floats({2}, {9, 18})));
  EXPECT_TRUE(matches(item, floats({2}, {-1, -2})));
}

TEST(SixteenBitCache, IsUpdatedWithoutBeingWidened) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    Session session(plain_runtime().build([&](Graph graph) {
      const Values inputs{graph.add_input("past", Type(dtype, {1, 3, 1})),
                          graph.add_input("entry", Type(dtype, {1, 1, 1})),
                          graph.add_input("position", Type(DType::int64, {1}))};
      graph.add_output("next", graph.add("update_cache", inputs));
    }));
    session.carry("next", "past");
    session.run({{"entry", floats({1, 1, 1}, {7}).cast(dtype)}, {"position", integers({1}, {1})}},
                {.observer = [](const StepTiming& step) { EXPECT_NE(step.op, "cast"); }});
    EXPECT_TRUE(matches(session.state("past"), floats({1, 3, 1}, {0, 7, 0}).cast(dtype)));
  }
}

}  // namespace
}  // namespace opdock::test
