// Bound inputs and outputs, and carried tensors.
#include <thread>

#include "session_fixture.hpp"

namespace opdock::test {
namespace {

Session accumulating(const Tensor& initial = row({0, 0})) {
  Session session(accumulator());
  session.carry("next", "state", initial);
  return session;
}

TEST(Session, CarriesAnOutputToTheNextRun) {
  Session session = accumulating(row({10, 20}));
  EXPECT_TRUE(matches(session.run({{"x", row({1, 2})}}).at("y"), row({22, 44})));
  const Tensors& results = session.run({{"x", row({1, 2})}});
  EXPECT_TRUE(matches(results.at("y"), row({24, 48})));
  EXPECT_FALSE(results.contains("next"));
  EXPECT_TRUE(
      matches(session.run({{"x", row({1, 1})}}, {.fetch = {"next"}}).at("next"), row({13, 25})));
  EXPECT_TRUE(matches(session.state("state"), row({13, 25})));
  ASSERT_EQ(session.states().size(), 1);
  EXPECT_EQ(to_string(session.states().front().type), "float32[2]");
}

TEST(Session, StateCanBeSetResetAndCopied) {
  const Tensor initial = row({1, 1});
  Session session = accumulating(initial);
  initial.data<float>()[0] = 99;
  session.run({{"x", row({1, 2})}});
  Session copy = session.clone();
  session.set_state("state", row({5, 5, 5}));
  EXPECT_TRUE(matches(session.run({{"x", row({1, 2, 3})}}).at("y"), row({12, 14, 16})));
  EXPECT_TRUE(matches(copy.run({{"x", row({1, 1})}}).at("y"), row({6, 8})));
  session.reset();
  copy.reset("state");
  EXPECT_TRUE(matches(session.run({{"x", row({0, 1})}}).at("y"), row({2, 4})));
  EXPECT_TRUE(matches(copy.state("state"), row({1, 1})));
}

TEST(Session, ACarriedTensorStartsAsZerosOrAsWhatIsFed) {
  Session fixed(accumulator(Type(DType::float32, {2})));
  fixed.carry("next", "state");
  EXPECT_TRUE(matches(fixed.run({{"x", row({1, 2})}}).at("y"), row({2, 4})));

  Session open = accumulating({});
  EXPECT_ERROR(open.run({{"x", row({1})}}), "carried tensor 'state' has no value yet");
  EXPECT_EQ(code_of([&] { open.state("state"); }), ErrorCode::state);
  open.run({{"x", row({1})}, {"state", row({4})}});
  EXPECT_TRUE(matches(open.run({{"x", row({1})}}).at("y"), row({12})));
}

TEST(Session, AFailedOrCancelledRunLeavesTheState) {
  Session session = accumulating();
  session.run({{"x", row({1, 2})}});
  EXPECT_EQ(code_of([&] { session.run({{"x", row({1, -9})}}); }), ErrorCode::invalid_argument);
  EXPECT_ERROR(session.run({{"x", row({1, 2, 3})}}), "broadcast");
  int steps = 0;
  EXPECT_THROW(
      session.run({{"x", row({1, 1})}}, {.observer = [&](const StepTiming&) { ++steps; },
                                         .stop = {.cancelled = [&] { return steps == 2; }}}),
      Stopped);
  EXPECT_TRUE(matches(session.state("state"), row({1, 2})));
  EXPECT_TRUE(matches(session.run({{"x", row({1, 1})}}).at("y"), row({4, 6})));
}

TEST(Session, RefusesAnOutputThatItsInputCannotHold) {
  Session session(state_runtime().build([](Graph graph) {
    graph.add_output("next",
                     graph.add_input("state", {DType::float32, {2}}).apply("mock.positives"));
  }));
  session.carry("next", "state", row({1, -1}));
  EXPECT_EQ(code_of([&] { session.run(); }), ErrorCode::state);
  EXPECT_ERROR(session.run(), "declared as float32[2], so it cannot hold float32[1]");
  EXPECT_TRUE(matches(session.state("state"), row({1, -1})));
}

TEST(Session, SwapsAndSharesCarriedTensors) {
  Session session(state_runtime().build([](Graph graph) {
    const Value a = graph.add_input("a", any_row());
    const Value b = graph.add_input("b", any_row());
    graph.add_input("c", any_row());
    graph.add_output("old_b", b);
    graph.add_output("sum", mock_add(a, b));
  }));
  session.carry("old_b", "a", row({0}));
  session.carry("sum", "b", row({1}));
  session.carry("sum", "c", row({0}));
  for (int run = 0; run < 6; ++run) {
    EXPECT_TRUE(session.run().empty());
  }
  EXPECT_TRUE(matches(session.state("a"), row({8})));
  EXPECT_TRUE(matches(session.state("b"), row({13})));
  EXPECT_TRUE(matches(session.state("c"), row({13})));
}

TEST(Session, CarriesStrings) {
  Session session(chain_model(state_runtime(), {"mock.shout"}, DType::string));
  session.carry("y", "x", Tensor::of(std::vector<std::string>{"a"}));
  session.run();
  const Session copy = session.clone();
  session.run();
  EXPECT_EQ(session.state("x").string(0), "a!!");
  EXPECT_EQ(copy.state("x").string(0), "a!");
  EXPECT_ERROR(session.truncate("x", 0, 0), "only a tensor of numbers");
}

TEST(Session, WritesIntoTheCallersMemory) {
  for (const char* last : {"mock.scale", "mock.flatten", "mock.positives"}) {
    Session session(chain_model(state_runtime(), {"mock.scale", last}));
    std::vector<float> x{1, 2};
    std::vector<float> y(2);
    session.bind_input("x", Tensor::wrap(DType::float32, {2}, x.data()));
    session.bind_output("y", Tensor::wrap(DType::float32, {2}, y.data()));
    session.run();
    x[1] = 3;
    EXPECT_EQ(session.run().at("y").data<float>(), y.data());
    const float factor = std::string_view(last) == "mock.scale" ? 4 : 2;
    EXPECT_EQ(y, (std::vector<float>{factor, 3 * factor})) << last;

    EXPECT_ERROR(session.run({{"x", row({1, 2, 3})}}),
                 "output 'y' is float32[3], but is bound to float32[2]");
    session.bind_output("y", {});
    EXPECT_NE(session.run().at("y").data<float>(), y.data());
  }
}

TEST(Session, AnOutputMayBeBoundToTheMemoryOfAnInput) {
  Session session(state_runtime().build([](Graph graph) {
    const Value x = graph.add_input("x", any_row());
    graph.add_output("y", x.apply("mock.reverse"));
    graph.add_output("z", x.apply("mock.scale").apply("mock.scale"));
    graph.add_output("same", x);
  }));
  const Tensor memory = row({1, 2, 3});
  session.bind_input("x", memory);
  session.bind_output("y", memory);
  const Tensors& results = session.run();
  EXPECT_TRUE(matches(memory, row({3, 2, 1})));
  EXPECT_TRUE(matches(results.at("z"), row({4, 8, 12})));
  EXPECT_TRUE(matches(results.at("same"), row({1, 2, 3})));
  EXPECT_ERROR(session.bind_output("z", memory), "cannot be bound to the same memory");
}

TEST(Session, AResultThatTheCallerKeepsIsNeverOverwritten) {
  Session session = accumulating();
  const Tensor first = session.run({{"x", row({1, 1})}}).at("y");
  const float* second = session.run({{"x", first}}).at("y").data<float>();
  EXPECT_TRUE(matches(first, row({2, 2})));
  EXPECT_EQ(session.run({{"x", first}}).at("y").data<float>(), second);
}

TEST(Session, FollowsAShortInputThatItsPlanReliedOn) {
  Session session(state_runtime().build([](Graph graph) {
    const Value flag = graph.add_input("flag", {DType::boolean, {}});
    const auto branch = [&](const char* op) {
      return graph.subgraph(
          [&](Graph inner) { inner.add_output("", inner.add_input("").apply(op)); });
    };
    graph.add_output("y",
                     graph.add("mock.branch", {flag, graph.add_input("x", any_row())},
                               {{"then", branch("mock.scale")}, {"else", branch("mock.reverse")}}));
  }));
  const Tensor flag = Tensor::of(true);
  session.bind_input("flag", flag);
  for (const bool holds : {true, true, false, false, true}) {
    *flag.data<bool>() = holds;
    const Tensor expected = holds ? row({2, 4}) : row({2, 1});
    EXPECT_TRUE(matches(session.run({{"x", row({1, 2})}}).at("y"), expected));
    const Tensors other{{"x", row({1, 2})}, {"flag", Tensor::of(!holds)}};
    EXPECT_FALSE(matches(session.model().run(other).at("y"), expected));
  }
}

TEST(Session, NamesWhatIsWrongWithAnArgument) {
  Session session = accumulating();
  EXPECT_ERROR(session.carry("nxt", "state"), "no tensor 'nxt' to carry", "next");
  EXPECT_ERROR(session.carry("next", "stat"), "no input or weight 'stat'");
  EXPECT_ERROR(session.carry("next", "x", integers({1}, {1})), "wrong dtype");
  EXPECT_ERROR(session.bind_input("state", row({1})), "is carried");
  EXPECT_ERROR(session.bind_input("x", floats({1, 1}, {1})), "wrong rank");
  EXPECT_ERROR(session.bind_output("why", row({1})), "no tensor 'why' to bind");
  EXPECT_ERROR(session.state("x"), "no carried tensor or assigned variable 'x'");
  EXPECT_ERROR(session.set_state("state", integers({1}, {1})), "cannot hold int64[1]");
  EXPECT_ERROR(session.truncate("state", 1, 0), "axis 1");
  EXPECT_ERROR(session.truncate("state", 0, 3), "has 2 entries");
  EXPECT_ERROR(session.run(), "no value is given for input 'x'");
  EXPECT_EQ(code_of([&] { session.run(); }), ErrorCode::invalid_argument);
  EXPECT_TRUE(matches(session.run({{"x", row({1, 2})}}).at("y"), row({2, 4})));
}

TEST(Session, RefusesACallWithinAnother) {
  Session session = accumulating();
  ErrorCode code = ErrorCode::unspecified;
  session.run({{"x", row({1, 2})}}, {.observer = [&](const StepTiming&) {
                std::thread([&] { code = code_of([&] { session.reset(); }); }).join();
              }});
  EXPECT_EQ(code, ErrorCode::state);
  EXPECT_TRUE(matches(session.state("state"), row({1, 2})));
}

TEST(Session, EachOfManyThreadsGetsWhatItWouldAlone) {
  const auto load = [] {
    return state_runtime().build([](Graph graph) {
      const Value x = graph.add_input("x", {DType::float32, {2, unknown_dim}});
      const Value drawn = mock_add(x.apply("mock.running_sum"), x.apply("mock.draw"));
      const Value present = graph.add("mock.append", {graph.add_input("past"), drawn});
      graph.add_output("present", present);
    });
  };
  const auto stream = [](const Model& model, std::uint32_t number) {
    Session session(model);
    session.carry("present", "past", Tensor(DType::float32, {2, 0}));
    for (std::uint32_t step = 0; step < 50; ++step) {
      session.run({{"x", noise({2, 1 + (number % 3)}, (100 * number) + step)}});
    }
    return session.state("past").to_vector<float>();
  };
  const Model shared = load();
  std::vector<std::vector<float>> results(16);
  {
    std::vector<std::jthread> threads(results.size());
    for (std::uint32_t number = 0; number < results.size(); ++number) {
      threads[number] = std::jthread([&, number] { results[number] = stream(shared, number); });
    }
  }
  for (std::uint32_t number = 0; number < results.size(); ++number) {
    EXPECT_EQ(results[number], stream(load(), number));
  }
}

TEST(Session, OutlivesItsModelAndRuntime) {
  Session session(chain_model(mock_runtime(), {"mock.scale"}));
  EXPECT_TRUE(matches(session.run({{"x", row({1})}}).at("y"), row({2})));
  session = Session(chain_model(mock_runtime(), {"mock.reverse"}));
  EXPECT_TRUE(matches(session.run({{"x", row({1, 2})}}).at("y"), row({2, 1})));
}

TEST(WarmUp, RunsNothingAndFindsWhatIsWrong) {
  const Model model = chain_model(state_runtime(), {"mock.running_sum"}, any_row());
  model.warm_up({{"x", {2}}});
  EXPECT_TRUE(gives(model, {1, 2}, {1, 2}));
  EXPECT_ERROR(model.warm_up(), "no value is given for input 'x'");
  EXPECT_ERROR(model.warm_up({{"x", {2, 2}}}), "wrong rank");
  EXPECT_ERROR(model.warm_up({{"x", {-1}}}), "negative");
  Session session = accumulating();
  EXPECT_ERROR(session.warm_up({{"x", {3}}}), "broadcast");
  session.warm_up({{"x", {2}}});
  EXPECT_TRUE(matches(session.run({{"x", row({1, 2})}}).at("y"), row({2, 4})));
}

}  // namespace
}  // namespace opdock::test
