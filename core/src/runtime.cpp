#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <opdock/runtime.hpp>
#include <system_error>

#include "allowance.hpp"
#include "context.hpp"
#include "loaded_model.hpp"
#include "mapping_table.hpp"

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
  for (const auto& importer : context.registry().importers.all()) {
    const std::int32_t score = importer->raw.probe(importer->raw.state, path.c_str());
    if (score > best_score) {
      best = importer.get();
      best_score = score;
    }
  }
  if (best == nullptr) {
    const std::string known = joined(context.registry().importers.names());
    fail("this is not a model in a format that an importer recognises (loaded: ",
         known.empty() ? "none" : known, ")", context.plugin_failures());
  }
  return *best;
}

}  // namespace
}  // namespace core

std::string_view version() { return OPDOCK_VERSION; }

Runtime::Runtime() : Runtime(Config()) {}

Runtime::Runtime(const Config& config)
    : context_(core::as_error([] { return std::string(); },
                              [&] { return std::make_shared<core::Context>(config); })) {}

Model Runtime::load(const std::filesystem::path& path, const LoadOptions& options) const {
  const auto fill = [&](core::Ir& sketch) {
    const core::Importer& importer = core::importer_for(*context_, path);
    const core::PropertySet settings = core::parse_options(importer.specs, options);
    const struct stat before = core::status_of(path);
    core::check_plugin(
        importer.raw.load(importer.raw.state, path.c_str(), settings.raw(), &sketch));
    core::check_unchanged(path, before, *sketch.record);
  };
  return Model(std::make_shared<core::LoadedModel>(context_, path, fill));
}

Model Runtime::build(const std::function<void(Graph)>& fill) const {
  return Model(std::make_shared<core::LoadedModel>(
      context_, "", [&](core::Ir& sketch) { fill(Graph(&sketch)); }));
}

Tensor Runtime::read_tensor(const std::filesystem::path& path, DType expected) const {
  const core::Allowance allowance(context_->limits());
  const auto read = [&] {
    core::check_readable(path);
    for (const auto& importer : context_->registry().importers.all()) {
      if (importer->raw.read_tensor != nullptr &&
          core::equal_ignoring_case(importer->tensor_extension, path.extension().native())) {
        Tensor tensor = Tensor::adopt(
            importer->raw.read_tensor(importer->raw.state, path.c_str(), detail::raw(expected)));
        core::check_plugin(tensor ? OPDOCK_OK : OPDOCK_FAILED);
        return tensor;
      }
    }
    fail("no importer reads tensors from '", path.extension().native(), "' files",
         context_->plugin_failures());
  };
  return core::as_error([&] { return path.native(); }, read);
}

Factory Runtime::factory() const { return Factory(context_); }

const std::vector<PluginInfo>& Runtime::plugins() const { return context_->plugins(); }
const std::vector<BackendInfo>& Runtime::backends() const { return context_->backends(); }

std::vector<std::filesystem::path> Runtime::files() const {
  std::vector<std::filesystem::path> paths =
      core::as_error([] { return std::string(); }, [&] { return context_->mappings().files(); });
  for (const PluginInfo& plugin : plugins()) {
    paths.push_back(plugin.path);
  }
  return paths;
}

std::vector<OpInfo> Runtime::ops() const {
  core::Shared<core::Op> sorted = context_->registry().ops.all();
  std::ranges::sort(sorted, {}, [](const auto& op) -> const std::string& { return op->name; });
  std::vector<OpInfo> infos;
  infos.reserve(sorted.size());
  for (const auto& op : sorted) {
    infos.push_back(op->info());
  }
  return infos;
}

OpInfo Runtime::op(std::string_view name) const { return context_->registry().ops.at(name).info(); }

}  // namespace opdock
