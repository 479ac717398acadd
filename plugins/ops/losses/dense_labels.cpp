// Losses of predictions p against labels t, weighted and then reduced as `mode` says. A row is the
// last axis. Integers give float64.
#include <opdock/compose/checks.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/compose/norms.hpp>
#include <opdock/registration.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

struct LossInputs {
  double parameter(const char* name) const { return properties.property<double>(name); }
  Value error() const { return p - t; }

  const PropertyReader& properties;
  Value t;
  Value p;
};

/// The last axis, or none for a scalar, which counts as a row of one element.
Shape row_axes(Value x) { return x.rank() == 0 ? Shape{} : Shape{-1}; }
Value squared(Value x) { return x * x; }
Value row_sum(Value x) { return reduce_along("sum", x, row_axes(x)); }
Value row_mean(Value x, bool keep_dims = false) {
  return reduce_along("mean", x, row_axes(x), keep_dims);
}
Value ln(Value x) { return x.apply("log"); }

Value absolute_errors(const LossInputs& in) { return in.error().apply("abs"); }
Value squared_errors(const LossInputs& in) { return squared(in.error()); }
Value margin_shortfall(Value signs, Value p) { return (1 - (signs * p)).apply("relu"); }

Value percentage_error(const LossInputs& in) {
  return 100 * row_mean((in.error() / in.t).apply("abs"));
}

Value logarithmic_error(const LossInputs& in) {
  return row_mean(squared(ln((1 + in.p) / (1 + in.t))));
}

/// 1 - p is clamped on its own, since float32 holds 1 - 1e-5 only roughly.
Value binary_cross_entropy(const LossInputs& in) {
  const auto log_of = [](Value probability) { return ln(clip(probability, 1e-5, 1 - 1e-5)); };
  return -row_sum((in.t * log_of(in.p)) + ((1 - in.t) * log_of(1 - in.p)));
}

Value multiclass_cross_entropy(const LossInputs& in) {
  return -row_sum(in.t * ln(clip(in.p, 1e-10, 1 - 1e-10)));
}

Value divergence(const LossInputs& in) {
  const Value t = clip(in.t, 1e-5, 1);
  return row_sum(t * ln(t / clip(in.p, 1e-5, 1)));
}

Value cosine_proximity(const LossInputs& in) {
  const auto norm = [](Value x) {
    return x.graph().add("maximum", {safe_sqrt(row_sum(squared(x))), x.like(1e-5)});
  };
  return -row_sum(in.t * in.p) / norm(in.t) / norm(in.p);
}

Value huber(const LossInputs& in) {
  const Value size = absolute_errors(in);
  const Value quadratic = size.graph().add("minimum", {size, size.like(in.parameter("delta"))});
  return quadratic * (size - (quadratic * 0.5));
}

Value log_loss(const LossInputs& in) {
  const double epsilon = in.parameter("epsilon");
  return -(in.t * ln(in.p + epsilon)) - ((1 - in.t) * ln(1 - in.p + epsilon));
}

Value cosine_distance_loss(const LossInputs& in) {
  const auto axis = in.properties.property<std::int64_t>("dimension");
  return 1 - reduce_along("sum", in.t * in.p, axis == -1 ? row_axes(in.p) : Shape{axis}, true);
}

Value smoothed_labels(const LossInputs& in, std::int64_t classes) {
  const double smoothing = in.parameter("labelSmoothing");
  return smoothing == 0 ? in.t
                        : (in.t * (1 - smoothing)) + (smoothing / static_cast<double>(classes));
}

Value sigmoid_cross_entropy(const LossInputs& in) {
  const Value t = smoothed_labels(in, 2);
  return (t * (-in.p).apply("softplus")) + ((1 - t) * in.p.apply("softplus"));
}

Value softmax_cross_entropy(const LossInputs& in) {
  const std::int64_t classes = in.t.rank() == 0 ? 1 : in.t.dim(-1);
  return -row_sum(smoothed_labels(in, classes) * in.p.apply("logsoftmax"));
}

Value pairwise_squared_error(const LossInputs& in) {
  const Value error = in.error();
  return 2 * row_mean(squared(error - row_mean(error, true)));
}

Value reduce_all(const char* kind, Value x) { return x.apply("reduce", {{"kind", kind}}); }

Value reduce_unweighted(Value losses, std::string_view mode) {
  if (mode == "NONE") {
    return losses;
  }
  const bool sums = mode == "SUM" || element_count(losses.known_shape()) == 0;
  return reduce_all(sums ? "sum" : "mean", losses);
}

Value reduce_weighted(Value losses, Value given, std::string_view mode) {
  const Shape shape = losses.known_shape();
  require(may_broadcast_to(given.known_shape(), shape), "weights of shape ", given.shape(),
          " do not broadcast to the losses, of shape ", shape);
  const Value weights = cast_to(given, losses.dtype());
  if (mode == "NONE" || mode == "SUM") {
    return reduce_unweighted(losses * weights, mode);
  }
  const Value shares = mode == "MEAN_BY_WEIGHT"
                           ? weights
                           : cast_to(compare(weights, "not_equal", 0), losses.dtype());
  const Value divisor = reduce_all("sum", shares.apply("broadcast", {{"shape", shape}}));
  const Value is_void = compare(divisor, "equal", 0);
  return zeroed_where(is_void, reduce_all("sum", losses * weights) / one_where(is_void, divisor));
}

using LossFunction = Value (*)(const LossInputs&);

Value compute_loss(const Decomposition& node, LossFunction function, std::string_view mode) {
  const Value labels = node.input(0);
  const Value weights = node.input(2);
  require_same_type(labels, node.input(1));
  const Value losses = function({node, widened_to_float(labels), widened_to_float(node.input(1))});
  return cast_to(weights ? reduce_weighted(losses, weights, mode) : reduce_unweighted(losses, mode),
                 float_result_dtype(labels));
}

[[gnu::cold]] OpBuilder& loss(Registry& registry, const char* name, const char* summary,
                              LossFunction function, const char* fixed_mode = nullptr) {
  return registry.op(name, summary)
      .family(Family::loss)
      .inputs({"labels", "predictions", "weights?"})
      .property("mode", fixed_mode != nullptr ? fixed_mode : "MEAN_BY_COUNT")
      .one_of({"NONE", "SUM", "MEAN_BY_WEIGHT", "MEAN_BY_COUNT"})
      .decompose([=](const Decomposition& node) {
        return compute_loss(
            node, function,
            fixed_mode != nullptr ? fixed_mode : node.property<std::string_view>("mode"));
      });
}

}  // namespace

OPDOCK_REGISTER(per_example_losses, registry) {
  loss(registry, "l1", "sum(|p - t|) for each row",
       [](const LossInputs& in) { return row_sum(absolute_errors(in)); });
  loss(registry, "l2", "sum((p - t)^2) for each row",
       [](const LossInputs& in) { return row_sum(squared_errors(in)); });
  loss(registry, "mean_absolute_error", "mean(|p - t|) for each row",
       [](const LossInputs& in) { return row_mean(absolute_errors(in)); });
  loss(registry, "mse", "mean((p - t)^2) for each row", [](const LossInputs& in) {
    return row_mean(squared_errors(in));
  }).alias("squared_loss");
  loss(registry, "mean_absolute_percentage_error", "100 * mean(|(t - p) / t|) for each row",
       percentage_error);
  loss(registry, "mean_squared_logarithmic_error", "mean(log((1 + p) / (1 + t))^2) for each row",
       logarithmic_error);
  loss(registry, "xent",
       "-sum(t * log(p) + (1 - t) * log(1 - p)) for each row, with p kept 1e-5 from 0 and 1",
       binary_cross_entropy);
  loss(registry, "mcxent", "-sum(t * log(p)) for each row, with p kept 1e-10 from 0 and 1",
       multiclass_cross_entropy)
      .alias("negativeloglikelihood");
  loss(registry, "kl_divergence",
       "sum(t * log(t / p)) for each row, with both limited to [1e-5, 1]", divergence)
      .alias("reconstruction_crossentropy");
  loss(registry, "poisson", "sum(p - t * log(p)) for each row", [](const LossInputs& in) {
    return row_sum(in.p - (in.t * ln(in.p)));
  }).alias("expll");
  loss(registry, "hinge", "sum(max(0, 1 - t * p)) for each row; labels are -1 or 1",
       [](const LossInputs& in) { return row_sum(margin_shortfall(in.t, in.p)); });
  loss(registry, "squared_hinge", "sum(max(0, 1 - t * p)^2) for each row; labels are -1 or 1",
       [](const LossInputs& in) { return row_sum(squared(margin_shortfall(in.t, in.p))); });
  loss(registry, "cosine_proximity",
       "-sum(t * p) / (norm2(t) * norm2(p)) for each row, with each norm at least 1e-5",
       cosine_proximity);
}

OPDOCK_REGISTER(elementwise_losses, registry) {
  loss(registry, "absolute_difference_loss", "|p - t|", absolute_errors);
  loss(registry, "mean_sqerr_loss", "(p - t)^2", squared_errors);
  loss(registry, "huber_loss", "(p - t)^2 / 2 up to an error of delta, and linear beyond it", huber)
      .property("delta", 1.0)
      .at_least(0);
  loss(registry, "log_loss", "-t * log(p + epsilon) - (1 - t) * log(1 - p + epsilon)", log_loss)
      .property("epsilon", 1e-7);
  loss(registry, "hinge_loss", "max(0, 1 - (2 * t - 1) * p); labels are 0 or 1",
       [](const LossInputs& in) { return margin_shortfall((2 * in.t) - 1, in.p); });
  loss(registry, "cosine_distance_loss", "1 - sum(t * p) along a dimension, which is kept",
       cosine_distance_loss)
      .property("dimension", -1);
  loss(registry, "sigm_cross_entropy_loss", "The cross entropy of t and sigmoid(p)",
       sigmoid_cross_entropy)
      .property("labelSmoothing", 0.0);
  loss(registry, "softmax_cross_entropy_loss", "The cross entropy of t and softmax(p) for each row",
       softmax_cross_entropy)
      .property("labelSmoothing", 0.0);
  loss(registry, "mean_pairwssqerr_loss",
       "Twice the variance of p - t for each row; the rows are summed in every mode",
       pairwise_squared_error, "SUM");
}

}  // namespace opdock::ops
