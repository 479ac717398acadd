// Support vector machines. They compute in float64, since the squared distances of the RBF kernel
// come from a matrix product, and would cancel in float32.
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <vector>

#include "model_attributes.hpp"
#include "scores.hpp"

namespace opdock::dialects {
namespace {

Value row_products(Value rows, Value others) {
  return rows.graph().add("matmul", {rows, others}, {{"transpose_b", true}});
}

Value wide_rows(const Decomposition& node) {
  return cast_to(feature_rows(node.input(0)), DType::float64);
}

Value squared_lengths(Value rows, bool keep_dims) {
  return reduce_along("sum", rows * rows, {1}, keep_dims);
}

/// The kernel function of each row with each support vector.
Value kernel_matrix(const Decomposition& node, std::int64_t vector_count) {
  const auto kind = node.property<std::string_view>("kernel_type");
  Value x = wide_rows(node);
  if (kind == "RBF") {  // The terms of an infinite distance must not cancel.
    x = clip(x, -1e100, 1e100);
  }
  const Value vectors = weights_of(node, "support_vectors", DType::float64, {vector_count, -1});
  const Value products = row_products(x, vectors);
  if (kind == "LINEAR") {
    return products;
  }
  const auto parameters = node.property_or<std::vector<double>>("kernel_params", {0, 0, 0});
  require(parameters.size() == 3, "'kernel_params' must hold gamma, coef0 and degree");
  if (kind == "RBF") {
    const Value distances =
        squared_lengths(x, true) + squared_lengths(vectors, false) - (products * 2);
    return (distances * -parameters[0]).apply("exp");
  }
  const Value affine = (products * parameters[0]) + parameters[1];
  return kind == "POLY" ? affine.apply("pow", {{"p", parameters[2]}}) : affine.apply("tanh");
}

/// Float32 scores [rows, columns] from weights for each of the inputs' columns.
Value weighted_scores(const Decomposition& node, Value inputs, std::int64_t columns) {
  const Value weights = weights_of(node, "coefficients", DType::float64, {columns, -1});
  require(length_of(node, "rho") > 0, "'rho' is empty");
  const double offset = *node.property<TensorView>("rho").data<double>();
  return cast_to(row_products(inputs, weights) + offset, DType::float32);
}

Value decompose_svm_regressor(const Decomposition& node) {
  const auto vectors = node.property<std::int64_t>("n_supports");
  const Value score =
      weighted_scores(node, vectors > 0 ? kernel_matrix(node, vectors) : wide_rows(node), 1);
  if (node.property<bool>("one_class")) {
    return node.add("where",
                    {node.add("greater", {score, score.like(0)}), score.like(1), score.like(-1)});
  }
  return score;  // ONNX Runtime applies no post_transform here.
}

/// Each class meets every other once, in the order (0, 1), (0, 2), ... (1, 2), ...
/// Its side of those meetings fills classes - 1 adjacent columns of a matrix.
struct ClassPairs {
  explicit ClassPairs(std::int64_t classes) : sides(classes * (classes - 1)) {
    for (std::int64_t first = 0; first < classes; ++first) {
      for (std::int64_t second = first + 1; second < classes; ++second) {
        const std::int64_t pair = std::ssize(first_columns);
        first_columns.push_back((first * (classes - 1)) + second - 1);
        second_columns.push_back((second * (classes - 1)) + first);
        sides[first_columns.back()] = pair;
        sides[second_columns.back()] = pair + (std::ssize(sides) / 2);
      }
    }
  }

  std::vector<std::int64_t> first_columns;
  std::vector<std::int64_t> second_columns;
  /// For each column its pair, plus the number of pairs if the class is the pair's second.
  std::vector<std::int64_t> sides;
};

Value columns_at(Value matrix, TensorView columns) {
  return gather(matrix, matrix.graph().constant(columns), 1);
}

/// For each pair of classes, a margin that is positive if the first one wins.
Value pair_margins(const Decomposition& node, Dims vectors_per_class, const ClassPairs& pairs) {
  const Graph graph = node.graph();
  std::int64_t vector_count = 0;
  for (const std::int64_t count : vectors_per_class) {
    vector_count = add_dims(vector_count, count);
  }
  const auto by_class = [&](Value matrix) {
    return graph.add("split", {matrix, graph.integers(vectors_per_class)}, {{"axis", 1}},
                     vectors_per_class.size());
  };
  Values parts = by_class(kernel_matrix(node, vector_count));
  const Values weights = by_class(weights_of(node, "coefficients", DType::float64,
                                             {std::ssize(vectors_per_class) - 1, vector_count}));
  std::ranges::transform(parts, weights, parts.begin(), row_products);
  const Value sides = concat(parts, 1);
  return columns_at(sides, Property(pairs.first_columns)) +
         columns_at(sides, Property(pairs.second_columns)) +
         weights_of(node, "rho", DType::float64, {std::ssize(pairs.first_columns)});
}

Value count_votes(Value margins, std::int64_t classes, const ClassPairs& pairs) {
  const Graph graph = margins.graph();
  const Value first_wins =
      cast_to(graph.add("greater", {margins, margins.like(0)}), DType::float32);
  const Value wins = concat({first_wins, 1 - first_wins}, 1);
  return reduce_along("sum", columns_at(wins, Tensor::of({classes, classes - 1}, pairs.sides)),
                      {2});
}

Value svm_class_scores(const Decomposition& node, Value margins, std::int64_t classes) {
  if (length_of(node, "prob_a") > 0) {
    const auto platt = [&](const char* name) {
      return weights_of(node, name, DType::float64, {margins.dim(1)});
    };
    const Value odds = (-((margins * platt("prob_a")) + platt("prob_b"))).apply("sigmoid");
    const Value probabilities = odds.apply("pairwise_coupling", {{"classes", classes}});
    return transform_scores(node, cast_to(probabilities, DType::float32));
  }
  const Value scores = cast_to(margins, DType::float32);
  const bool is_transformed = node.property<std::string_view>("post_transform") != "NONE";
  return classes == 2 ? scores_of_both_classes(node, scores, is_transformed)
                      : transform_scores(node, scores);
}

Values decompose_svm_classifier(const Decomposition& node) {
  const TensorView labels = class_labels(node, "classlabels_ints");
  const std::int64_t classes = labels.size();
  const auto vectors_per_class = node.property_or<Dims>("vectors_per_class", {});
  if (std::ranges::count(vectors_per_class, 0) == std::ssize(vectors_per_class)) {
    const Value scores = weighted_scores(node, wide_rows(node), classes);
    return {best_label(labels, scores), transform_scores(node, scores)};
  }
  require(classes > 1 && std::ssize(vectors_per_class) == classes &&
              length_of(node, "rho") == multiply_dims(classes, classes - 1) / 2,
          "'vectors_per_class' and 'rho' do not fit ", classes, " classes");
  const ClassPairs pairs(classes);
  const Value margins = pair_margins(node, vectors_per_class, pairs);
  return {best_label(labels, count_votes(margins, classes, pairs)),
          svm_class_scores(node, margins, classes)};
}

OpBuilder& with_support_vectors(OpBuilder& op) {
  declare(op, PropertyKind::reals, {"support_vectors", "coefficients", "rho", "kernel_params"});
  return with_post_transform(op)
      .property("kernel_type", "LINEAR")
      .one_of({"LINEAR", "POLY", "RBF", "SIGMOID"});
}

}  // namespace

OPDOCK_REGISTER(support_vectors, registry) {
  with_support_vectors(
      ml_op(registry, "SVMRegressor", "Support vector regression, or a one-class SVM"))
      .property("n_supports", 0)
      .at_least(0)
      .property("one_class", false)
      .decompose(decompose_svm_regressor);
  with_support_vectors(
      ml_op(registry, "SVMClassifier", "Each row's label and scores, from one-against-one SVMs"))
      .property("classlabels_ints", PropertyKind::integers)
      .property("classlabels_strings", PropertyKind::strings)
      .property("vectors_per_class", PropertyKind::integers)
      .at_least(0)
      .property("prob_a", PropertyKind::reals)
      .property("prob_b", PropertyKind::reals)
      .outputs(1, 2)
      .decompose(decompose_svm_classifier);
}

}  // namespace opdock::dialects
