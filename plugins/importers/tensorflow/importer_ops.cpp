#include "importer_ops.hpp"

namespace opdock::tensorflow_import {
namespace {

bool truth_of(TensorView x) {
  if (x.rank() > 0) {
    return x.size() > 0;
  }
  return x.dtype() == DType::string ? !x.string(0).empty() : x.scalar<double>() != 0;
}

Values custom_gradient(const Backward& node) {
  const auto refusal = node.property<std::string>("refusal");
  require(refusal.empty(), ErrorCode::unsupported, refusal);
  Values gradients(node.input_count());
  const auto targets = node.property_or("targets", Shape{});
  if (targets.empty()) {
    return gradients;
  }
  Values arguments = node.inputs();
  for (std::size_t index = 0; index < node.output_count(); ++index) {
    arguments.at(index) =
        node.grad(index) ? node.grad(index) : node.input(index).apply("gradient_zero");
  }
  const Values results = node.graph().add_subgraph(node.property<TensorView>("function").item(0),
                                                   arguments, targets.size());
  for (std::size_t index = 0; index < targets.size(); ++index) {
    gradients.at(targets[index]) = results[index];
  }
  return gradients;
}

void check_assertion(const Call& call) {
  const TensorView condition = call.input(0);
  require(condition.dtype() == DType::boolean && condition.size() == 1,
          "its condition must be one bool, but is ", condition.dtype(), condition.shape());
  const auto text = call.property<std::string_view>("message");
  require(condition.scalar<bool>(), "the model's assertion failed", text.empty() ? "" : ": ", text);
  *call.output(0).data<bool>() = true;
}

void define_assertions(Registry& registry) {
  registry.op("tensorflow.Assert", "True, or an error with the message if x is false")
      .property("message", "")
      .infer([](const Inference& node) { node.set_output(0, DType::boolean, {}); })
      .kernel(check_assertion)
      .zero_gradient()
      .from("tensorflow", "Assert");
  registry.op("tensorflow.After", "x itself, once the tokens have been computed")
      .inputs({"x", "tokens..."})
      .internal()
      .infer([](const Inference& node) { node.set_output(0, node.input(0).without_contents()); })
      .kernel([](const Call& call) { call.set_output(0, call.input(0)); })
      .gradient([](const Backward& node) {
        Values gradients(node.input_count());
        gradients.front() = node.grad(0);
        return gradients;
      });
}

void define_variable_values(Registry& registry) {
  // TensorFlow sums the gradients of all the reads of a variable, and passes none to what was
  // assigned.
  registry
      .op("tensorflow.Assigned",
          "`new`, whose gradient goes to `old`; with no `cause`, every run assigns it")
      .inputs({"new", "old", "cause?"})
      .internal()
      .decompose([](const Decomposition& node) { return node.input(0); })
      .gradient([](const Backward& node) { return Values{Value(), node.grad(0), Value()}; })
      .annotate("surrogate_gradient", true)
      .annotate("conditional_assignment", true);
  registry.op("tensorflow.Initialized", "x itself; fails with the message if it is an optional")
      .internal()
      .property("message", "the variable has no value")
      .decompose([](const Decomposition& node) {
        require(node.input(0).dtype() != DType::optional, ErrorCode::state,
                node.property<std::string_view>("message"));
        return node.input(0);
      });
}

}  // namespace

void define_importer_ops(Registry& registry) {
  define_variable_values(registry);
  define_assertions(registry);
  registry.op("tensorflow.ToBool", "Whether a scalar is not zero, or another tensor is not empty")
      .infer([](const Inference& node) { node.set_output(0, DType::boolean, {}); })
      .kernel([](const Call& call) {
        *call.output(0).data_as<std::uint8_t>() = truth_of(call.input(0)) ? 1 : 0;
      })
      .zero_gradient()
      .from("tensorflow", "ToBool");
  registry.op("tensorflow.FedOrDefault", "`fed`, or `default` if `fed` is an empty optional")
      .inputs({"fed", "default"})
      .internal()
      .decompose([](const Decomposition& node) {
        return node.input(node.input(0).dtype() == DType::optional ? 1 : 0);
      });
  // `function` is a subgraph in an optional. A bare one would count as part of the forward pass,
  // which an unsupported op in it would then keep from running.
  registry
      .op("tensorflow.CustomGradient",
          "Its first inputs, with the gradients of `targets` given by a function of those of its "
          "outputs and of its other inputs, or refused")
      .inputs({"tensors..."})
      .internal()
      .outputs(1, OpBuilder::any_number)
      .property("function", PropertyKind::tensor)
      .property("targets", PropertyKind::integers)
      .property("refusal", "")
      .decompose([](const Decomposition& node) { return node.inputs(); })
      .gradient(custom_gradient)
      .annotate("surrogate_gradient", true)
      .from("tensorflow", "CustomGradient");
}

}  // namespace opdock::tensorflow_import
