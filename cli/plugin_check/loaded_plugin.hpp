// The plugin that is checked, loaded into this process.
#pragma once

#include <map>
#include <opdock/runtime.hpp>
#include <string>

#include "proxy_host.hpp"

namespace opdock::cli::checker {

struct LoadedPlugin {
  /// With portable kernels only, and no passes.
  Runtime runtime;
  PluginInfo info;
  std::map<std::string, RawOp> ops;
  Config config;  ///< that of `runtime`
  const opdock_plugin* entry;
};

/// It takes the place of another file of the same plugin. Throws a Fault if it does not load.
LoadedPlugin load_plugin(Config config, const std::string& file);

/// Another runtime, with this backend alone. Throws an Error if the backend cannot start.
Runtime start_backend(const LoadedPlugin& plugin, BackendChoice backend);

}  // namespace opdock::cli::checker
