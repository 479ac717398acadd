#include "op_case.hpp"

#include <algorithm>
#include <opdock/compare.hpp>

#include "printing/terminal.hpp"

namespace opdock::cli::checker {
namespace {

std::string input_text(TensorView input) {
  constexpr std::int64_t max_shown = 8;
  if (!input) {
    return "-";
  }
  const bool is_shown = is_convertible(input.dtype()) && !is_float(input.dtype()) &&
                        input.size() > 0 && input.size() <= max_shown;
  return message(input.dtype(), input.shape(),
                 is_shown ? " = " + list_text(input.to_vector<std::int64_t>()) : "");
}

std::string input_name(std::size_t index) { return message("input ", index); }
std::string output_name(std::size_t index) { return message("output ", index); }

Tensors named_inputs(const std::vector<Tensor>& inputs) {
  Tensors named;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index]) {
      named[input_name(index)] = inputs[index];
    }
  }
  return named;
}

void add_case(Graph graph, const std::string& op, const OpCase& test_case, OpModel::Sizes sizes) {
  Values inputs(test_case.inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (const Tensor& input = test_case.inputs[index]) {
      const Shape shape =
          sizes == OpModel::Sizes::fixed ? input.shape() : Shape::filled(input.rank(), unknown_dim);
      inputs[index] = graph.add_input(input_name(index), Type(input.dtype(), shape));
    }
  }
  const Values outputs = graph.add(op, inputs, test_case.properties, test_case.output_count);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    graph.add_output(output_name(index), outputs[index]);
  }
}

}  // namespace

std::string case_text(const OpInfo& op, const OpCase& test_case) {
  std::vector<std::string> inputs(test_case.inputs.size());
  std::ranges::transform(test_case.inputs, inputs.begin(), input_text);
  std::vector<std::string> settings;
  settings.reserve(test_case.properties.size() + 1);
  for (const auto& [name, value] : test_case.properties) {
    const auto spec = std::ranges::find(op.properties, name, &PropertySpec::name);
    settings.push_back(name + "=" + property_text(spec->kind, value));
  }
  if (test_case.output_count > 1) {
    settings.push_back(counted(test_case.output_count, "output"));
  }
  return message(inputs.empty() ? "no inputs" : joined(inputs), settings.empty() ? "" : " with ",
                 joined(settings));
}

OpModel::OpModel(const Runtime& runtime, const std::string& op, const OpCase& test_case,
                 Sizes sizes)
    : model_(runtime.build([&](Graph graph) { add_case(graph, op, test_case, sizes); })) {}

std::vector<Tensor> OpModel::run(const std::vector<Tensor>& inputs) const {
  const Tensors named = model_.run(named_inputs(inputs));
  std::vector<Tensor> outputs(named.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    outputs[index] = named.at(output_name(index));
  }
  return outputs;
}

bool OpModel::is_repeatable(const std::vector<Tensor>& inputs) const {
  constexpr int runs = 200;
  const std::vector<Tensor> first = run(inputs);
  for (int done = 1; done < runs; ++done) {
    if (output_difference(run(inputs), first, no_tolerance)) {
      return false;
    }
  }
  return true;
}

Tensor OpModel::gradient(const std::vector<Tensor>& inputs, std::size_t input,
                         const std::vector<Tensor>& cotangents) const {
  GradientOptions options{.of = {}, .wrt = {input_name(input)}};
  for (std::size_t index = 0; index < cotangents.size(); ++index) {
    if (cotangents[index]) {
      options.of.push_back(output_name(index));
      options.cotangents[output_name(index)] = cotangents[index];
    }
  }
  return model_.gradients(named_inputs(inputs), options).gradients.at(input_name(input));
}

std::optional<std::string> output_difference(const std::vector<Tensor>& actual,
                                             const std::vector<Tensor>& expected,
                                             const Tolerance& tolerance) {
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (const auto difference = find_difference(actual[index], expected[index], tolerance)) {
      return message(output_name(index), ": ", *difference);
    }
  }
  return std::nullopt;
}

}  // namespace opdock::cli::checker
