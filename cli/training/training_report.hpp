// What training shows: text as it goes, or one JSON object at the end.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include "checkpoints.hpp"
#include "json.hpp"
#include "objective.hpp"
#include "progress_bar.hpp"
#include "weight_choice.hpp"

namespace opdock::cli {

class TrainingReport {
 public:
  TrainingReport(const FinetuneArguments& arguments, bool json);

  void show_weights(const WeightChoice& choice);
  void show_plan(const Objective& objective, const Examples& examples, const Batching& batching);
  void show_start(const Score& validation);
  /// `loss` is the epoch's mean so far.
  void show_step(std::size_t epoch, std::size_t done, std::size_t total, double loss);
  void show_epoch(std::size_t epoch, double loss, const std::optional<Score>& validation);
  /// `stopped` is why training ended early, or empty.
  void show_end(const Checkpoints& checkpoints, const std::string& stopped);

 private:
  void show_line(const std::string& text);

  const FinetuneArguments& arguments_;
  bool is_json_;
  Json json_;
  ProgressBar bar_;
  std::chrono::steady_clock::time_point last_shown_ = std::chrono::steady_clock::now();
};

}  // namespace opdock::cli
