#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core_fixture.hpp"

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
