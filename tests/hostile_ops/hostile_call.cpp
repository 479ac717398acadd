#include "hostile_call.hpp"

#include <array>
#include <chrono>
#include <opdock/compose/subgraph.hpp>

namespace opdock::test {
namespace {

std::string tensor_text(TensorView tensor) {
  constexpr std::int64_t most_shown = 24;
  const bool is_shown = tensor.size() > 0 && tensor.size() <= most_shown &&
                        (is_convertible(tensor.dtype()) || tensor.dtype() == DType::string);
  return message(tensor.dtype(), tensor.shape(),
                 is_shown ? " " + property_text(PropertyKind::tensor, tensor) : "");
}

Value add_hostile_input(Graph graph, const HostileInput& input, Tensors& fed) {
  const Tensor& tensor = input.tensor;
  const auto feed = [&](const Tensor& given, const Shape& declared) {
    const std::string name = message("input", fed.size());
    fed[name] = given;
    return graph.add_input(name, Type(given.dtype(), declared));
  };
  const Shape declared =
      input.passing == Passing::ranked ? Shape::filled(tensor.rank(), unknown_dim) : tensor.shape();
  Value value =
      input.passing == Passing::constant ? graph.constant(tensor) : feed(tensor, declared);
  if (input.shape != tensor.shape()) {
    value = value.apply("broadcast", {{"shape", input.shape}});
  }
  // A model is compiled for the ranks that it is fed, so only a computed value can lack one.
  return input.passing == Passing::unranked && !is_container(tensor.dtype())
             ? graph.add("reshape", {value, feed(Property(input.shape), {unknown_dim})})
             : value;
}

/// A subgraph that returns some of its arguments, and has about as many of each as the op needs.
Tensor wired_subgraph(Graph graph, const HostileCall& call) {
  const std::size_t argument_count =
      std::max<std::size_t>(call.inputs.size() - (call.wiring & 1U), 1);
  return subgraph_of(
      graph, std::min<std::size_t>(argument_count, 16), [&](Graph, const Values& arguments) {
        Values results(call.outputs + ((call.wiring >> 1U) & 1U));
        for (std::size_t index = 0; index < results.size(); ++index) {
          results[index] = arguments[(index + (call.wiring >> 2U)) % arguments.size()];
        }
        return results;
      });
}

void add_call(Graph graph, const HostileCall& call, Tensors& fed) {
  Values inputs;
  for (const HostileInput& input : call.inputs) {
    inputs.push_back(input.tensor ? add_hostile_input(graph, input, fed) : Value());
  }
  Properties properties = call.properties;
  for (const PropertySpec& spec : call.op->properties) {
    if (spec.kind == PropertyKind::graph && spec.required) {
      properties.push_back({spec.name, wired_subgraph(graph, call)});
    }
  }
  const Values outputs = call.build ? call.build(graph, inputs)
                                    : graph.add(call.op->name, inputs, properties, call.outputs);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    graph.add_output(message("output", index), outputs[index]);
  }
}

Tensors gradients_of_floats(const Model& model, const Tensors& fed, const Stop& stop) {
  GradientOptions goal{.of = {model.outputs().front().name}, .wrt = {}, .stop = stop};
  for (const auto& [name, tensor] : fed) {
    if (is_float(tensor.dtype())) {
      goal.wrt.push_back(name);
    }
  }
  return model.gradients(fed, goal).gradients;
}

}  // namespace

std::string to_string(const HostileCall& call) {
  constexpr std::array passings{"constant", "fed", "fed, of unknown sizes", "of unknown rank"};
  std::string text = message(call.op->name, call.build ? " among other nodes" : "", ", ",
                             call.outputs, " outputs, wiring ", call.wiring);
  for (const HostileInput& input : call.inputs) {
    text += !input.tensor
                ? "\n  absent"
                : message("\n  ", tensor_text(input.tensor),
                          input.shape != input.tensor.shape() ? message(" as ", input.shape) : "",
                          ", ", passings[static_cast<std::size_t>(input.passing)]);
  }
  for (const auto& [name, value] : call.properties) {
    text += message("\n  ", name, " = ", value ? tensor_text(value) : "its default");
  }
  return text;
}

Outcome attempt(const Runtime& runtime, const HostileCall& call, Goal goal) {
  const Stop stop{.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(100)};
  Outcome outcome;
  try {
    Tensors fed;
    const Model model = runtime.build([&](Graph graph) { add_call(graph, call, fed); });
    outcome.results = goal == Goal::outputs ? model.run(fed, {.stop = stop})
                                            : gradients_of_floats(model, fed, stop);
  } catch (const Error& error) {
    outcome.error = error.what();
    outcome.passed_deadline = dynamic_cast<const Stopped*>(&error) != nullptr;
  }
  return outcome;
}

}  // namespace opdock::test
