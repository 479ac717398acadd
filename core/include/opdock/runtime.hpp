// The entry to opdock for a host program:
//
//   opdock::Runtime runtime;
//   auto outputs = runtime.load("resnet50.onnx").run({{"input", image}});
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <opdock/api.hpp>
#include <opdock/config.hpp>
#include <opdock/factory.hpp>
#include <opdock/graph.hpp>
#include <opdock/model.hpp>
#include <opdock/property.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opdock {

namespace core {
class Context;
}

struct PluginInfo {
  std::string name;  ///< empty if the file is no usable plugin
  std::string version;
  std::filesystem::path path;
  std::string error;  ///< why it did not load; empty if it did
  std::vector<std::string> ops;
  std::vector<std::string> adapters;
  std::vector<std::string> importers;
  std::vector<std::string> passes;
  std::vector<std::string> backends;
};

/// A backend that the config asks for.
struct BackendInfo {
  std::string name;
  std::string error;  ///< why an optional one is not in use; empty if it is
};

struct OpInfo {
  std::string name;
  std::string summary;
  std::string plugin;
  std::vector<std::string> aliases;
  std::vector<std::string> inputs;  ///< "bias?" is optional, "parts..." repeats
  std::size_t min_outputs = 1;
  std::size_t max_outputs = 1;
  std::vector<PropertySpec> properties;
  std::vector<std::string> families;
  std::optional<std::int64_t> number;
  bool has_kernel = false;
  bool has_decomposition = false;
  bool has_gradient = false;
  bool is_random = false;  ///< equal inputs need not give equal outputs
};

/// The importer's own options, as they would be typed.
using LoadOptions = std::map<std::string, std::string>;

/// The plugins, mappings and started backends of one config. Copies share them, and any number of
/// threads may use them at once. Every failure is an Error.
class Runtime {
 public:
  OPDOCK_API Runtime();
  OPDOCK_API explicit Runtime(const Config& config);
  /// From a YAML file.
  template <std::convertible_to<std::filesystem::path> Path>
  explicit Runtime(const Path& config_file) : Runtime(Config::load(config_file)) {}

  /// Loads a model with the importer that recognises it. Its weights are read at once, so no later
  /// change to its files alters an answer. Overwriting one may make a new compilation fail.
  OPDOCK_API Model load(const std::filesystem::path& path, const LoadOptions& options = {}) const;
  /// A model that `fill` builds as an importer would: inputs, then nodes, then outputs.
  OPDOCK_API Model build(const std::function<void(Graph)>& fill) const;
  /// Reads a file of one value in an importer's format, such as ONNX's .pb. `expected` tells a
  /// sequence or optional from a tensor, where the format cannot.
  OPDOCK_API Tensor read_tensor(const std::filesystem::path& path,
                                DType expected = DType::unknown) const;

  OPDOCK_API Factory factory() const;

  /// Every file that was tried as a plugin.
  OPDOCK_API const std::vector<PluginInfo>& plugins() const;
  OPDOCK_API const std::vector<BackendInfo>& backends() const;
  /// Those of the plugins, and every file of mappings that it has read or may read.
  OPDOCK_API std::vector<std::filesystem::path> files() const;
  /// Every op, by name.
  OPDOCK_API std::vector<OpInfo> ops() const;
  /// One op, by name or alias. An unknown name is an error that suggests the nearest.
  OPDOCK_API OpInfo op(std::string_view name) const;

 private:
  std::shared_ptr<core::Context> context_;
};

/// The release of this library, such as "1.2.0".
OPDOCK_API std::string_view version();

/// The value that `text` stands for as a property: 2, 1e-5, true, float32, [1, 2] or 1,2.
OPDOCK_API Property parse_property(const PropertySpec& spec, std::string_view text);
/// The text that parse_property reads back.
OPDOCK_API std::string property_text(PropertyKind kind, TensorView value);
/// "int", "list of floats" and so on.
OPDOCK_API std::string_view to_string(PropertyKind kind);

}  // namespace opdock
