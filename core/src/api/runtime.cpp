#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <opdock/runtime.hpp>
#include <system_error>

#include "base/run_budget.hpp"
#include "loaded_model.hpp"
#include "runtime_state.hpp"

namespace opdock {
namespace core {
namespace {

void check_readable(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) {
    fail("cannot open it: ", std::generic_category().message(errno));
  }
}

struct stat status_of(const std::filesystem::path& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return status;
}

/// A model that is read while it is being written may hold parts of two versions.
void check_unchanged(const std::filesystem::path& path, const struct stat& before,
                     const ImportRecord& record) {
  require(!S_ISREG(before.st_mode) || is_same_version(before, status_of(path)),
          "it changed while it was being loaded");
  for (const auto& [name, file] : record.files) {
    require(!file->has_changed(), "the file ", name, " changed while it was being loaded");
  }
}

const Importer& importer_for(const Context& context, const std::filesystem::path& path) {
  check_readable(path);
  const Importer* best = nullptr;
  std::int32_t best_score = 0;
  const Catalog<Importer>& importers = context.registry().importers;
  for (const std::string& name : importers.names()) {
    // A built-in importer answers 90 or more only for a file name that is its format's alone. The
    // other built-in ones then need not be opened.
    constexpr std::int32_t certain_score = 90;
    const bool is_needless = best_score >= certain_score &&
                             importers.provider(name).is_in_manifest() &&
                             importers.provider(best->name).is_in_manifest();
    const Importer* importer = is_needless ? nullptr : importers.find(name);
    const std::int32_t score =
        importer != nullptr ? importer->raw.probe(importer->raw.state, path.c_str()) : 0;
    if (score > best_score) {
      best = importer;
      best_score = score;
    }
  }
  if (best == nullptr) {
    const std::string known = joined(importers.names_and_aliases());
    fail("this is not a model in a format that an importer recognises (loaded: ",
         known.empty() ? "none" : known, ")", context.registry().plugin_failures());
  }
  return *best;
}

}  // namespace
}  // namespace core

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
    : runtime_(core::as_error([] { return std::string(); },
                              [&] { return std::make_shared<core::RuntimeState>(config); })) {}

Model Runtime::load(const std::filesystem::path& path, const LoadOptions& options) const {
  const auto fill = [&](core::Ir& imported) {
    const core::Importer& importer = core::importer_for(*runtime_, path);
    const core::PropertySet settings = core::parse_options(importer.specs, options);
    const struct stat before = core::status_of(path);
    core::check_plugin(
        importer.raw.load(importer.raw.state, path.c_str(), settings.raw(), &imported));
    core::check_unchanged(path, before, *imported.record);
  };
  return Model(std::make_shared<core::LoadedModel>(runtime_, path, fill));
}

Model Runtime::build(const std::function<void(Graph)>& fill) const {
  return Model(std::make_shared<core::LoadedModel>(
      runtime_, "", [&](core::Ir& imported) { fill(Graph(&imported)); }));
}

Tensor Runtime::read_tensor(const std::filesystem::path& path, DType expected) const {
  const core::RunBudget budget(runtime_->limits());
  const auto read = [&] {
    core::check_readable(path);
    for (const std::string& name : runtime_->registry().importers.names()) {
      const core::Importer* importer = runtime_->registry().importers.find(name);
      if (importer != nullptr && importer->raw.read_tensor != nullptr &&
          core::equal_ignoring_case(importer->tensor_extension, path.extension().native())) {
        Tensor tensor = Tensor::adopt(
            importer->raw.read_tensor(importer->raw.state, path.c_str(), detail::raw(expected)));
        core::check_plugin(tensor ? OPDOCK_OK : OPDOCK_FAILED);
        return tensor;
      }
    }
    fail("no importer reads tensors from '", path.extension().native(), "' files",
         runtime_->registry().plugin_failures());
  };
  return core::as_error([&] { return path.native(); }, read);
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
      core::as_error([] { return std::string(); }, [&] { return runtime_->mappings.files(); });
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
