// One shared object, opened when it is first needed.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>

#include "manifest.hpp"
#include "registrar.hpp"

namespace opdock::core {

class Plugin {
 public:
  using FailureHandler = std::function<void(const PluginInfo&)>;

  /// It is opened at once unless its manifest is known.
  explicit Plugin(std::filesystem::path path, Manifest known = {});

  const std::filesystem::path& path() const { return path_; }
  const Manifest& manifest() const { return manifest_; }
  bool is_in_manifest() const { return is_in_manifest_; }
  /// What it registers. If it fails to load, that is nothing, and `info.error` says why.
  /// One of the manifest is then tried again each time, since the cause, such as too many open
  /// files, may pass.
  const opdock_registrar& open() const;
  /// What `open` last gave, or null.
  const opdock_registrar* last_attempt() const { return last_attempt_; }
  /// The handler is called once for each cause, and at once if the plugin has failed already.
  void report_failures_to(FailureHandler handler);

 private:
  std::filesystem::path path_;
  Manifest manifest_;
  bool is_in_manifest_ = !manifest_.plugin.empty();
  FailureHandler on_failure_;
  mutable std::atomic<const opdock_registrar*> last_attempt_ = nullptr;
  /// By error. Other threads may still be reading an earlier one.
  mutable NameMap<opdock_registrar> attempts_;
};

}  // namespace opdock::core
