// Variables, signatures, and what kernels keep between runs.
#include <thread>

#include "session_fixture.hpp"

namespace opdock::test {
namespace {

Value add_total(Graph graph, const Tensor& initial) {
  const Value total = graph.add_weight("total", initial);
  Graph::add_variable("total", total);
  return total;
}

/// "add" adds x to a variable and gives the old value; the other signatures read and clear it.
Model counter() {
  const Tensor initial = row({100});
  return state_runtime().build([&](Graph graph) {
    graph.set_signature("add");
    const Value total = add_total(graph, initial);
    const Value x = graph.add_input("x", any_row());
    x.apply("mock.scale").add_name("doubled");
    Graph::assign(total, mock_add(total, x).apply("mock.checked"));
    graph.add_output("y", total);
    graph.add_signature("read", [&](Graph other) {
      const Value x2 = other.add_input("x", any_row());
      other.add_output("y", other.add("mock.product", {add_total(other, initial), x2}));
    });
    graph.add_signature("clear", [&](Graph other) {
      Graph::assign(add_total(other, initial), other.constant(row({0})));
    });
    graph.add_signature("broken", [](Graph) { fail("it is damaged"); });
  });
}

TEST(Variables, LastBetweenTheRunsOfAllSignatures) {
  const Model model = counter();
  EXPECT_EQ(model.signatures(), (std::vector<std::string>{"add", "broken", "clear", "read"}));
  const Model read = model.signature("read");
  EXPECT_EQ(read.signature_name(), "read");
  EXPECT_TRUE(gives(read, {2}, {200}));
  EXPECT_TRUE(gives(model, {1}, {100}));
  EXPECT_TRUE(gives(read.signature("add"), {2}, {101}));
  EXPECT_TRUE(gives(read, {2}, {206}));
  EXPECT_ERROR(run_unary(model, row({-500})), "negative");
  EXPECT_TRUE(
      matches(model.run({{"x", row({4})}}, {.fetch = {"doubled"}}).at("doubled"), row({8})));
  EXPECT_TRUE(gives(read, {1}, {103}));
  EXPECT_TRUE(model.signature("clear").run({}).empty());
  EXPECT_TRUE(gives(read, {1}, {0}));
  EXPECT_ERROR(model.signature("broken"), "signature 'broken': it is damaged");
  EXPECT_EQ(code_of([&] { model.signature("broken"); }), ErrorCode::invalid_model);
  EXPECT_ERROR(model.signature("reed"), "the signatures are add, broken, clear, read");
}

TEST(Variables, AreEachSessionsOwn) {
  const Model model = counter();
  run_unary(model, row({1}));
  Session session(model);
  Session read = session.signature("read");
  EXPECT_TRUE(matches(read.run({{"x", row({1})}}).at("y"), row({100})));
  session.run({{"x", row({5})}});
  EXPECT_TRUE(matches(read.run({{"x", row({1})}}).at("y"), row({105})));
  const Session copy = read.clone();
  session.set_state("total", row({7}));
  EXPECT_TRUE(matches(read.run({{"x", row({1})}}).at("y"), row({7})));
  session.reset();
  EXPECT_TRUE(matches(read.run({{"x", row({1})}}).at("y"), row({100})));
  EXPECT_TRUE(matches(copy.state("total"), row({105})));
  EXPECT_TRUE(gives(model, {0}, {101}));
  EXPECT_ERROR(session.carry("y", "total"), "is a variable");
}

TEST(Variables, AreAssignedOnlyByARunThatNeedsTheCause) {
  const Model model = state_runtime().build([](Graph graph) {
    const Value total = add_total(graph, row({1}));
    const Value doubled = total.apply("mock.scale");
    const Value tripled = total.apply("mock.scale", {{"factor", 3}});
    Graph::assign(total, doubled, doubled);
    Graph::assign(total, tripled, tripled);
    graph.add_output("read", total);
    graph.add_output("double", doubled.apply("mock.reverse"));
    graph.add_output("triple", tripled);
  });
  const auto fetch = [&](const char* name) { return model.run({}, {.fetch = {name}}).at(name); };
  EXPECT_TRUE(matches(fetch("read"), row({1})));
  EXPECT_TRUE(matches(fetch("double"), row({2})));
  EXPECT_TRUE(matches(fetch("triple"), row({6})));
  model.run({});
  EXPECT_TRUE(matches(fetch("read"), row({18})));
}

TEST(Variables, MayStartFromAComputationOrFromNothing) {
  const Model model = state_runtime().build([](Graph graph) {
    const Value computed = graph.constant(row({2})).apply("mock.scale");
    const Value unset = graph
                            .add_refused({"mock", "", "Variable", 0, "v"}, ErrorCode::state,
                                         "variable 'v' has no value", 1)
                            .front();
    Graph::add_variable("c", computed, any_row());
    Graph::add_variable("v", unset, any_row());
    const Value x = graph.add_input("x", any_row()).apply("mock.reverse");
    Graph::assign(computed, mock_add(computed, x), x);
    Graph::assign(unset, x, x);
    graph.add_output("set", x);
    graph.add_output("get", mock_add(computed, unset));
  });
  Session session(model);
  EXPECT_TRUE(matches(session.state("c"), row({4})));
  EXPECT_EQ(error_of([&] { session.run({}, {.fetch = {"get"}}); }), "variable 'v' has no value");
  EXPECT_EQ(code_of([&] { session.state("v"); }), ErrorCode::state);
  session.run({{"x", row({1, 2})}}, {.fetch = {"set"}});
  session.run({{"x", row({1, 2})}}, {.fetch = {"set"}});
  EXPECT_TRUE(matches(session.run({}, {.fetch = {"get"}}).at("get"), row({10, 7})));
  session.reset();
  EXPECT_EQ(code_of([&] { session.run({}, {.fetch = {"get"}}); }), ErrorCode::state);
}

TEST(Variables, AreReadByGradientsAndStartAnewWithOtherWeights) {
  const Model model = counter();
  run_unary(model, row({5}));
  const Model read = model.signature("read");
  EXPECT_TRUE(
      matches(read.gradients({{"x", row({1})}}, {.of = {"y"}, .wrt = {"x"}}).gradients.at("x"),
              row({105})));
  const Model other = read.with_weights({{"total", row({1})}});
  EXPECT_TRUE(gives(other.signature("add"), {1}, {1}));
  EXPECT_TRUE(gives(other, {1}, {2}));
  EXPECT_EQ(other.signatures(), model.signatures());
  EXPECT_TRUE(gives(read, {1}, {105}));
}

TEST(Signatures, ShareAReplacedWeightWhicheverOfThemNamesIt) {
  const Tensor shared = row({1});
  const Model model = state_runtime().build([&](Graph graph) {
    graph.set_signature("first");
    const Value weight = graph.add_weight("w:0", shared);
    weight.add_name("w");
    graph.add_output("y", mock_add(graph.add_input("x"), weight));
    graph.add_signature("second", [&](Graph other) {
      const Value sum =
          mock_add(other.add_weight("w:0", shared), other.add_weight("slot", row({0})));
      other.add_output("y", mock_add(other.add_input("x"), sum));
    });
  });
  const Model replaced = model.with_weights({{"w", row({10})}, {"slot", row({100})}});
  EXPECT_TRUE(gives(replaced, {1}, {11}));
  EXPECT_TRUE(gives(replaced.signature("second"), {1}, {111}));
  EXPECT_ERROR(model.with_weights({{"slot", row({1, 2})}}), "weight 'slot' is float32[1]");
  EXPECT_ERROR(model.with_weights({{"w", shared}, {"w:0", shared}}), "given twice");
}

TEST(NodeState, LastsInItsSessionAndIsUndoneByAFailure) {
  const std::vector<std::pair<const char*, Tensor>> second_results{
      {"mock.running_sum", row({7})}, {"mock.history", row({3, 4})}, {"mock.draw", row({1})}};
  for (const auto& entry : second_results) {
    const char* op = entry.first;
    const Tensor& second = entry.second;
    const Model model = state_runtime().build([&](Graph graph) {
      const Value x = graph.add_input("x", any_row());
      const Value y = x.apply(op);
      graph.add_output("y", y);
      graph.add_output("checked",
                       mock_add(y.apply("mock.scale", {{"factor", 0}}), x).apply("mock.checked"));
    });
    Session session(model);
    const Tensor first = session.run({{"x", row({3})}}).at("y");
    EXPECT_ERROR(session.run({{"x", row({-1})}}), "negative");
    Session copy = session.clone();
    EXPECT_TRUE(matches(session.run({{"x", row({4})}}).at("y"), second)) << op;
    EXPECT_TRUE(matches(copy.run({{"x", row({4})}}).at("y"), second)) << op;
    session.reset();
    EXPECT_TRUE(matches(session.run({{"x", row({3})}}).at("y"), first)) << op;

    EXPECT_ERROR(run_unary(model, row({-1})), "negative");
    const Tensor own_first = run_unary(model, row({3}));
    EXPECT_TRUE(matches(run_unary(model, row({4})), second)) << op;
    EXPECT_TRUE(matches(own_first, first)) << op;
  }
}

TEST(NodeState, AResultIsNotTheStateItself) {
  const Model model = chain_model(state_runtime(), {"mock.history", "mock.pack"});
  run_unary(model, row({1})).item(0).data<float>()[0] = 9;
  EXPECT_TRUE(matches(run_unary(model, row({2})).item(0), row({1, 2})));
}

TEST(NodeState, IsRefusedInAnotherShapeOrWithoutTheTrait) {
  const Model model = chain_model(state_runtime(), {"mock.running_sum"});
  run_unary(model, floats({1, 2}, {1, 2}));
  EXPECT_EQ(code_of([&] { run_unary(model, floats({1, 1}, {1})); }), ErrorCode::state);
  EXPECT_ERROR(run_unary(chain_model(state_runtime(), {"mock.undeclared_state"}), row({1})),
               "`stateful`");
}

TEST(NodeState, IsAFactoryOpsOwn) {
  Op op = state_runtime().factory().op("mock.running_sum");
  op.bind({row({2})}).run();
  EXPECT_TRUE(matches(op.run(), row({4})));
  EXPECT_TRUE(
      matches(state_runtime().factory().op("mock.running_sum").bind({row({2})}).run(), row({2})));
}

TEST(OwnSession, ARunWithinARunIsAnErrorAndNoDeadlock) {
  const Model model = counter();
  ErrorCode code = ErrorCode::unspecified;
  model.run({{"x", row({1})}}, {.observer = [&](const StepTiming&) {
              code = code_of([&] { run_unary(model, row({1})); });
            }});
  EXPECT_EQ(code, ErrorCode::state);
}

TEST(OwnSession, AWaitingRunKeepsItsDeadline) {
  const Model model = counter();
  ErrorCode code = ErrorCode::unspecified;
  model.run({{"x", row({1})}}, {.observer = [&](const StepTiming&) {
              std::thread([&] {
                code = code_of([&] {
                  model.run({{"x", row({1})}},
                            {.stop = {.deadline = std::chrono::steady_clock::now()}});
                });
              }).join();
            }});
  EXPECT_EQ(code, ErrorCode::stopped);
}

TEST(OwnSession, ThreadsLoseNoUpdate) {
  const Model variable = counter();
  const Model held = chain_model(state_runtime(), {"mock.running_sum"});
  {
    std::vector<std::jthread> threads(16);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int run = 0; run < 50; ++run) {
          run_unary(variable, row({1}));
          run_unary(variable.signature("read"), row({1}));
          run_unary(held, row({1}));
        }
      });
    }
  }
  EXPECT_TRUE(gives(variable, {0}, {900}));
  EXPECT_TRUE(gives(held, {0}, {800}));
}

}  // namespace
}  // namespace opdock::test
