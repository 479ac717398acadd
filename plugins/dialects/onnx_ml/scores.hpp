// What the models of ai.onnx.ml share: rows of features in, and labels and scores out.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::dialects {

/// Declares `post_transform`.
OpBuilder& with_post_transform(OpBuilder& op);

/// Numbers [rows, features] as they are, or a vector as one row.
Value feature_rows(Value x);

/// Applies `post_transform` to scores [rows, columns].
Value transform_scores(const Decomposition& node, Value scores);
/// The same for a regressor. To a single target, ONNX Runtime applies only PROBIT.
Value transform_targets(const Decomposition& node, Value scores, std::int64_t targets);

/// Turns the score [rows, 1] of the second of two classes into transformed scores [rows, 2].
/// The first class gets what a probability lacks to 1, or else the negated score.
Value scores_of_both_classes(const Decomposition& node, Value score, bool is_probability);

/// `classlabels_strings`, or else the property that lists integer labels.
TensorView class_labels(const PropertyReader& properties, const char* integer_labels);

/// For each row, the label of the first of its highest scores.
Value best_label(TensorView labels, Value scores);

/// For each row of a score [rows, 1], the second label if it exceeds `threshold`, else the first.
Value binary_label(TensorView labels, Value score, double threshold);

}  // namespace opdock::dialects
