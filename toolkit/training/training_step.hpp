// One compiled graph that computes the loss, its gradients and the optimiser's update.
#pragma once

#include <cstdint>
#include <opdock/finetune.hpp>
#include <string>
#include <vector>

#include "batch_runner.hpp"
#include "objective.hpp"

namespace opdock::toolkit {

/// The weights after some steps.
struct Snapshot {
  Tensors weights;
  std::int64_t steps = 0;
};

class TrainingStep {
 public:
  TrainingStep(const Model& model, const Objective& objective, const Tensors& weights,
               const FinetuneOptions& options);

  /// Returns the loss before the update. Fails, and updates nothing, if either is not finite.
  double run(const Tensors& inputs, const Tensor& labels);
  /// Makes the latest weights the last good ones, or fails if their loss is not finite.
  void verify(const Tensors& inputs, const Tensor& labels) { compute(inputs, labels); }

  Snapshot latest() const;
  /// The latest weights that have given a finite loss; none before the first step.
  const Snapshot& last_good() const { return last_good_; }

 private:
  Tensors compute(Tensors inputs, const Tensor& labels);

  std::vector<std::string> names_;
  /// The weights and the optimiser's states, by the names under which each step is fed them.
  Tensors state_;
  BatchRunner step_model_;
  const FinetuneOptions& options_;
  std::int64_t steps_ = 0;
  Snapshot last_good_;
};

}  // namespace opdock::toolkit
