// Matches the patterns of `train` and `freeze` against the weights.
#pragma once

#include <map>
#include <opdock/finetune.hpp>
#include <string>
#include <vector>

namespace opdock::toolkit {

struct WeightChoice {
  /// The trained weights, as they start.
  Tensors trained;
  /// The names that only wildcards matched and that are not trained, by the reason.
  std::map<std::string, std::vector<std::string>> left_out;
  /// Those of `overrides` that are not trained, under this name or another.
  Tensors kept;
};

/// `overrides` are the weights that training resumes from. Fails if a pattern chooses nothing.
WeightChoice choose_weights(const Runtime& runtime, const Model& model, const std::string& output,
                            const FinetuneOptions& options, const Tensors& overrides);

}  // namespace opdock::toolkit
