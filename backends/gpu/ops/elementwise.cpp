// One kernel for a group of elementwise nodes, with a thread for each element of the result.
#include <algorithm>

#include "gpu/claims.hpp"

namespace opdock::gpu {
namespace {

/// Inputs are read into `input0`..., numbers arrive as `number0`..., and nodes give `value0`....
struct FusedStatements {
  explicit FusedStatements(const ElementwiseGroup& group) {
    for (std::size_t index = 0; index < group.nodes.size(); ++index) {
      const Node node = group.nodes[index];
      const std::string type = type_name(node.output().dtype());
      const std::string value = message("value", index);
      text += message("  ", type, " ", value, ";\n  {\n");
      std::size_t operand = 0;
      const auto bind = [&](DType dtype, const std::string& variable) {
        text += message("    const ", type_name(dtype), " x", operand++, " = ", variable, ";\n");
      };
      for (const Value input : node.inputs()) {
        bind(input.dtype(), variable_of(group, input));
      }
      for (const opdock_property& property : node.properties().raw_properties()) {
        const TensorView given(property.value);
        if (!node.is("cast") && given && given.rank() == 0 && is_convertible(given.dtype())) {
          bind(node.input(0).dtype(), add_number(given.cast(node.input(0).dtype())));
        }
      }
      text += message("    ", value, " = (", type, ")(", formula_of(node), ");\n  }\n");
    }
    text += message("  y[i] = value", group.nodes.size() - 1, ";");
  }

  std::string add_number(Tensor number) {
    numbers.push_back(std::move(number));
    return message("number", numbers.size() - 1);
  }

  std::string variable_of(const ElementwiseGroup& group, Value value) {
    if (is_scalar_constant(value)) {
      return add_number(Tensor(value.constant()));
    }
    if (const auto found = std::ranges::find(group.inputs, value); found != group.inputs.end()) {
      return message("input", found - group.inputs.begin());
    }
    return message("value", std::ranges::find(group.nodes, value.producer()) - group.nodes.begin());
  }

  std::string text;
  std::vector<Tensor> numbers;
};

void lower_statements(Planner& plan, const FusedStatements& statements) {
  const Shape shape = plan.output_shape();
  Launch launch;
  launch.writes("y", plan.node.output(0).dtype, Planner::output());
  std::vector<IndexMap::Operand> operands(plan.node.input_count());
  std::string loads;
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const DType dtype = plan.node.dtype(index);
    const std::string name = message("input", index);
    launch.reads(name + "s", dtype, plan.input(index));
    operands[index] = {name + "_at", broadcast_strides(plan.node.shape(index), shape.size())};
    loads += message("  const ", type_name(dtype), " ", name, " = ", name, "s[", name, "_at];\n");
  }
  for (std::size_t index = 0; index < statements.numbers.size(); ++index) {
    launch.scalar(message("number", index), statements.numbers[index]);
  }
  const std::string offsets = launch.offsets({shape, std::move(operands)}, "i");
  plan.for_each(element_count(shape), launch, offsets + loads + statements.text);
}

}  // namespace

DeviceNode fused_elementwise(const ElementwiseGroup& group) {
  DeviceNode fused(group.nodes.back(), [statements = FusedStatements(group)](Planner& plan) {
    lower_statements(plan, statements);
  });
  fused.label = group.nodes.size() > 1 ? "elementwise" : fused.label;
  fused.inputs = group.inputs;
  fused.infer = group.inference();
  return fused;
}

}  // namespace opdock::gpu
