#include "activation.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <optional>

namespace opdock::ops {
namespace {

struct ActivationKind {
  const char* name;
  /// The registry op, unless there is a formula.
  const char* op;
  std::optional<double> default_alpha = {};
  std::optional<double> default_beta = {};
  Value (*formula)(Value x, double alpha, double beta) = nullptr;
};

Value affine(Value x, double alpha, double beta) { return (alpha * x) + beta; }

Value scaled_tanh(Value x, double alpha, double beta) { return alpha * (beta * x).apply("tanh"); }

Value thresholded(Value x, double alpha, double /*beta*/) {
  const Graph graph = x.graph();
  return graph.add("where", {graph.add("greater", {x, x.like(alpha)}), x, x.like(0)});
}

constexpr std::array<ActivationKind, 11> activation_kinds{{
    {"Sigmoid", "sigmoid"},
    {"Tanh", "tanh"},
    {"Relu", "relu"},
    {"Softsign", "softsign"},
    {"Softplus", "softplus"},
    {"LeakyRelu", "leakyrelu", 0.01},
    {"Elu", "elu", 1.0},
    {"HardSigmoid", "hardsigmoid", 0.2, 0.5},
    {"Affine", nullptr, 1.0, 0.0, affine},
    {"ScaledTanh", nullptr, 1.0, 1.0, scaled_tanh},
    {"ThresholdedRelu", nullptr, 1.0, {}, thresholded},
}};

/// Hands out the entries of a list property in turn.
class ParameterQueue {
 public:
  ParameterQueue(const PropertyReader& layer, const char* name)
      : values_(layer.property_or<std::vector<double>>(name, {})) {}

  /// 0 for a function that has no such parameter, and so no default.
  double take(std::optional<double> default_value) {
    return default_value && next_ < values_.size() ? values_[next_++] : default_value.value_or(0);
  }

 private:
  std::vector<double> values_;
  std::size_t next_ = 0;
};

const ActivationKind& activation_named(const std::string& name) {
  const auto* kind = std::ranges::find_if(activation_kinds, [&](const ActivationKind& known) {
    return strcasecmp(known.name, name.c_str()) == 0;
  });
  require(kind != activation_kinds.end(), ErrorCode::unsupported, "activation '", name,
          "' is not supported");
  return *kind;
}

}  // namespace

Value Activation::operator()(Value x) const {
  const ActivationKind& kind = activation_named(name);
  if (kind.formula != nullptr) {
    return kind.formula(x, alpha, beta);
  }
  Properties properties;
  if (kind.default_alpha) {
    properties.push_back({"alpha", alpha});
  }
  if (kind.default_beta) {
    properties.push_back({"beta", beta});
  }
  return x.apply(kind.op, properties);
}

std::vector<Activation> read_activations(const PropertyReader& layer,
                                         const std::vector<std::string>& names) {
  ParameterQueue alphas(layer, "activation_alpha");
  ParameterQueue betas(layer, "activation_beta");
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    const ActivationKind& kind = activation_named(name);
    activations.push_back(
        {kind.name, alphas.take(kind.default_alpha), betas.take(kind.default_beta)});
  }
  return activations;
}

}  // namespace opdock::ops
