// What training lowers: a loss of one of the model's tensors against the examples' labels.
#pragma once

#include <cstdint>
#include <opdock/runtime.hpp>
#include <optional>
#include <string>

#include "examples.hpp"
#include "verbs.hpp"

namespace opdock::cli {

struct Score {
  double loss = 0;
  /// Of labels that are class indices: how many have the highest prediction. 0 of 0 for others.
  std::int64_t right = 0;
  std::int64_t labels = 0;
};

/// 16-bit floats are too coarse for a loss or for an optimiser's state.
constexpr DType training_dtype(DType dtype) { return is_half(dtype) ? DType::float32 : dtype; }

class Objective {
 public:
  /// Runs one batch, to check that the predictions, the labels and the loss suit each other.
  Objective(const Runtime& runtime, const Model& model, const FinetuneArguments& arguments,
            const Examples& examples, const Batching& batching, Timeout timeout);

  const std::string& output() const { return output_; }
  const std::string& loss_name() const { return loss_.name(); }
  /// "logits", "probabilities", or empty for a loss that takes any numbers.
  std::string_view takes() const;

  /// Fails unless every label fits the predictions.
  void check_labels(const Examples& examples) const;
  bool has_class_indices(const Examples& examples) const;
  /// In the dtype and shape that the loss takes.
  Tensor labels_for(const Examples& examples, Rows rows) const;

  Value add_loss(Value predictions, Value labels) const;
  Score score(const Model& model, const Examples& examples, const Batching& batching) const;

 private:
  /// For the batch's own rows.
  Tensor predict(const Model& model, const Examples& examples, const Batch& batch) const;
  double loss_of(const Tensor& labels, const Tensor& predictions) const;
  void check_predictions(const Tensor& predictions) const;
  void check_class_indices(const Examples& examples) const;
  Shape shape_for(std::int64_t count) const;

  std::string output_;
  Op loss_;
  Timeout timeout_;
  DType dtype_ = DType::unknown;
  /// Of one example's predictions.
  Shape row_shape_;
};

}  // namespace opdock::cli
