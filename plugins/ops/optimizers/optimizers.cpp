// One step of an optimiser. Each op takes the learning rate, the number of the step, a weight, its
// gradient and the optimiser's states for it, and gives the new weight and states.
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

/// The operands of an update. The scalars are float64, since 1 - beta^step cancels badly.
struct Update {
  explicit Update(const Decomposition& given)
      : node(given),
        rate(cast_to(given.input(0), DType::float64)),
        step(cast_to(given.input(1), DType::float64)),
        weight(given.input(2)),
        gradient(given.input(3)) {
    require_dtype(weight.dtype(), is_float);
    if (const double decay = setting("norm_coefficient"); decay != 0) {
      gradient = gradient + (decay * weight);
    }
  }

  double setting(const char* name) const { return node.property<double>(name); }
  Value state(std::size_t index) const { return node.input(4 + index); }
  Value narrowed(Value scalar) const { return cast_to(scalar, weight.dtype()); }
  /// `factor`, except that it is 1 in step 0.
  Value after_first_step(Value factor) const {
    return node.add("where", {node.add("greater", {step, step.like(0)}), factor, step.like(1)});
  }
  /// The weight moved against `direction`, which is scaled down where `squares` is large.
  Value adaptive_step(Value size, Value direction, Value squares) const {
    return weight - (narrowed(size) * direction / (squares.apply("sqrt") + setting("epsilon")));
  }

  const Decomposition& node;
  Value rate;
  Value step;
  Value weight;
  Value gradient;
};

Values update_by_momentum(const Decomposition& node) {
  const Update update(node);
  const double alpha = update.setting("alpha");
  const Value beta = update.after_first_step(update.step.like(update.setting("beta")));
  const Value velocity = (alpha * update.state(0)) + (update.narrowed(beta) * update.gradient);
  const bool looks_ahead = node.property<std::string>("mode") == "nesterov";
  const Value direction = looks_ahead ? update.gradient + (alpha * velocity) : velocity;
  return {update.weight - (update.narrowed(update.rate) * direction), velocity};
}

Values update_by_adagrad(const Decomposition& node) {
  const Update update(node);
  const Value rate = update.rate / (1 + (update.step * update.setting("decay_factor")));
  const Value squares = update.state(0) + (update.gradient * update.gradient);
  return {update.adaptive_step(rate, update.gradient, squares), squares};
}

Values update_by_adam(const Decomposition& node) {
  const Update update(node);
  const double alpha = update.setting("alpha");
  const double beta = update.setting("beta");
  const Value mean = (alpha * update.state(0)) + ((1 - alpha) * update.gradient);
  const Value squares = (beta * update.state(1)) + ((1 - beta) * update.gradient * update.gradient);
  const auto filled = [&](double decay) {
    return 1 - node.add("power", {update.step.like(decay), update.after_first_step(update.step)});
  };
  const Value correction = update.after_first_step(filled(beta).apply("sqrt") / filled(alpha));
  const Value weight = update.adaptive_step(update.rate * correction, mean, squares);
  const double shrinkage = update.setting("norm_coefficient_post");
  return {shrinkage == 0 ? weight : (1 - shrinkage) * weight, mean, squares};
}

}  // namespace

OPDOCK_REGISTER(optimizers, registry) {
  registry
      .op("momentum_update",
          "A step of gradient descent with momentum: the new weight and velocity")
      .inputs({"rate", "step", "weight", "gradient", "velocity"})
      .outputs(2)
      .property("norm_coefficient", 0.0)
      .property("alpha", 0.9)
      .property("beta", 1.0)
      .property("mode", "standard")
      .one_of({"standard", "nesterov"})
      .decompose(update_by_momentum);
  registry.op("adagrad_update", "A step of Adagrad: the new weight and sum of squared gradients")
      .inputs({"rate", "step", "weight", "gradient", "squares"})
      .outputs(2)
      .property("norm_coefficient", 0.0)
      .property("decay_factor", 0.0)
      .property("epsilon", 1e-6)
      .decompose(update_by_adagrad);
  registry
      .op("adam_update", "A step of Adam: the new weight, mean gradient and mean squared gradient")
      .inputs({"rate", "step", "weight", "gradient", "mean", "squares"})
      .outputs(3)
      .property("norm_coefficient", 0.0)
      .property("alpha", 0.9)
      .property("beta", 0.999)
      .property("epsilon", 1e-6)
      .property("norm_coefficient_post", 0.0)
      .decompose(update_by_adam);
}

}  // namespace opdock::ops
