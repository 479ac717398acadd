// Keeps a verb from overwriting what it reads.
#pragma once

#include <filesystem>
#include <opdock/runtime.hpp>
#include <optional>
#include <string>
#include <vector>

#include "verbs/verbs.hpp"

namespace opdock::cli {

/// Each method fails if the output is one of the files that it is given, even through a symlink or
/// a hard link. With no output, nothing is checked.
class OutputGuard {
 public:
  /// Protects the config, the plugins and the mappings.
  OutputGuard(const char* option, std::optional<std::string> output, const CommonArguments& common,
              const Runtime& runtime);

  const OutputGuard& model(const Model& model) const;
  /// For arguments of the form [NAME=]FILE.
  const OutputGuard& inputs(const std::vector<std::string>& arguments) const;
  /// `role` says what it is read as: "the weights".
  const OutputGuard& file(const std::optional<std::filesystem::path>& path, const char* role) const;

 private:
  const char* option_;
  /// Unset unless it is a regular file, since nothing else is replaced.
  std::optional<std::string> output_;
};

}  // namespace opdock::cli
