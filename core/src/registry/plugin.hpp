// One shared object, opened when it is first needed.
#pragma once

#include <atomic>
#include <filesystem>

#include "manifest.hpp"
#include "registrar.hpp"

namespace opdock::core {

class Plugin {
 public:
  /// It is opened at once unless its manifest is known.
  explicit Plugin(std::filesystem::path path, Manifest known = {});

  const std::filesystem::path& path() const { return path_; }
  const Manifest& manifest() const { return manifest_; }
  bool is_in_manifest() const { return is_in_manifest_; }
  bool is_open() const { return is_open_; }
  /// What it registers. If it fails to load, that is nothing, and `info.error` says why.
  const opdock_registrar& open() const;

 private:
  std::filesystem::path path_;
  Manifest manifest_;
  bool is_in_manifest_ = !manifest_.plugin.empty();
  mutable std::atomic<bool> is_open_ = false;
  mutable opdock_registrar registered_;
};

}  // namespace opdock::core
