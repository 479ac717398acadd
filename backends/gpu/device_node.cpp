// The kernel is written to the C ABI, since it shows inference and planning the constants that it
// keeps on the host as if they were still inputs.
#include "device_node.hpp"

namespace opdock::gpu {
namespace {

class NodeKernel {
 public:
  NodeKernel(std::shared_ptr<Session> session, const DeviceNode& node)
      : session_(std::move(session)),
        portable_(node.origin.kernel()),
        lower_(node.lower),
        infer_(node.infer),
        host_inputs_(node.host_inputs),
        checked_input_(node.checked_input),
        held_(node.inputs.size()) {
    for (std::size_t index = 0; index < held_.size(); ++index) {
      if (is_host_input(index) && node.inputs[index].is_constant()) {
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
    // Any other node inherits its inference, which cannot ask for an input's contents or give any.
    if (kernel->infer_ || kernel->host_inputs_ != 0 ||
        (raw.traits & OPDOCK_TRAIT_INFERS_CONTENTS) != 0) {
      raw.infer = [](void* state, const opdock_inference* given) {
        return detail::guard([&] { static_cast<const NodeKernel*>(state)->infer(*given); });
      };
    }
    raw.state = kernel.release();
    return raw;
  }

 private:
  /// What the host gave, with the constants that it does not know of.
  struct Restored {
    Restored(const NodeKernel& kernel, const opdock_inference& given)
        : types(kernel.held_.size()),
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
      raw.inputs = inputs.data();
      raw.input_count = inputs.size();
    }

    std::vector<opdock_type> types;
    std::vector<const opdock_type*> inputs;
    opdock_inference raw;
  };

  bool is_host_input(std::size_t input) const {
    return input < Launch::max_buffers && ((host_inputs_ >> input) & 1U) != 0;
  }

  void infer(const opdock_inference& given) const {
    const Restored restored(*this, given);
    const Inference node(restored.raw);
    if (infer_) {
      infer_(node);
      return;
    }
    detail::check(portable_->infer(portable_->state, &restored.raw));
    for (std::size_t index = 0; index < node.input_count(); ++index) {
      if (is_host_input(index) && node.has_input(index)) {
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
    bool has_work = checked_input_ && element_count(node.shape(*checked_input_)) > 0;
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
  Lowering lower_;
  InferFunction infer_;
  unsigned host_inputs_;
  std::optional<std::size_t> checked_input_;
  std::vector<Tensor> held_;
};

}  // namespace

void claim_on_device(const std::shared_ptr<Session>& session, Graph graph, DeviceNode node) {
  auto kernel = std::make_unique<NodeKernel>(session, node);
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    node.inputs[index] = kernel->keeps(index) ? Value() : node.inputs[index];
  }
  const std::vector<opdock_value*> inputs = detail::raw_values(node.inputs);
  const std::vector<opdock_value*> results = detail::raw_values(node.results);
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
  spec.replaces = results.data();
  detail::check(detail::host().graph_add(graph.raw(), &spec, outputs.data()));
  session->note_compiled(Value(outputs.front()).producer());
  const Node last = node.results.front().producer();
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    detail::check(detail::host().value_replace(results[index], outputs[index]));
  }
  last.prune();
}

}  // namespace opdock::gpu
