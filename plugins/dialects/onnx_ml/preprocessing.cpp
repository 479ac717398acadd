// Ops that prepare features, which lie along the last axis.
#include <cmath>
#include <cstdint>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/norms.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>

#include "model_attributes.hpp"
#include "scores.hpp"

namespace opdock::dialects {
namespace {

/// A list with one number for all features, or one for each.
Value per_feature(const Decomposition& node, const char* name, Value x) {
  const std::int64_t count = length_of(node, name);
  const Value values = weights_of(node, name, x.dtype(), count == 1 ? Shape{} : Shape{count});
  require(may_broadcast_to(values.shape(), x.shape()), "'", name, "' has ", count,
          " values, which do not fit shape ", x.shape());
  return values;
}

/// float32 stays, and float64 holds all other numbers well enough.
Value as_real(Value x) {
  return require_dtype(x.dtype(), is_number) == DType::float32 ? x : cast_to(x, DType::float64);
}

Value decompose_scaler(const Decomposition& node) {
  Value x = as_real(node.input(0));
  if (length_of(node, "offset") > 0) {
    x = x - per_feature(node, "offset", x);
  }
  if (length_of(node, "scale") > 0) {
    x = x * per_feature(node, "scale", x);
  }
  return no_larger_than(cast_to(x, DType::float32), node.input(0));
}

Value decompose_normalizer(const Decomposition& node) {
  const Value x = cast_to(as_real(node.input(0)), DType::float64);
  const auto along_features = [](Value terms, const char* kind) {
    return reduce_along(kind, terms, {-1}, true);
  };
  Value norm;
  if (const auto kind = node.property<std::string_view>("norm"); kind == "MAX") {
    norm = along_features(x, "max");
  } else if (kind == "L1") {
    norm = along_features(x.apply("abs"), "sum");
  } else {
    norm = safe_sqrt(along_features(x * x, "sum"));
  }
  const Value divisor = node.add("where", {node.add("equal", {norm, x.like(0)}), x.like(1), norm});
  return cast_to(x / divisor, DType::float32);
}

Value decompose_imputer(const Decomposition& node) {
  const Value x = node.input(0);
  const bool floats = is_float(require_dtype(x.dtype(), is_number));
  const auto replaced =
      node.property<TensorView>(floats ? "replaced_value_float" : "replaced_value_int64");
  const Value is_missing =
      std::isnan(replaced.scalar<double>())
          ? node.add("not_equal", {x, x})
          : node.add("equal", {cast_to(x, replaced.dtype()), node.graph().constant(replaced)});
  const Value imputed =
      per_feature(node, floats ? "imputed_value_floats" : "imputed_value_int64s", x);
  return node.add("where", {is_missing, imputed, x});
}

Value decompose_binarizer(const Decomposition& node) {
  const Value x = as_real(node.input(0));
  return cast_to(node.add("greater", {x, x.like(node.property<double>("threshold"))}),
                 node.input(0).dtype());
}

Value decompose_feature_extractor(const Decomposition& node) {
  const Value indices = flattened(checked_non_negative(node.input(1)));
  const Value picked = gather(node.input(0), indices, -1);
  return picked.rank() == 1 ? unsqueeze(picked, {0}) : picked;
}

Value decompose_feature_vectorizer(const Decomposition& node) {
  const Graph graph = node.graph();
  const auto widths = node.property<Dims>("inputdimensions");
  require(widths.size() == node.input_count(), "'inputdimensions' has ", widths.size(),
          " entries for ", node.input_count(), " inputs");
  Values parts;
  for (const Value input : node.inputs()) {
    const std::int64_t width = widths[parts.size()];
    const Value rows =
        feature_rows(input.rank() > 2 ? input.apply("flatten", {{"axis", 1}}) : input);
    // An input with too few features is filled up with zeros, and one with too many is cut.
    const Value padded =
        node.add("pad", {cast_to(rows, DType::float32), graph.integers({0, 0, 0, width})});
    parts.push_back(node.add(
        "slice", {padded, graph.integers({0}), graph.integers({width}), graph.integers({1})}));
  }
  return concat(parts, 1);
}

Value decompose_zip_map(const Decomposition& node) {
  const Value scores = feature_rows(node.input(0));
  const std::int64_t classes = class_labels(node, "classlabels_int64s").size();
  require(scores.dim(1) == classes, "there are ", classes, " labels for scores of shape ",
          scores.shape());
  return scores.apply("identity");
}

}  // namespace

OPDOCK_REGISTER(preprocessing, registry) {
  ml_op(registry, "Scaler", "(x - offset) * scale, in float32")
      .property("offset", PropertyKind::reals)
      .property("scale", PropertyKind::reals)
      .decompose(decompose_scaler);
  ml_op(registry, "Normalizer", "Each row divided by its maximum or norm, unless that is 0")
      .property("norm", "MAX")
      .one_of({"MAX", "L1", "L2"})
      .decompose(decompose_normalizer);
  ml_op(registry, "Imputer", "Replaces the value that marks a feature as missing")
      .property("imputed_value_floats", PropertyKind::reals)
      .property("imputed_value_int64s", PropertyKind::integers)
      .property("replaced_value_float", 0.0)
      .property("replaced_value_int64", 0)
      .decompose(decompose_imputer);
  ml_op(registry, "Binarizer", "1 where x exceeds the threshold, else 0")
      .property("threshold", 0.0)
      .decompose(decompose_binarizer);
  ml_op(registry, "ArrayFeatureExtractor", "The features at these positions of the last axis")
      .inputs({"x", "indices"})
      .decompose(decompose_feature_extractor);
  ml_op(registry, "FeatureVectorizer", "The inputs' features side by side, in float32")
      .inputs({"parts..."})
      .required_property("inputdimensions", PropertyKind::integers)
      .at_least(0)
      .decompose(decompose_feature_vectorizer);
  ml_op(registry, "ZipMap",
        "Scores [rows, classes] as they are, in place of a map from label to score for each row")
      .property("classlabels_int64s", PropertyKind::integers)
      .property("classlabels_strings", PropertyKind::strings)
      .decompose(decompose_zip_map);
}

}  // namespace opdock::dialects
