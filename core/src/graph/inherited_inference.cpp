#include "inherited_inference.hpp"

#include <algorithm>
#include <unordered_map>

namespace opdock::core {
namespace {

/// Nodes over numbered types, of which the first are the inputs'.
class InferenceProgram {
 public:
  InferenceProgram(const Ir& graph, const IrValues& inputs, const IrValues& results)
      : context_(&graph.context()), types_(inputs.size()) {
    Positions positions;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      positions[inputs[index]] = index;
    }
    positions[nullptr] = absent;
    std::ranges::for_each(results, [&](const IrValue* result) { graph.check_owned(result); });
    // A backend may claim a whole model, so this search does not recurse.
    for (IrValues pending = results; !pending.empty();) {
      if (const IrValue* value = pending.back(); positions.contains(value)) {
        pending.pop_back();
      } else if (value->type.value()) {
        positions[value] = types_.size();
        types_.push_back(type_for_inference(value->type));
      } else {
        require(value->producer != nullptr, ErrorCode::internal,
                "the nodes that it replaces read a value that is neither among its inputs nor "
                "constant");
        const std::size_t waiting = pending.size();
        std::ranges::copy_if(value->producer->inputs, std::back_inserter(pending),
                             [&](const IrValue* input) { return !positions.contains(input); });
        if (pending.size() == waiting) {
          add_step(*value->producer, positions);
        }
      }
    }
    for (const IrValue* result : results) {
      results_.push_back(positions[result]);
    }
  }

  void operator()(const Inference& inference) const {
    std::vector<OwnedType> types = types_;
    for (std::size_t index = 0; index < inference.input_count(); ++index) {
      types[index] = OwnedType(inference.has_input(index) ? inference.input(index) : Type());
    }
    bool is_complete = true;
    std::vector<const opdock_type*> inputs;
    for (const Step& step : steps_) {
      inputs.clear();
      for (const std::size_t input : step.inputs) {
        inputs.push_back(input != absent ? types[input].raw() : nullptr);
      }
      const std::span outputs(&types[step.first_output], step.output_count);
      if (!infer_outputs(*context_, step.operation, inputs, outputs)) {
        is_complete = false;
      } else if (&step != &steps_.back()) {
        evaluate_early(*context_, step.operation, inputs, outputs);
      }
    }
    for (std::size_t index = 0; index < results_.size(); ++index) {
      inference.set_output(index, *types[results_[index]]);
    }
    if (!is_complete) {
      throw Deferred();
    }
  }

 private:
  using Positions = std::unordered_map<const IrValue*, std::size_t>;
  static constexpr std::size_t absent = SIZE_MAX;

  struct Step {
    Operation operation;
    std::vector<std::size_t> inputs;
    std::size_t first_output;
    std::size_t output_count;
  };

  void add_step(const IrNode& node, Positions& positions) {
    Step& step = steps_.emplace_back(Step{node.operation, {}, types_.size(), node.outputs.size()});
    for (const IrValue* input : node.inputs) {
      step.inputs.push_back(positions[input]);
    }
    for (const IrValue* output : node.outputs) {
      positions.try_emplace(output, types_.size());
      types_.emplace_back();
    }
  }

  Context* context_;
  std::vector<OwnedType> types_;
  std::vector<Step> steps_;
  std::vector<std::size_t> results_;
};

}  // namespace

std::shared_ptr<const OwnedKernel> inherit_inference(const Ir& graph, const IrValues& inputs,
                                                     const IrValues& results) {
  Kernel kernel;
  kernel.infer = InferenceProgram(graph, inputs, results);
  return own_kernel(std::move(kernel));
}

}  // namespace opdock::core
