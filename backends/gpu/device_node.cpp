// The kernel is written to the C ABI, since it passes inference on to the portable op's.
#include "device_node.hpp"

namespace opdock::gpu {
namespace {

class NodeKernel {
 public:
  NodeKernel(std::shared_ptr<Session> session, const DeviceNode& node)
      : session_(std::move(session)),
        portable_(node.origin.kernel()),
        portable_inputs_(node.origin.inputs().size()),
        lower_(node.lower),
        infer_(node.infer),
        settings_(node.settings),
        held_(node.inputs.size()) {
    for (const opdock_property& property : node.origin.properties().raw_properties()) {
      properties_.push_back({property.name, TensorView(property.value)});
    }
    for (std::size_t index = 0; index < held_.size(); ++index) {
      if (is_setting(index) && node.inputs[index].is_constant()) {
        held_[index] = Tensor(node.inputs[index].constant());
      }
    }
  }

  bool keeps(std::size_t input) const { return static_cast<bool>(held_[input]); }

  /// The result owns the kernel.
  static opdock_kernel release(std::unique_ptr<NodeKernel> kernel) {
    opdock_kernel raw{};
    raw.size = sizeof(raw);
    raw.destroy = detail::destroy<NodeKernel>;
    raw.infer = [](void* state, const opdock_inference* given) {
      return detail::guard([&] { static_cast<const NodeKernel*>(state)->infer(*given); });
    };
    if (kernel->lower_) {
      raw.plan = [](void* state, const opdock_inference* given, void** made, std::size_t* scratch) {
        return detail::guard([&] {
          *made = static_cast<const NodeKernel*>(state)->plan(*given, *scratch).release();
        });
      };
      raw.destroy_plan = detail::destroy<NodePlan>;
      raw.run = [](void* /*state*/, const opdock_call* call) {
        return detail::guard([&] { static_cast<const NodePlan*>(call->plan)->run(Call(*call)); });
      };
    } else {
      raw.traits = OPDOCK_TRAIT_VIEW;
    }
    if (!kernel->infer_) {
      raw.traits |= kernel->portable_->traits & OPDOCK_TRAIT_INFERS_CONTENTS;
    }
    raw.state = kernel.release();
    return raw;
  }

 private:
  /// What the host gave, with the properties and the constants that it does not know of.
  struct Restored {
    Restored(const NodeKernel& kernel, const opdock_inference& given)
        : properties(kernel.properties_),
          types(kernel.held_.size()),
          inputs(given.inputs, given.inputs + given.input_count),
          raw(given) {
      inputs.resize(types.size());
      for (std::size_t index = 0; index < types.size(); ++index) {
        if (const opdock_tensor* held = kernel.held_[index].raw()) {
          types[index] = {sizeof(opdock_type),
                          held->dtype,
                          OPDOCK_DTYPE_UNKNOWN,
                          held->rank,
                          held->shape,
                          held,
                          nullptr};
          inputs[index] = &types[index];
        }
      }
      raw.properties = properties.get();
      raw.inputs = inputs.data();
      raw.input_count = inputs.size();
    }

    detail::RawProperties properties;
    std::vector<opdock_type> types;
    std::vector<const opdock_type*> inputs;
    opdock_inference raw;
  };

  bool is_setting(std::size_t input) const {
    return input < Launch::most_buffers && ((settings_ >> input) & 1U) != 0;
  }

  void infer(const opdock_inference& given) const {
    Restored restored(*this, given);
    const Inference node(restored.raw);
    if (infer_) {
      infer_(node);
      return;
    }
    restored.raw.input_count = portable_inputs_;
    detail::check(portable_->infer(portable_->state, &restored.raw));
    for (std::size_t index = 0; index < portable_inputs_; ++index) {
      if (is_setting(index) && node.has_input(index)) {
        node.constant(index);  // Defers, so that the host fetches one that depends on data.
      }
    }
  }

  std::unique_ptr<NodePlan> plan(const opdock_inference& given, std::size_t& scratch) const {
    const Restored restored(*this, given);
    const Inference node(restored.raw);
    for (std::size_t index = 0; index < node.input_count(); ++index) {
      checked_size(node.has_input(index) ? element_count(node.shape(index)) : 0);
    }
    bool has_work = false;
    for (std::size_t index = 0; index < node.output_count(); ++index) {
      has_work = checked_size(element_count(node.output(index).shape)) > 0 || has_work;
    }
    auto made = std::make_unique<NodePlan>(session_);
    Planner planner(node, *made);
    if (has_work) {
      lower_(planner);
    }
    scratch = planner.scratch_bytes();
    return made;
  }

  std::shared_ptr<Session> session_;
  const opdock_kernel* portable_;
  std::size_t portable_inputs_;
  Lowering lower_;
  InferFunction infer_;
  unsigned settings_;
  std::vector<Tensor> held_;
  Properties properties_;
};

}  // namespace

void replace_with(const std::shared_ptr<Session>& session, Graph graph, DeviceNode node) {
  auto kernel = std::make_unique<NodeKernel>(session, node);
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    node.inputs[index] = kernel->keeps(index) ? Value() : node.inputs[index];
  }
  const std::vector<opdock_value*> inputs = detail::raw_values(node.inputs);
  std::vector<opdock_value*> outputs(node.results.size());
  const opdock_kernel raw = NodeKernel::release(std::move(kernel));
  opdock_node_spec spec{};
  spec.size = sizeof(spec);
  spec.op = node.label.c_str();
  spec.inputs = inputs.data();
  spec.input_count = inputs.size();
  spec.output_count = outputs.size();
  spec.kernel = &raw;
  spec.origin = node.origin.raw();
  detail::check(detail::host().graph_add(graph.raw(), &spec, outputs.data()));
  session->note_compiled(Value(outputs.front()).producer());
  const Node last = node.results.front().producer();
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    detail::check(detail::host().value_replace(node.results[index].raw(), outputs[index]));
  }
  last.prune();
}

}  // namespace opdock::gpu
