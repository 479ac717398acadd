#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/core_fixture.hpp"

namespace opdock::test {
namespace {

using Placement = std::map<std::string, std::size_t>;

Runtime runtime_on(std::vector<BackendChoice> backends) {
  Config config = mock_config({"ops", "backends"});
  config.backends = std::move(backends);
  return Runtime(config);
}

/// 2 (x + x) x, from one node each of add, mul and scale.
Placement placement_on(std::vector<BackendChoice> backends) {
  const Model model = unary_model(runtime_on(std::move(backends)), [](Value x) {
    return mock_mul(mock_add(x, x), x).apply("mock.scale");
  });
  EXPECT_TRUE(gives(model, {1, 3}, {4, 36}));
  return model.inspect().placement;
}

TEST(Backends, AreAskedInOrderAndPortableKernelsTakeTheRest) {
  EXPECT_EQ(placement_on({{"first"}, {"second"}}),
            (Placement{{"first", 1}, {"second", 1}, {"reference", 1}}));
  EXPECT_EQ(placement_on({{"second"}, {"first"}}), (Placement{{"second", 2}, {"reference", 1}}));
  EXPECT_EQ(placement_on({{"reference"}, {"first"}}), (Placement{{"reference", 3}}));
}

TEST(Backends, OneThatIsMissingOrCannotStartIsAnErrorUnlessOptional) {
  EXPECT_ERROR(runtime_on({{"broken"}}), "'broken'", "the mock driver is not installed");
  EXPECT_ERROR(runtime_on({{"frist"}}), "'frist'", "'first'");
  const std::vector<BackendChoice> choices{
      {.name = "broken", .optional = true}, {.name = "absent", .optional = true}, {"first"}};
  EXPECT_EQ(placement_on(choices), (Placement{{"first", 1}, {"reference", 2}}));
  const std::vector<BackendInfo> infos = runtime_on(choices).backends();
  EXPECT_TRUE(mentions(infos.at(0).error, {"the mock driver"}));
  EXPECT_NE(infos.at(1).error, "");
  EXPECT_EQ(infos.at(2).error, "");
}

TEST(Backends, SeeAnOpWholeAndThenItsDecomposition) {
  const Model whole =
      chain_model(runtime_on({{"second"}, {"first", {{"claims", "mock.cube"}}}}), {"mock.cube"});
  EXPECT_TRUE(gives(whole, {2}, {8}));
  EXPECT_EQ(whole.inspect().placement, (Placement{{"first", 1}}));
  const Model parts = chain_model(runtime_on({{"second"}}), {"mock.cube"});
  EXPECT_TRUE(gives(parts, {2}, {8}));
  EXPECT_EQ(parts.inspect().placement, (Placement{{"second", 2}}));
}

Model scaled_sum_on(const Runtime& runtime) {
  return runtime.build([](Graph graph) {
    const Value x = graph.add_input("x", DType::float32);
    graph.add_output("z", mock_add(x, graph.add_input("y", DType::float32)).apply("mock.scale"));
  });
}

TEST(ClaimedNodes, InheritTheShapesAndChecksOfAllThatTheyReplace) {
  const Model model = scaled_sum_on(runtime_on({{"fusing"}}));
  EXPECT_TRUE(matches(model.run({{"x", row({1})}, {"y", row({1, 2})}}).at("z"), row({4, 6})));
  EXPECT_EQ(model.inspect().placement, (Placement{{"fusing", 1}}));
  EXPECT_ERROR(model.run({{"x", row({1, 2, 3})}, {"y", row({1, 2})}}), "fusing:scaled_sum", "[3]",
               "[2]");
}

TEST(ClaimedNodes, ReadPropertiesAndNeedNoInputForAConstant) {
  constexpr std::size_t length = 2000;
  const Model model = unary_model(runtime_on({{"fusing"}}), [](Value x) {
    return mock_add(x, x.graph().constant(row(std::vector<float>(length, 1))))
        .apply("mock.scale", {{"factor", 5}});
  });
  EXPECT_TRUE(gives(model, {2}, std::vector<float>(length, 15)));
  EXPECT_EQ(model.inspect().placement, (Placement{{"fusing", 1}}));
  EXPECT_ERROR(run_unary(model, row({1, 2})), "[2]", "[2000]");
}

TEST(ClaimedNodes, MustListEachInputThatVaries) {
  const Model model = scaled_sum_on(runtime_on({{"fusing", {{"forgets_y", "true"}}}}));
  EXPECT_ERROR(model.run({{"x", row({1})}, {"y", row({1})}}),
               "neither among its inputs nor constant");
}

// The mock backend trusts its sizes, and would read beyond the shorter input.
TEST(Backends, AreNotOfferedANodeThatFoldingHasShownToBeWrong) {
  Config config = mock_config({"ops", "backends"});
  config.builtins = true;
  config.backends = {{"first"}};
  const Model model = unary_model(
      Runtime(config),
      [](Value x) {
        return mock_add(x, x.graph().constant(row({1, -1, 1})).apply("mock.positives"));
      },
      Type(DType::float32, {3}));
  EXPECT_ERROR(run_unary(model, row({1, 2, 3})), "mock.add (plugin", "[3]", "[2]");
}

// The mock device's kernels refuse host memory, and reading its memory on the host faults. It
// replays what it recorded of each batch, so a memo that outlived its addresses would show.
TEST(DeviceMemory, IsCopiedToAndFromAsShapesChange) {
  const Model model = unary_model(runtime_on({{"device"}}), [](Value x) {
    const Value twice = mock_add(x, x);
    twice.add_name("twice");
    const Value on_host = mock_add(twice, x).apply("mock.flatten").apply("mock.scale");
    return mock_add(on_host, twice);
  });
  EXPECT_EQ(model.inspect().placement.at("device"), 3);
  EXPECT_TRUE(gives(model, {1, 2}, {8, 16}));
  EXPECT_TRUE(gives(model, {3, 4}, {24, 32}));
  EXPECT_TRUE(gives(model, {1, 2, 3}, {8, 16, 24}));
  EXPECT_TRUE(gives(model, {}, {}));
  const Tensors both = model.run({{"x", row({1})}}, {.fetch = {"twice", "y"}});
  EXPECT_TRUE(matches(both.at("twice"), row({2})));
  EXPECT_TRUE(matches(both.at("y"), row({8})));
}

TEST(DeviceMemory, HoldsWeightsAndTensorsOfDataDependentShape) {
  const Model model = unary_model(runtime_on({{"device"}}), [](Value x) {
    const Value kept =
        mock_add(x, x.graph().add_weight("w", row({10, -10, 10}))).apply("mock.positives");
    return mock_add(kept, kept);
  });
  EXPECT_TRUE(gives(model, {1, 2, 3}, {22, 26}));
  EXPECT_TRUE(gives(model, {1, 12, 3}, {22, 4, 26}));
}

}  // namespace
}  // namespace opdock::test
