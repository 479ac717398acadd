// One compiled graph that computes the loss, its gradients and the optimiser's update.
#pragma once

#include <cstdint>
#include <opdock/model.hpp>
#include <string>
#include <vector>

#include "objective.hpp"
#include "verbs.hpp"

namespace opdock::cli {

/// The weights after some steps.
struct Snapshot {
  Tensors weights;
  std::int64_t steps = 0;
};

class Trainer {
 public:
  Trainer(const Model& model, const Objective& objective, const Tensors& weights,
          const OptimizerArguments& optimizer, Timeout timeout);

  /// Returns the loss before the update. Fails, and updates nothing, if either is not finite.
  double step(const Tensors& inputs, const Tensor& labels);
  /// Makes the latest weights the proven ones, or fails if their loss is not finite.
  void prove(const Tensors& inputs, const Tensor& labels) { compute(inputs, labels); }

  Snapshot latest() const;
  /// The latest that have given a finite loss; no weights before the first step.
  const Snapshot& proven() const { return proven_; }

 private:
  Tensors compute(Tensors inputs, const Tensor& labels);

  std::vector<std::string> names_;
  /// The weights and the optimiser's states, by the names under which each step is fed them.
  Tensors state_;
  Model step_model_;
  Timeout timeout_;
  std::int64_t steps_ = 0;
  Snapshot proven_;
};

}  // namespace opdock::cli
