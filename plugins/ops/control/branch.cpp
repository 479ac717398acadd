// Running one of two subgraphs.
#include <opdock/compose/subgraph.hpp>
#include <opdock/registration.hpp>

#include "subgraph.hpp"
#include "typed_gradient.hpp"

namespace opdock::ops {
namespace {

TensorView branch_for(const PropertyReader& node, bool condition) {
  return node.property<TensorView>(condition ? "then_branch" : "else_branch");
}

void infer_branch(const Inference& node) {
  const TypeList arguments = input_types_from(node, 1, false);
  const auto types_if = [&](bool condition) {
    return node.infer_graph(branch_for(node, condition), arguments, node.output_count());
  };
  const TensorView condition = node.input(0).value;
  const TypeList first = types_if(!condition || holds(condition));
  const TypeList second = condition ? first : types_if(false);
  for (std::size_t index = 0; index < first.size(); ++index) {
    node.set_output(index, either_type(first[index], second[index]));
  }
}

void run_branch(const Call& call) { call.forward_to(branch_for(call, holds(call.input(0))), 1); }

/// Another `if`, whose branches take the arguments and then the gradients of the outputs.
Values branch_gradient(const Backward& node) {
  const auto argument_count = static_cast<std::ptrdiff_t>(node.input_count() - 1);
  Values inputs = node.inputs();
  std::vector<std::size_t> needed;
  for (std::size_t index = 1; index < node.input_count(); ++index) {
    if (node.needs(index)) {
      needed.push_back(index);
    }
  }
  for (std::size_t index = 0; index < node.output_count(); ++index) {
    if (node.grad(index)) {
      inputs.push_back(node.grad(index));
    }
  }
  const auto differentiated = [&](bool condition) {
    return subgraph_of(node.graph(), inputs.size() - 1, [&](Graph graph, const Values& given) {
      const auto cotangents = given.begin() + argument_count;
      const Values results = graph.add_subgraph(branch_for(node, condition),
                                                {given.begin(), cotangents}, node.output_count());
      Values of;
      for (std::size_t index = 0; index < results.size(); ++index) {
        if (node.grad(index)) {
          of.push_back(results[index]);
        }
      }
      Values wrt(needed.size());
      std::ranges::transform(needed, wrt.begin(), [&](std::size_t at) { return given[at - 1]; });
      return graph.differentiate_again(of, wrt, {cotangents, given.end()});
    });
  };
  const Values outputs = node.graph().add(
      "if", inputs, {{"then_branch", differentiated(true)}, {"else_branch", differentiated(false)}},
      needed.size());
  Values gradients(node.input_count());
  for (std::size_t index = 0; index < needed.size(); ++index) {
    gradients[needed[index]] = typed_like(outputs[index], node.input(needed[index]));
  }
  return gradients;
}

}  // namespace

OPDOCK_REGISTER(branch, registry) {
  registry.op("if", "then_branch(arguments) if the condition holds, else else_branch(arguments)")
      .inputs({"condition", "arguments?..."})
      .outputs(1, OpBuilder::any_number)
      .required_property("then_branch", PropertyKind::graph)
      .required_property("else_branch", PropertyKind::graph)
      .infer(infer_branch)
      .kernel(run_branch)
      .gradient(branch_gradient);
}

}  // namespace opdock::ops
