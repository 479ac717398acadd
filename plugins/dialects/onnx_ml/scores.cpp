#include "scores.hpp"

#include <limits>
#include <numbers>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>

#include "model_attributes.hpp"

namespace opdock::dialects {
namespace {

/// The normal quantile through Winitzki's approximation of the inverse error function, which ONNX's
/// reference and ONNX Runtime both use.
Value probit(Value probability) {
  constexpr double shape = 0.147;
  const Graph graph = probability.graph();
  const Value x = (cast_to(probability, DType::float64) * 2) - 1;
  const Value logarithm = ((1 - x) * (1 + x)).apply("log");
  const Value offset = (logarithm / 2) + (2 / (std::numbers::pi * shape));
  const Value root = ((offset * offset) - (logarithm / shape)).apply("sqrt");
  const Value size = ((root - offset).apply("abs") * 2).apply("sqrt");
  return cast_to(graph.add("where", {graph.add("less", {x, x.like(0)}), -size, size}),
                 probability.dtype());
}

/// A softmax in which scores of 0 take no part, and stay 0.
Value softmax_of_nonzeros(Value scores) {
  const Graph graph = scores.graph();
  const Value is_zero = graph.add("less_equal", {scores.apply("abs"), scores.like(1e-7)});
  const Value lowest = scores.like(-std::numeric_limits<double>::infinity());
  const Value shares = graph.add("where", {is_zero, lowest, scores}).apply("softmax");
  return graph.add("where", {is_zero, scores.like(0), shares});
}

Value label_at(TensorView labels, Value positions) {
  const Graph graph = positions.graph();
  return gather(graph.constant(labels), positions);
}

}  // namespace

OpBuilder& with_post_transform(OpBuilder& op) {
  // In the order of TreeEnsemble's codes.
  return op.property("post_transform", "NONE")
      .one_of({"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

Value feature_rows(Value x) {
  require_dtype(x.dtype(), is_number);
  require(x.rank() == 1 || x.rank() == 2, "expected [rows, features], but got shape ", x.shape());
  return x.rank() == 2 ? x : unsqueeze(x, {0});
}

Value transform_scores(const Decomposition& node, Value scores) {
  const auto transform = node.property<std::string_view>("post_transform");
  if (transform == "SOFTMAX" || transform == "LOGISTIC") {
    return scores.apply(transform == "SOFTMAX" ? "softmax" : "sigmoid");
  }
  if (transform == "SOFTMAX_ZERO") {
    return softmax_of_nonzeros(scores);
  }
  return transform == "PROBIT" ? probit(scores) : scores;
}

Value transform_targets(const Decomposition& node, Value scores, std::int64_t targets) {
  const bool applies = targets > 1 || node.property<std::string_view>("post_transform") == "PROBIT";
  return applies ? transform_scores(node, scores) : scores;
}

Value scores_of_both_classes(const Decomposition& node, Value score, bool is_probability) {
  const auto transform = node.property<std::string_view>("post_transform");
  const bool complements = transform == "PROBIT" || (is_probability && transform != "LOGISTIC");
  const Value both = concat({complements ? 1 - score : -score, score}, 1);
  // ONNX Runtime applies no softmax to a single score.
  return transform.starts_with("SOFTMAX") ? both : transform_scores(node, both);
}

TensorView class_labels(const PropertyReader& properties, const char* integer_labels) {
  const bool has_strings = length_of(properties, "classlabels_strings") > 0;
  require(has_strings != (length_of(properties, integer_labels) > 0),
          "expected one of 'classlabels_strings' and '", integer_labels, "'");
  return properties.property<TensorView>(has_strings ? "classlabels_strings" : integer_labels);
}

Value best_label(TensorView labels, Value scores) {
  return label_at(labels,
                  scores.apply("arg_reduce", {{"kind", "max"}, {"axis", 1}, {"keep_dims", false}}));
}

Value binary_label(TensorView labels, Value score, double threshold) {
  const Value is_second = score.graph().add("greater", {score, score.like(threshold)});
  return label_at(labels, cast_to(is_second, DType::int64).apply("squeeze", {{"axes", Shape{1}}}));
}

}  // namespace opdock::dialects
