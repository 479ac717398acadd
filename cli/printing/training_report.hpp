// What training shows: text as it goes, or one JSON object at the end.
#pragma once

#include <chrono>
#include <opdock/finetune.hpp>
#include <string>

#include "progress_bar.hpp"
#include "verbs/verbs.hpp"

namespace opdock::cli {

class TrainingReport {
 public:
  TrainingReport(const FinetuneArguments& arguments, bool json)
      : arguments_(arguments), is_json_(json) {}

  void show_plan(const TrainingPlan& plan);
  void show_step(const TrainingProgress& progress);
  void show_end(const FinetuneResult& result);

 private:
  void show_line(const std::string& text);

  const FinetuneArguments& arguments_;
  bool is_json_;
  ProgressBar bar_;
  std::chrono::steady_clock::time_point last_shown_ = std::chrono::steady_clock::now();
};

}  // namespace opdock::cli
