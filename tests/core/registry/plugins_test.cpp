#include <sys/resource.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "core/core_fixture.hpp"

namespace opdock::test {
namespace {

using testing::Contains;
using testing::ElementsAre;

std::vector<std::string> plugin_names(const Runtime& runtime) {
  std::vector<std::string> names;
  for (const PluginInfo& plugin : runtime.plugins()) {
    names.push_back(plugin.name);
  }
  return names;
}

/// Loads a broken mock before a sound one, which must still work.
PluginInfo load_broken(const char* name) {
  const Runtime runtime(mock_config({name, "ops"}));
  EXPECT_TRUE(gives(chain_model(runtime, {"mock.scale"}), {1}, {2}));
  EXPECT_EQ(runtime.plugins().at(0).path.parent_path(), mock_folder(name));
  return runtime.plugins().at(0);
}

class PluginPath : public testing::Test {
 protected:
  static void set(const std::string& value) { setenv("OPDOCK_PLUGIN_PATH", value.c_str(), 1); }
  void TearDown() override {
    unsetenv("OPDOCK_PLUGIN_PATH");
    std::filesystem::current_path(working_folder_);
  }

 private:
  std::filesystem::path working_folder_ = std::filesystem::current_path();
};

TEST(Plugins, AreFoundInFoldersAndSayWhatTheyProvide) {
  EXPECT_TRUE(Runtime(mock_config({})).plugins().empty());
  const Runtime runtime(mock_config({"ops", "importer", "pass", "backends", "ops"}));
  ASSERT_THAT(plugin_names(runtime),
              ElementsAre("mock_ops", "mock_importer", "mock_pass", "mock_backends"));
  const std::vector<PluginInfo>& plugins = runtime.plugins();
  EXPECT_EQ(plugins[0].version, "1.2.3");
  EXPECT_THAT(plugins[0].ops, Contains("mock.add"));
  EXPECT_THAT(plugins[0].adapters, Contains("mock_multiply"));
  EXPECT_THAT(plugins[1].importers, ElementsAre("mock"));
  EXPECT_THAT(plugins[2].passes, ElementsAre("mock_drop_unit_scale"));
  EXPECT_THAT(plugins[3].backends, Contains("device"));
}

TEST(Plugins, AreFoundThroughYamlFromItsOwnFolder) {
  const TemporaryFolder folder;
  std::filesystem::copy(mock_folder("ops"), folder.path() / "my plugins");
  folder.write("my plugins/README.txt", "Only .so files are tried.");
  const Runtime runtime(
      folder.write("conf/opdock.yaml", "builtins: false\nplugin_dirs: [../my plugins]"));
  EXPECT_THAT(plugin_names(runtime), ElementsAre("mock_ops"));
  EXPECT_TRUE(gives(chain_model(runtime, {"mock.scale"}), {3}, {6}));
}

TEST_F(PluginPath, ListsFoldersOfWhichSomeMayBeMissing) {
  set(message(mock_folder("ops").string(), ":", mock_folder("absent").string(), ":",
              mock_folder("pass").string()));
  EXPECT_THAT(plugin_names(Runtime(mock_config({}))), ElementsAre("mock_ops", "mock_pass"));
}

TEST_F(PluginPath, NeverMeansTheWorkingFolder) {
  std::filesystem::current_path(mock_folder("ops"));
  set("::");
  EXPECT_TRUE(Runtime(mock_config({})).plugins().empty());
}

TEST(Plugins, AMissingFolderIsAnError) { EXPECT_ERROR(Runtime(mock_config({"absent"})), "absent"); }

TEST(Plugins, OneOfAnotherAbiVersionIsReported) {
  EXPECT_TRUE(mentions(load_broken("wrong_abi").error, {"ABI version 999"}));
}

TEST(Plugins, OneWithNoEntryPointIsReported) {
  EXPECT_TRUE(mentions(load_broken("no_entry").error, {"opdock_plugin_entry"}));
}

TEST(Plugins, OneWithAnUnresolvedSymbolIsReported) {
  EXPECT_TRUE(mentions(load_broken("unresolved").error, {"mock_function_that_nothing_defines"}));
}

TEST(Plugins, AFileThatIsNoLibraryIsReported) {
  EXPECT_TRUE(mentions(load_broken("not_a_library").error, {"shared library"}));
}

TEST(Plugins, OneThatThrowsRegistersNothing) {
  const PluginInfo plugin = load_broken("throwing");
  EXPECT_TRUE(mentions(plugin.error, {"no licence was found"}));
  EXPECT_TRUE(plugin.passes.empty());
}

TEST(Plugins, ADuplicateNameIsAnErrorUnlessOneIsPreferred) {
  Config config = mock_config({"ops", "rival"});
  EXPECT_ERROR(Runtime(config), "mock.scale", "mock_ops", "mock_rival", "prefer");
  config.prefer = {"mock_rival"};
  EXPECT_TRUE(gives(chain_model(Runtime(config), {"mock.checked", "mock.scale"}), {3}, {-3}));
  config.prefer = {"mock_ops", "mock_rival"};
  EXPECT_TRUE(gives(chain_model(Runtime(config), {"mock.scale"}), {3}, {6}));
  config.prefer = {"mock_rivel"};
  EXPECT_ERROR(Runtime(config), "mock_rivel", "mock_rival");
}

TEST(Registry, DescribesOpsByNameOrAlias) {
  const Runtime runtime = mock_runtime();
  const OpInfo scale = runtime.op("mock.times");
  EXPECT_EQ(scale.name, "mock.scale");
  EXPECT_EQ(scale.plugin, "mock_ops");
  EXPECT_EQ(scale.properties.at(0).name, "factor");
  EXPECT_TRUE(scale.has_kernel && !scale.has_decomposition);
  EXPECT_TRUE(runtime.op("mock.cube").has_decomposition);
  EXPECT_ERROR(runtime.op("mock.sacle"), "mock.sacle", "mock.scale");
}

TEST(Importers, LoadFilesAndTakeOptions) {
  const TemporaryFolder folder;
  const Runtime runtime = mock_runtime();
  const std::filesystem::path file = folder.write("chain.mock", "Scale Scale");
  EXPECT_TRUE(gives(runtime.load(file, {{"version", "3"}}), {1}, {4}));
  EXPECT_ERROR(runtime.load(file, {{"verison", "3"}}), "verison", "'version'");
  EXPECT_ERROR(runtime.load(file, {{"version", "new"}}), "version", "new");
  EXPECT_ERROR(runtime.load(folder.write("empty.mock", " ")), "empty.mock", "the chain has no op");
  EXPECT_ERROR(runtime.load(folder.write("notes.txt", "Scale")), "notes.txt");
  EXPECT_ERROR(runtime.load(folder.path() / "absent.mock"), "absent.mock");
  EXPECT_TRUE(matches(runtime.read_tensor(folder.write("x.number", "2.5")), Tensor::of(2.5F)));
  EXPECT_ERROR(runtime.read_tensor(folder.write("x.other", "2.5")), "x.other");
}

TEST(Passes, RunOnlyWhenOptimisingAndKeepFetchedTensors) {
  const auto body = [](Value x) {
    const Value same = x.apply("mock.scale", {{"factor", 1}});
    same.add_name("same");
    return same.apply("mock.checked");
  };
  Config config = mock_config({"ops", "pass"});
  const Model optimised = unary_model(Runtime(config), body);
  EXPECT_THAT(steps_of(optimised, row({1}), &StepTiming::op), ElementsAre("mock.checked"));
  EXPECT_TRUE(matches(optimised.run({{"x", row({5})}}, {.fetch = {"same"}}).at("same"), row({5})));
  config.optimize = false;
  EXPECT_THAT(steps_of(unary_model(Runtime(config), body), row({1}), &StepTiming::op),
              ElementsAre("mock.scale", "mock.checked"));
}

TEST(UnopenedPlugin, GivesItsMappingsAfterAFailureHasPassed) {
  const Runtime runtime;
  const auto model_of = [&](const ForeignOp& op) {
    return unary_model(runtime,
                       [&](Value x) { return x.graph().add_foreign(op, {x}, {}, 1).front(); });
  };
  const ForeignOp binarizer{"onnx", "ai.onnx.ml", "Binarizer", 1, "node"};
  model_of({"onnx", "", "Relu", 14, "node"});  // Reads the files of mappings.
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit no_files{0, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &no_files), 0);
  const Model unmapped = model_of(binarizer);
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
  EXPECT_ERROR(run_unary(unmapped, row({1})), "Binarizer", "Too many open files");
  EXPECT_TRUE(gives(model_of(binarizer), {-2, 3}, {0, 1}));
}

}  // namespace
}  // namespace opdock::test
