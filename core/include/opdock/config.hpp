// The settings of a Runtime. docs/configuration.md describes their YAML form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <opdock/api.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace opdock {

struct BackendChoice {
  std::string name;
  /// The backend's own settings, as they would be typed.
  std::map<std::string, std::string> options = {};
  /// Skip the backend, and do not fail, if it is missing or cannot start.
  bool optional = false;
  /// Where the entry was written ("opdock.yaml:3"), for errors.
  std::string source = {};
  /// The same for each option.
  std::map<std::string, std::string> option_sources = {};
};

/// What a model may ask for. docs/limits.md says what each one counts.
struct Limits {
  /// The bytes that one load or run may hold in tensors; 0 means what the machine, or the
  /// process's cgroup, has.
  std::uint64_t memory = 0;
  /// The axes of a tensor; from 8 to 64.
  std::uint64_t rank = 64;
  /// The depth of subgraphs and function calls within each other; at most 256.
  std::uint64_t nesting = 64;
  /// The nodes that a model's function calls may stand for.
  std::uint64_t expansion = 1'000'000;
};

struct Config {
  /// Searched as well as the install's own folder and OPDOCK_PLUGIN_PATH.
  std::vector<std::filesystem::path> plugin_dirs;
  /// Single plugins, loaded as well as those of the folders.
  std::vector<std::filesystem::path> plugin_files;
  /// Mappings here win over those of plugins and of the install.
  std::vector<std::filesystem::path> mapping_dirs;
  /// Plugins that win, the first before the others, when two provide one name.
  std::vector<std::string> prefer;
  /// Whether to use the install's own plugins and mappings.
  bool builtins = true;
  /// In order of preference. Portable kernels, the "reference" backend, run what these leave.
  std::vector<BackendChoice> backends{{.name = "cpu", .optional = true}};
  /// If not 0, replaces the `threads` option of every backend that has one.
  std::size_t threads = 0;
  /// Whether passes run.
  bool optimize = true;
  Limits limits;
  /// Receives warnings, such as that a plugin or an optional backend is not in use. It is called
  /// by one thread at a time, from any thread. Without it they are dropped.
  std::function<void(LogLevel, std::string_view message)> log = nullptr;
  /// Whether an output may hold zeros at the positions that an attention mask marks as padding,
  /// which are then not computed. See docs/padding.md.
  bool skip_padding = false;

  /// Reads a YAML file. Relative paths in it start at its folder.
  OPDOCK_API static Config load(const std::filesystem::path& file);
};

}  // namespace opdock
