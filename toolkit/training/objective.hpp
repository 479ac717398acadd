// What training minimises: a loss of one of the model's tensors against the examples' labels.
#pragma once

#include <cstdint>
#include <functional>
#include <opdock/finetune.hpp>
#include <string>
#include <vector>

#include "examples.hpp"

namespace opdock::toolkit {

/// 16-bit floats are too coarse for a loss or for an optimiser's state.
constexpr DType training_dtype(DType dtype) { return is_half(dtype) ? DType::float32 : dtype; }

class Objective {
 public:
  /// Runs one batch, to check that the predictions, the labels and the loss suit each other.
  Objective(const Runtime& runtime, const Model& model, const FinetuneOptions& options,
            const Examples& examples, const Batching& batching);

  const std::string& output() const { return output_; }
  const std::string& loss_name() const { return loss_.name(); }
  /// "logits", "probabilities", or empty for a loss that takes any numbers.
  std::string_view takes() const;
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Fails unless every label fits the predictions.
  void check_labels(const Examples& examples) const;
  bool has_class_indices(const Examples& examples) const;
  /// In the dtype and shape that the loss takes.
  Tensor labels_for(const Examples& examples, Rows rows) const;

  Value add_loss(Value predictions, Value labels) const;
  ValidationScore score(const Model& model, const Examples& examples, const Batching& batching,
                        const std::function<void()>& before_batch) const;

 private:
  /// For the batch's rows without its padding.
  Tensor predict(const Model& model, const Examples& examples, const Batch& batch) const;
  double loss_of(const Tensor& labels, const Tensor& predictions) const;
  void check_predictions(const Tensor& predictions);
  void check_class_indices(const Examples& examples) const;
  Shape shape_for(std::int64_t count) const;

  const FinetuneOptions& options_;
  std::string output_;
  Op loss_;
  std::vector<std::string> warnings_;
  DType dtype_ = DType::unknown;
  /// Of one example's predictions.
  Shape row_shape_;
};

}  // namespace opdock::toolkit
