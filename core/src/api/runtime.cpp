#include <algorithm>
#include <opdock/runtime.hpp>

#include "base/errors.hpp"
#include "loaded_model.hpp"
#include "runtime_state.hpp"

namespace opdock {

std::string_view version() { return OPDOCK_VERSION; }

std::string detail::plugin_manifest(const std::vector<std::filesystem::path>& files) {
  std::string text;
  for (const std::filesystem::path& file : files) {
    const core::Plugin plugin(file);
    if (plugin.open().info.error.empty()) {
      text += core::manifest_text(plugin.manifest(), core::build_id_of(file));
    }
  }
  return text;
}

Runtime::Runtime() : Runtime(Config()) {}

Runtime::Runtime(const Config& config)
    : runtime_(
          core::as_config_error([&] { return std::make_shared<core::RuntimeState>(config); })) {
  runtime_->start_logging(config);
}

Model Runtime::build(const std::function<void(Graph)>& fill) const {
  return Model(std::make_shared<core::LoadedModel>(
      runtime_, "", [&](core::Ir& imported) { fill(Graph(&imported)); }));
}

Factory Runtime::factory() const { return Factory(runtime_); }

const std::vector<PluginInfo>& Runtime::plugins() const {
  std::call_once(runtime_->plugins_listed, [&] {
    for (const core::Plugin& plugin : runtime_->registry().plugins()) {
      runtime_->plugins.push_back(plugin.open().info);
    }
  });
  return runtime_->plugins;
}

std::vector<PluginInfo> Runtime::failed_plugins() const {
  return runtime_->registry().failed_plugins();
}

const std::vector<BackendInfo>& Runtime::backends() const { return runtime_->backends(); }

std::vector<std::filesystem::path> Runtime::files() const {
  std::vector<std::filesystem::path> paths =
      core::as_config_error([&] { return runtime_->mappings.files(); });
  for (const core::Plugin& plugin : runtime_->registry().plugins()) {
    paths.push_back(plugin.path());
  }
  return paths;
}

std::vector<OpInfo> Runtime::ops(bool with_internal) const {
  std::vector<OpInfo> infos;
  for (const core::Op* op : runtime_->registry().ops.all()) {
    if (with_internal || op->raw.internal == 0) {
      infos.push_back(op->info());
    }
  }
  std::ranges::sort(infos, {}, &OpInfo::name);
  return infos;
}

OpInfo Runtime::op(std::string_view name) const { return runtime_->registry().ops.at(name).info(); }

}  // namespace opdock
