// Today's host, with a plugin that was built from the header of ABI version 1.
#include <gmock/gmock.h>

#include <opdock/runtime.hpp>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace opdock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Config frozen_config() {
  Config config;
  config.plugin_files = {OPDOCK_FROZEN_PLUGIN};
  config.backends = {{.name = "reference"}};
  config.limits = {.memory = 1 << 20, .rank = 9, .nesting = 7, .expansion = 5};
  return config;
}

class VersionOne : public testing::Test {
 protected:
  Model load(const Runtime& runtime) const {
    const Tensor weight = floats({3}, {10, 20, 30});
    const std::string_view bytes(weight.data_as<char>(), weight.byte_size());
    return runtime.load(folder_.write("model.v1", bytes), {{"percent", "50"}});
  }

  Tensor call(const char* op, const Tensor& input, const Properties& properties = {}) const {
    return runtime_.factory().op(op).set_properties(properties).bind({input}).run();
  }

  const Runtime runtime_{frozen_config()};
  const Tensor x_ = floats({3}, {3, 6, 12});
  TemporaryFolder folder_;
};

TEST_F(VersionOne, RegistersEverything) {
  const PluginInfo& plugin = runtime_.plugins().back();
  EXPECT_EQ(plugin.error, "");
  EXPECT_EQ(plugin.version, "1.0");
  EXPECT_THAT(plugin.passes, ElementsAre("v1.fold"));

  const OpInfo scale = runtime_.op("v1.times");
  EXPECT_EQ(scale.summary, "factor * x");
  EXPECT_THAT(scale.inputs, ElementsAre("x"));
  EXPECT_THAT(scale.families, ElementsAre("transform"));
  EXPECT_EQ(scale.number, 9001);
  EXPECT_TRUE(runtime_.op("v1.facts").is_random);
}

TEST_F(VersionOne, OpsCompute) {
  EXPECT_TRUE(matches(call("v1.scale", x_), floats({3}, {6, 12, 24})));
  EXPECT_TRUE(matches(call("v1.reverse", x_), floats({3}, {12, 6, 3})));
  EXPECT_TRUE(matches(call("v1.negate", x_), floats({3}, {-3, -6, -12})));
  EXPECT_TRUE(matches(call("v1.facts", x_), integers({4}, {1, 1 << 20, 9, 7})));
}

TEST_F(VersionOne, ErrorsCrossInBothDirections) {
  EXPECT_THAT(error_of([&] { call("v1.scale", x_, {{"factor", -1}}); }), HasSubstr("at least 0"));
  EXPECT_THAT(error_of([&] { call("v1.scale", x_, {{"factor", 13}}); }), HasSubstr("unlucky"));
  EXPECT_THAT(error_of([&] { call("v1.scale", integers({1}, {1})); }), HasSubstr("only float32"));
  EXPECT_THAT(error_of([&] { call("v1.reverse", noise({6}, 1)); }),
              HasSubstr("the reversed length reaches 6"));
}

TEST_F(VersionOne, ImporterBuildsAModel) {
  const Model model = load(runtime_);
  EXPECT_EQ(model.metadata().at("format"), "frozen");
  EXPECT_THAT(model.inputs().at(0).dim_names, ElementsAre("length"));

  const Tensors outputs = model.run({{"x", x_}});
  EXPECT_TRUE(matches(outputs.at("sum"), floats({3}, {-8.5, -17, -24})));
  EXPECT_TRUE(matches(outputs.at("called"), floats({3}, {-25.5, -51, -72})));
  EXPECT_TRUE(matches(outputs.at("inlined"), floats({3}, {9, 18, 36})));
  EXPECT_TRUE(matches(outputs.at("slope"), floats({3}, {0.5, 0.5, 0.5})));
  EXPECT_TRUE(matches(outputs.at("shared"), floats({3}, {1, 2, 4})));
}

TEST_F(VersionOne, ImporterReadsATensor) {
  const std::string path = folder_.write("values.list", "");
  const Tensor sequence = runtime_.read_tensor(path, DType::sequence);
  EXPECT_EQ(sequence.item(0).string(0), path);
  EXPECT_THAT(std::string(sequence.item(0).string(1)), HasSubstr("rank"));
  EXPECT_TRUE(matches(sequence.item(1), floats({3}, {7, 8, 9})));
}

TEST_F(VersionOne, PassRewrites) {
  Config config = frozen_config();
  config.builtins = false;
  const Model model = Runtime(config).build([&](Graph graph) {
    graph.add_output("y", graph.constant(noise({100}, 1)).apply("v1.negate"));
  });
  EXPECT_THAT(model.inspect().steps, testing::IsEmpty());
  EXPECT_TRUE(matches(model.run({}).at("y"), call("v1.negate", noise({100}, 1))));
}

TEST_F(VersionOne, BackendRunsOnItsDeviceAndSchedules) {
  Config config = frozen_config();
  config.backends = {{.name = "v1", .options = {{"offset", "100"}}}};
  const Runtime runtime(config);
  const Tensors outputs = load(runtime).run({{"x", x_}}, {.fetch = {"scaled"}});
  EXPECT_TRUE(matches(outputs.at("scaled"), floats({3}, {101.5, 103, 106})));
  EXPECT_TRUE(
      matches(runtime.factory().op("v1.reverse").bind({x_}).run(), floats({3}, {12, 6, 3})));
}

}  // namespace
}  // namespace opdock::test
