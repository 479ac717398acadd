// One step of each of TensorFlow's fused optimisers, as a function from the values of a weight and
// its slots to their new values. The arithmetic is in the order of TensorFlow's CPU kernels.
#include <algorithm>
#include <array>
#include <cstddef>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <string>
#include <string_view>

namespace opdock::dialects {
namespace {

/// The operands of a step. With indices, `variables` are only the rows that they name.
struct OptimizerStep {
  bool has(const char* flag) const { return node.property<bool>(flag); }
  Value larger(Value x, Value y) const { return node.add("maximum", {x, y}); }

  const Decomposition& node;
  /// The weight, and then the slots.
  Values variables;
  Value gradient;
  /// In the order of TensorFlow's inputs.
  Values scalars;
};

Value root_of(Value x) { return x.apply("sqrt"); }

/// x moved towards 0 by `amount`, and no further.
Value shrunk(const OptimizerStep& step, Value x, Value amount) {
  return x.apply("sign") * step.larger(x.apply("abs") - amount, x.like(0));
}

Value moving_average(Value average, Value x, Value decay) {
  return average + ((x - average) * (1 - decay));
}

/// Scalars: rate.
Values gradient_descent(const OptimizerStep& step) {
  return {step.variables[0] - (step.gradient * step.scalars[0])};
}

/// Scalars: rate, l1, l2.
Value proximal_step(const OptimizerStep& step, Value rate) {
  const Value moved = step.variables[0] - (step.gradient * rate);
  const Value l1 = step.larger(step.scalars[1], rate.like(0));
  return shrunk(step, moved, rate * l1) / (1 + (step.scalars[2] * rate));
}

Values proximal_gradient_descent(const OptimizerStep& step) {
  return {proximal_step(step, step.scalars[0])};
}

Value summed_squares(const OptimizerStep& step) {
  const Value sum = step.variables[1];
  return step.has("update_slots") ? sum + (step.gradient * step.gradient) : sum;
}

Values proximal_adagrad(const OptimizerStep& step) {
  const Value squares = summed_squares(step);
  return {proximal_step(step, step.scalars[0] / root_of(squares)), squares};
}

/// Scalars: rate, and perhaps epsilon.
Values adagrad(const OptimizerStep& step) {
  const Value squares = summed_squares(step);
  const Value root = root_of(squares);
  const Value divisor = step.scalars.size() > 1 ? root + step.scalars[1] : root;
  return {step.variables[0] - (step.gradient * step.scalars[0] / divisor), squares};
}

/// Scalars: rate, l1, l2, the number of the step.
Values adagrad_dual_averaging(const OptimizerStep& step) {
  const Value rate = step.scalars[0];
  const Value count = cast_to(step.scalars[3], rate.dtype());
  const Value sum = step.variables[1] + step.gradient;
  const Value squares = step.variables[2] + (step.gradient * step.gradient);
  const Value l1 = step.larger(step.scalars[1], rate.like(0));
  const Value divisor = (step.scalars[2] * count * rate) + root_of(squares);
  return {-rate * shrunk(step, sum, count * l1) / divisor, sum, squares};
}

/// Scalars: rate, decay, epsilon.
Values adadelta(const OptimizerStep& step) {
  const Value decay = step.scalars[1];
  const Value epsilon = step.scalars[2];
  const auto averaged = [&](Value average, Value x) {
    return (average * decay) + (x * x * (1 - decay));
  };
  const Value squares = averaged(step.variables[1], step.gradient);
  const Value update =
      root_of(step.variables[2] + epsilon) / root_of(squares + epsilon) * step.gradient;
  return {step.variables[0] - (update * step.scalars[0]), squares,
          averaged(step.variables[2], update)};
}

/// Scalars: rate, momentum.
Values momentum(const OptimizerStep& step) {
  const Value velocity = (step.variables[1] * step.scalars[1]) + step.gradient;
  const Value direction =
      step.has("use_nesterov") ? step.gradient + (velocity * step.scalars[1]) : velocity;
  return {step.variables[0] - (direction * step.scalars[0]), velocity};
}

/// The same with the rate inside the velocity.
Values keras_momentum(const OptimizerStep& step) {
  const auto pushed = [&](Value velocity) {
    return (velocity * step.scalars[1]) - (step.gradient * step.scalars[0]);
  };
  const Value velocity = pushed(step.variables[1]);
  return {step.variables[0] + (step.has("use_nesterov") ? pushed(velocity) : velocity), velocity};
}

/// Scalars: beta1^t, beta2^t, rate, beta1, beta2, epsilon. A third slot holds AMSGrad's maximum.
Values adam(const OptimizerStep& step) {
  const Values& scalars = step.scalars;
  const Value rate = scalars[2] * root_of(1 - scalars[1]) / (1 - scalars[0]);
  Values results = step.variables;
  results[1] = moving_average(results[1], step.gradient, scalars[3]);
  results[2] = moving_average(results[2], step.gradient * step.gradient, scalars[4]);
  if (results.size() > 3) {
    results[3] = step.larger(results[3], results[2]);
  }
  const Value direction = step.has("use_nesterov")
                              ? (step.gradient * (1 - scalars[3])) + (scalars[3] * results[1])
                              : results[1];
  results[0] = results[0] - (direction * rate / (root_of(results.back()) + scalars[5]));
  return results;
}

/// Scalars: beta1^t, rate, beta1, beta2, epsilon.
Values adamax(const OptimizerStep& step) {
  const Values& scalars = step.scalars;
  const Value mean = moving_average(step.variables[1], step.gradient, scalars[2]);
  const Value norm = step.larger(scalars[3] * step.variables[2], step.gradient.apply("abs"));
  return {step.variables[0] - (scalars[1] / (1 - scalars[0]) * (mean / (norm + scalars[4]))), mean,
          norm};
}

/// Scalars: rate, decay, momentum, epsilon. The centred form has the mean gradient as its first
/// slot.
Values rms_prop(const OptimizerStep& step) {
  const Values& scalars = step.scalars;
  Values results = step.variables;
  Value& squares = results[results.size() - 2];
  squares = moving_average(squares, step.gradient * step.gradient, scalars[1]);
  Value variance = squares;
  if (results.size() > 3) {
    results[1] = moving_average(results[1], step.gradient, scalars[1]);
    variance = squares - (results[1] * results[1]);
  }
  results.back() =
      (results.back() * scalars[2]) + (step.gradient * scalars[0] / root_of(variance + scalars[3]));
  results[0] = results[0] - results.back();
  return results;
}

/// Scalars: rate, alpha or the logarithm of the base, the sign's decay, beta.
template <bool IsPower>
Values sign_descent(const OptimizerStep& step) {
  const Values& scalars = step.scalars;
  const Value mean = (step.variables[1] * scalars[3]) + (step.gradient * (1 - scalars[3]));
  const Value agreement = scalars[2] * step.gradient.apply("sign") * mean.apply("sign");
  const Value scale = IsPower ? (scalars[1] * agreement).apply("exp") : scalars[1] + agreement;
  return {step.variables[0] - (scalars[0] * scale * step.gradient), mean};
}

/// Scalars: rate, l1, l2, perhaps the l2 shrinkage, and the rate's power.
Values follow_the_regularized_leader(const OptimizerStep& step) {
  const Values& scalars = step.scalars;
  const Value weight = step.variables[0];
  const Value squares = step.variables[1] + (step.gradient * step.gradient);
  const Value gradient =
      scalars.size() > 4 ? step.gradient + (2 * scalars[3] * weight) : step.gradient;
  const Value power = step.node.add("power", {squares, -scalars.back()});
  const Value growth = power - step.node.add("power", {step.variables[1], -scalars.back()});
  const bool multiplies = step.has("multiply_linear_by_lr");
  const auto multiplied = [&](Value x) { return multiplies ? x * scalars[0] : x; };
  const auto divided = [&](Value x) { return multiplies ? x : x / scalars[0]; };
  const Value linear = step.variables[2] + (multiplied(gradient) - (divided(growth) * weight));
  const Value l1 = multiplied(scalars[1]);
  const Value quadratic = divided(power) + multiplied(2 * scalars[2]);
  const Value is_active = step.node.add("greater", {linear.apply("abs"), l1});
  const Value moved = ((l1 * linear.apply("sign")) - linear) / quadratic;
  return {step.node.add("where", {is_active, moved, weight.like(0)}), squares, linear};
}

struct OptimizerRule {
  std::string_view name;
  /// Its inputs: v is a variable, s a scalar and g the gradient. Any indices follow the gradient.
  std::string_view inputs;
  Values (*apply)(const OptimizerStep&);
};

constexpr std::array<OptimizerRule, 18> optimizer_rules{{
    {"AdaMax", "vvvsssssg", adamax},
    {"Adadelta", "vvvsssg", adadelta},
    {"Adagrad", "vvsg", adagrad},
    {"AdagradDA", "vvvgssss", adagrad_dual_averaging},
    {"AdagradV2", "vvssg", adagrad},
    {"Adam", "vvvssssssg", adam},
    {"AdamWithAmsgrad", "vvvvssssssg", adam},
    {"AddSign", "vvssssg", sign_descent<false>},
    {"CenteredRMSProp", "vvvvssssg", rms_prop},
    {"Ftrl", "vvvgssss", follow_the_regularized_leader},
    {"FtrlV2", "vvvgsssss", follow_the_regularized_leader},
    {"GradientDescent", "vsg", gradient_descent},
    {"KerasMomentum", "vvsgs", keras_momentum},
    {"Momentum", "vvsgs", momentum},
    {"PowerSign", "vvssssg", sign_descent<true>},
    {"ProximalAdagrad", "vvsssg", proximal_adagrad},
    {"ProximalGradientDescent", "vsssg", proximal_gradient_descent},
    {"RMSProp", "vvvssssg", rms_prop},
}};

const OptimizerRule& optimizer_rule(const PropertyReader& properties) {
  const auto name = properties.property<std::string_view>("optimizer");
  const auto* rule = std::ranges::find(optimizer_rules, name, &OptimizerRule::name);
  require(rule != optimizer_rules.end(), "there is no optimizer '", name, "'");
  return *rule;
}

/// TensorFlow steps a repeated row twice. Its optimisers sum such rows beforehand.
Value distinct_rows(Value indices) {
  const Graph graph = indices.graph();
  const Value rows = checked_non_negative(with_shape_check(indices, {indices}, "[_]"));
  const Value firsts = graph.add("distinct_slices", {rows}, {{"axis", 0}, {"sorted", false}}, 3)[0];
  return with_assertion(rows, graph.add("equal", {firsts.apply("size_of"), rows.apply("size_of")}),
                        "an index is repeated, which is not supported");
}

Values decompose_optimizer_step(const Decomposition& node) {
  const OptimizerRule& rule = optimizer_rule(node);
  const bool is_sparse = node.property<bool>("sparse");
  Values inputs = node.inputs();
  require(inputs.size() == rule.inputs.size() + (is_sparse ? 1 : 0), rule.name, " cannot take ",
          inputs.size(), " inputs");
  Value rows;
  if (is_sparse) {
    const auto indices = inputs.begin() + rule.inputs.find('g') + 1;
    rows = distinct_rows(*indices);
    inputs.erase(indices);
  }
  OptimizerStep step{node, {}, inputs[rule.inputs.find('g')], {}};
  require_dtype(step.gradient.dtype(), is_float);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (rule.inputs[index] == 'v') {
      step.variables.push_back(rows ? gather(inputs[index], rows) : inputs[index]);
    } else if (rule.inputs[index] == 's') {
      step.scalars.push_back(inputs[index]);
    }
  }
  Values shaped = step.variables;
  shaped.push_back(step.gradient);
  step.gradient = with_shape_check(step.gradient, shaped, "[sizes...], ...");
  step.gradient = with_shape_check(step.gradient, step.scalars, "[], ...");

  Values results = rule.apply(step);
  for (std::size_t index = 0; rows && index < results.size(); ++index) {
    results[index] = node.add("scatter_nd", {inputs[index], unsqueeze(rows, {1}), results[index]});
  }
  return results;
}

}  // namespace

OPDOCK_REGISTER(optimizers, registry) {
  registry
      .op("tensorflow.ApplyOptimizer",
          "The new weight and slots after TensorFlow's op Apply<optimizer> or, with `sparse`, "
          "SparseApply<optimizer>, whose inputs it takes")
      .inputs({"operands..."})
      .outputs(1, 4)
      .required_property("optimizer", PropertyKind::string)
      .property("sparse", false)
      .property("use_nesterov", false)
      .property("update_slots", true)
      .property("multiply_linear_by_lr", false)
      .validate(optimizer_rule)
      .decompose(decompose_optimizer_step);
}

}  // namespace opdock::dialects
