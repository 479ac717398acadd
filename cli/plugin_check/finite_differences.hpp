// The slope of an op along one element of one input, measured by running it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "op_case.hpp"

namespace opdock::cli::checker {

struct Slope {
  double value;
  /// From rounding, curvature and kinks. It is large wherever the op is not smooth.
  double uncertainty;
};

/// The sum of an op's float outputs, each element weighted by a random cotangent.
class WeightedSum {
 public:
  WeightedSum(const OpModel& model, const std::vector<Tensor>& inputs);

  /// False if no float output has elements, or one is not finite, not precise or not repeatable.
  bool is_measurable() const { return is_measurable_; }
  const std::vector<Tensor>& cotangents() const { return cotangents_; }

  /// By a large step and by a small one. A step that leaves the op's domain gives none.
  std::vector<Slope> slopes(std::size_t input, std::int64_t position) const;

 private:
  struct Change {
    double amount;
    double rounding;
  };

  std::optional<Change> change_by(std::size_t input, std::int64_t position, double step) const;
  std::optional<Slope> slope_by(std::size_t input, std::int64_t position, double step) const;

  const OpModel& model_;
  const std::vector<Tensor>& inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Tensor> cotangents_;
  bool is_measurable_ = false;
  bool is_double_ = true;
};

}  // namespace opdock::cli::checker
