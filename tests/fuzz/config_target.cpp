// A config, whose runtime then runs a model. Its plugins and folders are replaced by fixed ones,
// and no backend of a device is among those.
#include <algorithm>

#include "harness.hpp"

namespace opdock::fuzz {
namespace {

/// Few, since each runtime registers them anew.
std::vector<std::filesystem::path> needed_plugins() {
  std::vector<std::filesystem::path> files;
  for (const PluginInfo& plugin : tuned_runtime().plugins()) {
    if (std::ranges::count(plugin.backends, "cpu") + std::ranges::count(plugin.ops, "neg") > 0) {
      files.push_back(plugin.path);
    }
  }
  return files;
}

}  // namespace

void try_input(std::string_view bytes) {
  succeeds([&] {
    Config config = Config::load(scratch().write("opdock.yaml", bytes));
    config.builtins = false;
    config.plugin_dirs.clear();
    config.mapping_dirs.clear();
    config.plugin_files = needed_plugins();
    run_model(Runtime(config).build(
        [](Graph graph) { graph.add_output("y", -graph.add_input("x", DType::float32)); }));
  });
}

}  // namespace opdock::fuzz
