#include "activation.hpp"

#include <algorithm>
#include <optional>
#include <ranges>

#include "chain.hpp"
#include "steps.hpp"

namespace opdock::cpu {
namespace {

/// No activation is spelt in more nodes.
constexpr std::size_t max_activation_nodes = 6;

/// Some nodes that depend on nothing but `value` and numbers, producers first.
std::vector<Node> nodes_after(Value value) {
  std::vector<Node> nodes;
  Values known{value};
  const auto is_at_hand = [&](Value input) {
    return std::ranges::count(known, input) > 0 || is_scalar_constant(input);
  };
  for (std::size_t next = 0; next < known.size(); ++next) {
    for (const Node user : known[next].users()) {
      if (nodes.size() < max_activation_nodes && user.is_open() && user.is_elementwise() &&
          std::ranges::count(nodes, user) == 0 && std::ranges::all_of(user.inputs(), is_at_hand)) {
        nodes.push_back(user);
        known.push_back(user.output());
      }
    }
  }
  return nodes;
}

/// A lone sum or product with a number is no activation, and gains nothing in an epilogue.
bool is_activation_of(Value value, const ElementwiseStep& step) {
  const auto is_inside = [&](Node user) { return std::ranges::count(step.nodes, user) > 0; };
  const Type result = step.result().type();
  return step.function != nullptr && (step.nodes.size() > 1 || step.inputs.size() == 1) &&
         result.dtype == DType::float32 && result.ranked && result.shape.size() == value.rank() &&
         step.inputs.front() == value &&
         std::all_of(step.inputs.begin() + 1, step.inputs.end(), is_scalar_constant) &&
         std::ranges::all_of(value.users(), is_inside);
}

std::optional<ElementwiseStep> activation_after(Value value, const ElementwiseKernels& kernels) {
  if (value.is_output()) {
    return std::nullopt;
  }
  const std::vector<Node> nodes = nodes_after(value);
  StepMatcher matcher(kernels);
  for (const Node last : nodes | std::views::reverse) {
    if (ElementwiseStep step = matcher.step_ending_at(last, nodes); is_activation_of(value, step)) {
      return step;
    }
  }
  return std::nullopt;
}

/// For a function with no form for rows: they are copied into whole blocks, and back.
void apply_in_blocks(const ElementwiseFunction& function, const float* parameters,
                     const ElementwiseKernels& kernels, float* values, const Index* offsets,
                     Index rows, Index columns) {
  alignas(64) std::array<float, chain_chunk> buffer;
  auto* bytes = reinterpret_cast<std::byte*>(buffer.data());
  std::array<ElementBlock, max_operands - 1> blocks;
  std::array<BlockOperand, max_operands> operands{{{bytes, function_block * sizeof(float)}}};
  for (std::size_t index = 1; index < max_operands && !function.operands[index].empty(); ++index) {
    operands[index] = blocks[index - 1].repeat(
        reinterpret_cast<const std::byte*>(parameters + index - 1), sizeof(float), kernels);
  }
  for (Index column = 0; column < columns; column += chain_chunk) {
    const Index width = std::min(chain_chunk, columns - column);
    for (Index row = 0; row < rows; row += chain_chunk / width) {
      const Index height = std::min(chain_chunk / width, rows - row);
      const Index count = ((height * width) + function_block - 1) / function_block;
      std::fill_n(&buffer[(count - 1) * function_block], function_block, 1.0F);
      kernels.gather_rows(values + column, offsets + row, height, width, buffer.data());
      function.apply(operands.data(), bytes, count);
      kernels.scatter_rows(buffer.data(), offsets + row, height, width, values + column);
    }
  }
}

}  // namespace

Value ActivationFunction::absorb(Value value, const Kernels& kernels) {
  for (Stage& stage : stages_) {
    const std::optional<ElementwiseStep> step = activation_after(value, *kernels.elementwise);
    if (!step) {
      break;
    }
    stage.function = step->function;
    float* parameter = stage.parameters.data();
    for (const Value number : step->inputs | std::views::drop(1)) {
      *parameter++ = number.constant().scalar<float>();
    }
    for (const Tensor& number : step->parameters) {
      *parameter++ = number.scalar<float>();
    }
    value = step->result();
  }
  return value;
}

void ActivationFunction::apply(const Kernels& kernels, float* values, const Index* offsets,
                               Index rows, Index columns) const {
  for (const auto& [function, parameters] : stages_) {
    if (function == nullptr) {
      return;
    }
    if (function->apply_to_rows != nullptr) {
      function->apply_to_rows(values, offsets, rows, columns, parameters.data());
    } else {
      apply_in_blocks(*function, parameters.data(), *kernels.elementwise, values, offsets, rows,
                      columns);
    }
  }
}

}  // namespace opdock::cpu
