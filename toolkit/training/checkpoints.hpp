// The file that training writes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <opdock/runtime.hpp>
#include <optional>

#include "training_step.hpp"

namespace opdock::toolkit {

/// Fails unless checkpoints can be written to `file` with no harm to the model or the runtime.
void check_training_output(const Runtime& runtime, const Model& model,
                           const std::filesystem::path& file, const std::string& option_name);

class Checkpoints {
 public:
  /// Every checkpoint also holds `kept`, and the weights of an existing file that `model` is using.
  /// Without a file, nothing is saved.
  Checkpoints(std::optional<std::filesystem::path> file, Tensors kept, const Model& model);

  /// What a checkpoint of the snapshot holds.
  Tensors contents(const Snapshot& snapshot) const;
  /// Does nothing if the snapshot has no weights or is saved already.
  void save(const Snapshot& snapshot);
  /// Of the weights that were saved last.
  std::optional<std::int64_t> saved_steps() const { return saved_steps_; }

 private:
  std::optional<std::filesystem::path> file_;
  Tensors kept_;
  std::optional<std::int64_t> saved_steps_;
};

}  // namespace opdock::toolkit
