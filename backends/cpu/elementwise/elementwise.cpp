#include "elementwise.hpp"

#include <algorithm>

#include "broadcast.hpp"
#include "claims.hpp"
#include "steps.hpp"

namespace opdock::cpu {
namespace {

/// The host lets a kernel overwrite only its first input, so that should be one which has the
/// result's type, and which nothing else reads.
void put_overwritable_first(ElementwiseGroup& group) {
  const Type result = group.result().type();
  const auto merit = [&](Value input) {
    if (!input.producer() || input.is_output() || input.dtype() != result.dtype ||
        !likely_same_shape(input.type(), result)) {
      return 0;
    }
    return input.only_user() ? 2 : 1;
  };
  if (group.inputs.size() > 1) {
    std::iter_swap(group.inputs.begin(), std::ranges::max_element(group.inputs, {}, merit));
  }
}

void claim_group(const std::string& label, ElementwiseGroup group, InferFunction infer,
                 StepMatcher& matcher) {
  put_overwritable_first(group);
  const auto chain = std::make_shared<const Chain>(group, matcher);
  Kernel kernel;
  kernel.infer = std::move(infer);
  kernel.run = [chain](const Call& call) { run_broadcast(*chain, call); };
  // The host prefers `run`. This tells it that the node is arithmetic, which it may compute while
  // it plans.
  kernel.map = [chain](const Tile& tile) {
    std::array<const void*, chain_limits.inputs> inputs{};
    for (std::size_t index = 0; index < tile.input_count(); ++index) {
      inputs[index] = tile.input(index);
    }
    chain->run_on_arrays(inputs.data(), tile.output(), static_cast<Index>(tile.count()));
  };
  kernel.add(Trait::in_place);
  group.result().graph().claim(label, std::move(kernel), group.inputs, group.nodes.back(),
                               {group.result()});
}

/// Short integer and bool tensors usually hold sizes, which the host computes while it plans.
bool may_hold_sizes(const Type& type) {
  constexpr Index max_sizes = 64;
  return !is_float(type.dtype) && type.is_concrete() && element_count(type.shape) <= max_sizes;
}

}  // namespace

ArrayFunction simd_function(Node node, const Kernels& kernels) {
  const ElementwiseGroup alone{{node}, node.inputs()};
  const auto is_single = [](Value value) { return value && value.type().dtype == DType::float32; };
  if (!node.is_elementwise() || !is_single(node.output()) ||
      !std::ranges::all_of(alone.inputs, is_single) ||
      step_of(node, *kernels.elementwise).function == nullptr) {
    return nullptr;
  }
  StepMatcher matcher(*kernels.elementwise);
  return [chain = Chain(alone, matcher)](const void* const* inputs, void* output, Index count) {
    chain.run_on_arrays(inputs, output, count);
  };
}

void claim_elementwise(Node node, const Kernels& kernels) {
  const Type type = node.output().type();
  if (!node.is_open() || may_hold_sizes(type) ||
      step_of(node, *kernels.elementwise).function == nullptr) {
    return;
  }
  StepMatcher matcher(*kernels.elementwise);
  ElementwiseGroup alone{{node}, group_inputs_with({}, node)};
  if (type.ranked && !alone.inputs.empty()) {
    claim_group(std::string(node.op()), alone, alone.inference(), matcher);
    return;
  }
  // Even a number's rank counts here.
  alone.inputs = node.inputs();
  const auto infer = [dtype = type.dtype](const Inference& inference) {
    infer_broadcast(inference, dtype);
  };
  claim_group(std::string(node.op()), alone, infer, matcher);
}

void claim_elementwise_chains(Graph graph, const Kernels& kernels) {
  const std::vector<ElementwiseGroup> groups =
      elementwise_groups(graph, chain_limits, [](Node /*node*/) { return true; });
  StepMatcher matcher(*kernels.elementwise);
  for (const ElementwiseGroup& group : groups) {
    if (group.nodes.size() > 1) {
      claim_group("elementwise", group, group.inference(), matcher);
    }
  }
}

}  // namespace opdock::cpu
