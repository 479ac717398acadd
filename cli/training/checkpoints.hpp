// The file that training writes.
#pragma once

#include <cstdint>
#include <opdock/model.hpp>
#include <optional>
#include <string>

#include "trainer.hpp"

namespace opdock::cli {

/// Fails if the file cannot be written, or if it exists and training did not write it. That keeps
/// every file of the model safe, whichever format it has and whichever path leads to it.
void check_checkpoint_path(const std::string& file);

class Checkpoints {
 public:
  /// Every checkpoint also holds `kept`.
  Checkpoints(std::string file, Tensors kept);

  /// Does nothing if the snapshot has no weights or is saved already.
  void save(const Snapshot& snapshot);

  const std::string& file() const { return file_; }
  /// Of the weights that were saved last.
  std::optional<std::int64_t> saved_steps() const { return saved_steps_; }

 private:
  std::string file_;
  Tensors kept_;
  std::optional<std::int64_t> saved_steps_;
};

}  // namespace opdock::cli
