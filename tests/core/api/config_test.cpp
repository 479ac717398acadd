#include <string>

#include "core/core_fixture.hpp"

namespace opdock::test {
namespace {

class ConfigFile : public testing::Test {
 protected:
  Config read(std::string_view text) const { return Config::load(folder.write("my.yaml", text)); }

  TemporaryFolder folder;
};

TEST_F(ConfigFile, ReadsEveryKey) {
  folder.write("plugins/empty", "");
  folder.write("mappings/empty", "");
  const Config config = read(R"(plugin_dirs: [plugins]
mapping_dirs: mappings
prefer: [acme]
builtins: false
optimize: false
skip_padding: true
backends:
  - {name: cuda, device: 0, optional: true}
  - cpu
limits: {memory: 8GiB}
)");
  EXPECT_EQ(config.plugin_dirs, std::vector{folder.path() / "plugins"});
  EXPECT_EQ(config.mapping_dirs, std::vector{folder.path() / "mappings"});
  EXPECT_EQ(config.prefer, std::vector<std::string>{"acme"});
  EXPECT_FALSE(config.builtins || config.optimize);
  EXPECT_TRUE(config.skip_padding);
  ASSERT_EQ(config.backends.size(), 2);
  EXPECT_EQ(config.backends[0].options.at("device"), "0");
  EXPECT_TRUE(config.backends[0].optional);
  EXPECT_EQ(config.backends[1].name, "cpu");
  EXPECT_FALSE(config.backends[1].optional);
  EXPECT_EQ(config.limits.memory, std::uint64_t{8} << 30U);
}

TEST_F(ConfigFile, EmptySectionsKeepTheDefaults) {
  for (const char* text :
       {"", "# nothing\n", "---\n", "plugin_dirs:\nbackends:\nlimits:\nprefer: []\n"}) {
    const Config config = read(text);
    EXPECT_EQ(config.backends.at(0).name, "cpu") << text;
    EXPECT_TRUE(config.builtins && config.optimize && config.plugin_dirs.empty()) << text;
    EXPECT_EQ(config.limits.memory, 0) << text;
  }
}

TEST_F(ConfigFile, MayComeFromWindows) {
  const Config config = read("\xEF\xBB\xBFoptimize: false\r\nbackends:\r\n  - name: reference\r\n");
  EXPECT_FALSE(config.optimize);
  EXPECT_EQ(config.backends.at(0).name, "reference");
  EXPECT_ERROR(read("\xEF\xBB\xBFoptimize: false\r\n\r\nbakends: []\r\n"), "my.yaml:3");
}

TEST_F(ConfigFile, AnUnknownKeyIsNamedWithItsLineAndTheNearestKey) {
  EXPECT_ERROR(read("optimize: true\nplugin_dir: [x]\n"), "my.yaml:2", "'plugin_dir'",
               "'plugin_dirs'");
  EXPECT_ERROR(read("limits:\n\n  memroy: 1GB\n"), "my.yaml:3", "memroy", "'memory'");
  EXPECT_ERROR(read("backends:\n  - threads: 1\n    nmae: cpu\n"), "my.yaml:3", "'name'");
}

TEST_F(ConfigFile, AWrongOptionOfABackendIsNamedWithItsOwnLine) {
  const auto start = [&](const std::string& option) {
    Config config = mock_config({"ops", "backends"});
    config.backends =
        read("backends:\n  - name: first\n    optional: true\n    " + option).backends;
    return Runtime(config);
  };
  EXPECT_ERROR(start("cliams: [mock.add]"), "my.yaml:4: backend 'first': ", "'claims'");
  EXPECT_NO_THROW(start("claims: [mock.add]"));
}

TEST_F(ConfigFile, CannotStandForFarMoreThanItHolds) {
  std::string doubling = "a0: &a0 x\n";
  std::string deepening = doubling;
  for (int level = 1; level <= 40; ++level) {
    doubling += message("a", level, ": &a", level, " [*a", level - 1, ", *a", level - 1, "]\n");
    deepening += message("a", level, ": &a", level, " [*a", level - 1, "]\n");
  }
  EXPECT_ERROR(read(doubling), "my.yaml:", "aliases expand");
  EXPECT_ERROR(read(deepening), "my.yaml:", "nesting is deeper");
  EXPECT_ERROR(read(std::string(5000, '[')), "my.yaml:");
  EXPECT_ERROR(read(R"(plugin_dirs: ".\0/x")"), "my.yaml:1", "NUL");
  EXPECT_ERROR(Config::load("/dev/zero"), "too large");
}

TEST_F(ConfigFile, DamageIsNamedWithItsLine) {
  EXPECT_ERROR(read("optimize: true\nbackends: [cpu\n"), "my.yaml:", "YAML");
  EXPECT_ERROR(read("optimize: true\noptimize: false\n"), "my.yaml:2", "twice");
  EXPECT_ERROR(read("\noptimize: perhaps\n"), "my.yaml:2", "perhaps");
  EXPECT_ERROR(read("backends:\n  - {optional: true}\n"), "my.yaml:2", "name");
  EXPECT_ERROR(read("plugin_dirs:\n  - absent\n"), "my.yaml:2", "absent");
  EXPECT_ERROR(read("- a list\n"), "my.yaml:1");
  EXPECT_ERROR(Config::load(folder.path() / "absent.yaml"), "absent.yaml");
}

TEST_F(ConfigFile, WhatAnEditorHidesIsNamed) {
  EXPECT_FALSE(read("builtins: true\roptimize: false\r").optimize);
  EXPECT_ERROR(read("backends:\n\t- cpu\n"), "my.yaml:2", "tabs");
  EXPECT_ERROR(read("optimize:\u00A0true\nbuiltins: true\n"), "no-break space");
  EXPECT_ERROR(read("```yaml\noptimize: true\n```\n"), "Markdown");
}

TEST_F(ConfigFile, MemoryHasUnits) {
  const auto limit = [&](const char* text) {
    return read(message("limits: {memory: ", text, "}")).limits.memory;
  };
  EXPECT_EQ(limit("4096"), 4096);
  EXPECT_EQ(limit("1.5 GB"), 1'500'000'000);
  EXPECT_EQ(limit("512MiB"), 512U << 20U);
  for (const char* text : {"lots", "-1GiB", "0", "8 gallons", "1e30"}) {
    EXPECT_ERROR(limit(text), "my.yaml:1", text);
  }
}

TEST_F(ConfigFile, SetsEachLimitWithinWhatTheCoreCanBear) {
  const Limits limits = read("limits: {rank: '12', nesting: 200, expansion: 5000000}").limits;
  EXPECT_EQ(limits.rank, 12);
  EXPECT_EQ(limits.nesting, 200);
  EXPECT_EQ(limits.expansion, 5'000'000);
  EXPECT_ERROR(read("limits:\n  rank: 65\n"), "my.yaml:2", "from 8 to 64");
  EXPECT_ERROR(read("limits:\n  nesting: 100000\n"), "my.yaml:2", "at most");
  EXPECT_ERROR(read("limits:\n  expansion: -1\n"), "my.yaml:2", "negative");
}

TEST_F(ConfigFile, NamesSinglePlugins) {
  const std::filesystem::path plugin = *std::filesystem::directory_iterator(mock_folder("ops"));
  const Runtime runtime(read(message("builtins: false\nplugin_files: ['", plugin.string(), "']")));
  EXPECT_TRUE(gives(chain_model(runtime, {"mock.scale"}), {1}, {2}));
  EXPECT_ERROR(read("plugin_files: [absent.so]"), "my.yaml:1", "no file", "absent.so");
}

TEST_F(ConfigFile, OrdersBackendsAndPassesTheirOptions) {
  const std::string plugins =
      message("builtins: false\nplugin_dirs: ['", mock_folder("ops").string(), "', '",
              mock_folder("backends").string(), "']\nbackends:\n");
  const Runtime runtime(
      read(plugins + "  - {name: first, claims: [mock.mul, mock.cube]}\n  - second\n"));
  const Model model = unary_model(runtime, [](Value x) { return mock_mul(mock_add(x, x), x); });
  EXPECT_THAT(steps_of(model, row({1}), &StepTiming::backend),
              testing::ElementsAre("second", "first"));
  EXPECT_ERROR(Runtime(read(plugins + "  - {name: first, cliams: []}\n")), "my.yaml:4", "cliams",
               "'claims'");
  EXPECT_ERROR(Runtime(read(plugins + "  - name: first\n    optinal: true\n")), "my.yaml:5",
               "'optional'");
}

}  // namespace
}  // namespace opdock::test
