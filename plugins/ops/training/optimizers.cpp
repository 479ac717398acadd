// One step of an optimiser. Each op takes the learning rate, the number of the step, a weight, its
// gradient and the optimiser's states for it, and gives the new weight and states.
#include <opdock/compose/dtypes.hpp>

#include "definitions.hpp"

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
    supported(weight.dtype(), is_float);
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

/// ONNX lists all weights, then all gradients, then each kind of state, and its results likewise.
Values update_each_weight(const Decomposition& node, const std::string& op, std::size_t states) {
  const std::size_t lists = 2 + states;
  const std::size_t count = (node.input_count() - 2) / lists;
  require(node.input_count() == 2 + (count * lists), "expected ", lists,
          " tensors for each weight, but got ", node.input_count() - 2, " in all");
  Values results(count * (1 + states));
  for (std::size_t weight = 0; weight < count; ++weight) {
    Values inputs{node.input(0), node.input(1)};
    for (std::size_t list = 0; list < lists; ++list) {
      inputs.push_back(node.input(2 + (list * count) + weight));
    }
    const Values updated = node.graph().add(op, inputs, node.properties(), 1 + states);
    for (std::size_t list = 0; list < updated.size(); ++list) {
      results[(list * count) + weight] = updated[list];
    }
  }
  return results;
}

struct Optimizer {
  const char* op;
  const char* onnx_op;
  const char* summary;
  std::size_t states;
  Values (*rule)(const Decomposition&);
  void (*declare_settings)(OpBuilder&);
};

/// Defines the op for one weight, which it returns, and ONNX's op for many.
OpBuilder& define_optimizer(Registry& registry, const Optimizer& optimizer) {
  OpBuilder& single = registry.op(optimizer.op, optimizer.summary)
                          .outputs(1 + optimizer.states)
                          .decompose(optimizer.rule);
  OpBuilder& many = registry.op(optimizer.onnx_op, message(optimizer.op, " for several weights"))
                        .inputs({"rate", "step", "tensors..."})
                        .outputs(1, OpBuilder::any_number)
                        .decompose([optimizer](const Decomposition& node) {
                          return update_each_weight(node, optimizer.op, optimizer.states);
                        });
  for (OpBuilder* op : {&single, &many}) {
    optimizer.declare_settings(op->property("norm_coefficient", 0.0));
  }
  return single;
}

void declare_momentum(OpBuilder& op) {
  op.property("alpha", 0.9).property("beta", 1.0);
  op.property("mode", "standard").one_of({"standard", "nesterov"});
}

void declare_adagrad(OpBuilder& op) { op.property("decay_factor", 0.0).property("epsilon", 1e-6); }

void declare_adam(OpBuilder& op) {
  op.property("alpha", 0.9).property("beta", 0.999).property("epsilon", 1e-6);
  op.property("norm_coefficient_post", 0.0);
}

}  // namespace

void define_optimizers(Registry& registry) {
  define_optimizer(registry,
                   {"momentum_update", "onnx.Momentum",
                    "A step of gradient descent with momentum: the new weight and velocity", 1,
                    update_by_momentum, declare_momentum})
      .inputs({"rate", "step", "weight", "gradient", "velocity"});
  define_optimizer(registry, {"adagrad_update", "onnx.Adagrad",
                              "A step of Adagrad: the new weight and sum of squared gradients", 1,
                              update_by_adagrad, declare_adagrad})
      .inputs({"rate", "step", "weight", "gradient", "squares"});
  define_optimizer(registry,
                   {"adam_update", "onnx.Adam",
                    "A step of Adam: the new weight, mean gradient and mean squared gradient", 2,
                    update_by_adam, declare_adam})
      .inputs({"rate", "step", "weight", "gradient", "mean", "squares"});
}

}  // namespace opdock::ops
