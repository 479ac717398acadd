#include "training_step.hpp"

#include <cmath>
#include <utility>

#include "run_deadline.hpp"
#include "text/numbers.hpp"

namespace opdock::toolkit {
namespace {

// The names that the step's graph adds to the model's.
constexpr const char* labels_name = "finetune labels";
constexpr const char* step_name = "finetune step";
constexpr const char* loss_output = "finetune loss";
std::string next_name(const std::string& input) { return "finetune next " + input; }
/// A sum that is finite only if the whole update is.
std::string check_name(const std::string& weight) { return "finetune check " + weight; }

struct UpdateOp {
  const char* name;
  Properties properties;
  std::vector<const char*> states;
  /// Whether the last state can overflow while the weight stays finite.
  bool checks_last_state;
};

UpdateOp update_op(const FinetuneOptions& options) {
  const NamedProperty decay{"norm_coefficient", options.weight_decay};
  if (options.optimizer == "adam") {
    return {"adam_update", {decay, {"epsilon", 1e-8}}, {"mean", "squares"}, true};
  }
  return {"momentum_update", {decay, {"alpha", options.momentum}}, {"velocity"}, false};
}

/// Adds each weight's update to a graph, and what the update starts from to `state`.
class UpdateWriter {
 public:
  UpdateWriter(Graph graph, const FinetuneOptions& options, Tensors& state)
      : graph_(graph),
        op_(update_op(options)),
        rate_(graph.constant(Tensor::of(options.learning_rate))),
        step_(graph.add_input(step_name)),
        state_(state) {}

  void add(const std::string& name, const Tensor& start, Value weight, Value gradient) {
    const DType dtype = training_dtype(start.dtype());
    // The inputs that the results replace. A 16-bit weight is rounded from a float32 master copy.
    std::vector<std::string> replaced{name};
    if (dtype != start.dtype()) {
      replaced.front() = "finetune copy " + name;
      weight = add_state(replaced.front(), start.cast(dtype));
      gradient = gradient.apply("cast", {{"to", dtype}});
    }
    Values inputs{rate_, step_, weight, gradient};
    for (const char* kind : op_.states) {
      replaced.push_back(message("finetune ", kind, " ", name));
      inputs.push_back(add_state(replaced.back(), Tensor::zeros(dtype, start.shape())));
    }
    const Values results = graph_.add(op_.name, inputs, op_.properties, replaced.size());
    for (std::size_t index = 0; index < results.size(); ++index) {
      graph_.add_output(next_name(replaced[index]), results[index]);
    }
    Value updated = results.front();
    if (dtype != start.dtype()) {
      const Value rounded = updated.apply("cast", {{"to", start.dtype()}});
      graph_.add_output(next_name(name), rounded);
      updated = rounded.apply("cast", {{"to", dtype}});
    }
    const Value sum = updated.apply("reduce");
    graph_.add_output(check_name(name),
                      op_.checks_last_state ? sum + results.back().apply("reduce") : sum);
  }

 private:
  Value add_state(const std::string& name, Tensor start) {
    state_[name] = std::move(start);
    return graph_.add_input(name);
  }

  Graph graph_;
  UpdateOp op_;
  Value rate_;
  Value step_;
  Tensors& state_;
};

Model make_step_model(const Model& model, const Objective& objective, const Tensors& weights,
                      const FinetuneOptions& options, Tensors& state) {
  return model.extended([&](Graph graph, const TensorLookup& lookup) {
    Values trained;
    trained.reserve(weights.size());
    for (const auto& [name, start] : weights) {
      trained.push_back(lookup(name));
    }
    const Value loss = objective.add_loss(lookup(objective.output()), graph.add_input(labels_name));
    const Differentiated results = graph.differentiate({loss}, trained);
    graph.add_output(loss_output, results.values.front());
    UpdateWriter updates(graph, options, state);
    std::size_t index = 0;
    for (const auto& [name, start] : weights) {
      updates.add(name, start, trained[index], results.gradients[index]);
      ++index;
    }
  });
}

}  // namespace

TrainingStep::TrainingStep(const Model& model, const Objective& objective, const Tensors& weights,
                           const FinetuneOptions& options)
    : state_(weights),
      step_model_(make_step_model(model, objective, weights, options, state_)),
      options_(options) {
  names_.reserve(weights.size());
  for (const auto& [name, start] : weights) {
    names_.push_back(name);
  }
}

Tensors TrainingStep::compute(Tensors inputs, const Tensor& labels) {
  for (const auto& [name, tensor] : state_) {
    inputs[name] = tensor;
  }
  inputs[labels_name] = labels;
  inputs[step_name] = Tensor::of(steps_ + 1);
  Tensors results =
      step_model_.run(inputs, {.stop = with_timeout(options_.stop, options_.timeout)});
  const auto loss = results.at(loss_output).scalar<double>();
  require(std::isfinite(loss), "the loss is ", std::isnan(loss) ? "NaN" : "infinite", " after ",
          counted(steps_, "step"));
  last_good_ = latest();
  return results;
}

double TrainingStep::run(const Tensors& inputs, const Tensor& labels) {
  const Tensors results = compute(inputs, labels);
  for (const std::string& name : names_) {
    require(std::isfinite(results.at(check_name(name)).scalar<double>()), "the update of '", name,
            "' is NaN or infinite in step ", steps_ + 1);
  }
  for (auto& [name, tensor] : state_) {
    tensor = results.at(next_name(name));
  }
  ++steps_;
  return results.at(loss_output).scalar<double>();
}

Snapshot TrainingStep::latest() const {
  Snapshot snapshot{{}, steps_};
  for (const std::string& name : names_) {
    snapshot.weights[name] = state_.at(name);
  }
  return snapshot;
}

}  // namespace opdock::toolkit
