#include "loaded_plugin.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "report.hpp"

namespace opdock::cli::checker {
namespace {

/// Random inputs can stand for sizes, and so ask for any amount.
constexpr std::uint64_t default_memory_limit = std::uint64_t{1} << 28U;

/// Nothing if the core would refuse the file. It then says why.
const opdock_plugin* usable_entry(const std::filesystem::path& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "opdock_plugin_entry") : nullptr;
  const opdock_plugin* plugin =
      entry != nullptr ? reinterpret_cast<const opdock_plugin* (*)()>(entry)() : nullptr;
  const bool is_usable = plugin != nullptr && plugin->size >= sizeof(opdock_plugin) &&
                         plugin->abi_version == OPDOCK_ABI_VERSION && plugin->name != nullptr &&
                         plugin->initialize != nullptr;
  return is_usable ? plugin : nullptr;
}

/// The same plugins, as single files, but for those of this name.
Config without_plugin(Config config, const std::string& name) {
  const Runtime usual(config);
  config.builtins = false;
  config.plugin_dirs.clear();
  config.plugin_files.clear();
  unsetenv("OPDOCK_PLUGIN_PATH");
  for (const PluginInfo& plugin : usual.plugins()) {
    if (plugin.name != name && plugin.error.empty()) {
      config.plugin_files.push_back(plugin.path);
    }
  }
  return config;
}

Runtime runtime_or_fault(const Config& config) {
  try {
    return Runtime(config);
  } catch (const Error& error) {
    throw Fault(Check::abi, error.what());
  }
}

}  // namespace

LoadedPlugin load_plugin(Config config, const std::string& file) {
  const std::filesystem::path path = std::filesystem::absolute(file);
  config.backends.clear();
  config.optimize = false;
  config.limits.memory = config.limits.memory != 0 ? config.limits.memory : default_memory_limit;
  // A plugin keeps either the first host table that it is given or the latest, so it meets the
  // proxy both before the core and after it.
  const opdock_plugin* plugin = usable_entry(path);
  if (plugin != nullptr) {
    initialize_with_proxy(*plugin);
    // A config that prefers the plugin cannot start without it.
    if (std::ranges::count(config.prefer, plugin->name) == 0) {
      config = without_plugin(config, plugin->name);
    }
  }
  config.plugin_files.push_back(path);
  const Runtime runtime = runtime_or_fault(config);
  const auto info = std::ranges::find_if(runtime.plugins(), [&](const PluginInfo& loaded) {
    return weakly_canonical(loaded.path) == weakly_canonical(path);
  });
  if (!info->error.empty() || plugin == nullptr) {
    throw Fault(Check::abi, info->error);
  }
  return {runtime, *info, initialize_with_proxy(*plugin), config, plugin};
}

Runtime start_backend(const LoadedPlugin& plugin, BackendChoice backend) {
  Config config = plugin.config;
  backend.optional = true;
  config.backends = {std::move(backend)};
  Runtime runtime(config);
  initialize_with_proxy(*plugin.entry);
  const std::string& error = runtime.backends().front().error;
  require(error.empty(), error);
  return runtime;
}

}  // namespace opdock::cli::checker
