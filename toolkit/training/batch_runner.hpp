// Runs a model on batches that have no order, so none may see the variables that another assigned.
#pragma once

#include <opdock/session.hpp>
#include <vector>

namespace opdock::toolkit {

class BatchRunner {
 public:
  explicit BatchRunner(const Model& model) : session_(model), variables_(session_.states()) {}

  /// Seeded random ops go on from the last batch.
  Tensors run(const Tensors& inputs, const RunOptions& options) {
    if (variables_.empty()) {
      return session_.model().run(inputs, options);
    }
    for (const TensorInfo& variable : variables_) {
      session_.reset(variable.name);
    }
    return session_.run(inputs, options);
  }

 private:
  Session session_;
  std::vector<TensorInfo> variables_;
};

}  // namespace opdock::toolkit
