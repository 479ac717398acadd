#include "compiled_kernels.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <span>

namespace opdock::cli::checker {
namespace {

std::optional<BufferLayout> compiled_layout;
std::optional<Fault> kernel_fault;
bool ran_on_device = false;
/// The core calls `map` on several threads, and guarded buffers are for one.
std::mutex guarded_call_mutex;

/// The state of a wrapper is the backend's own kernel.
const opdock_kernel& wrapped(void* state) { return *static_cast<const opdock_kernel*>(state); }

template <class Body>
opdock_status keeping_fault(const Body& body) {
  const std::lock_guard lock(guarded_call_mutex);
  return detail::guard([&] {
    try {
      body();
    } catch (const Fault& fault) {
      kernel_fault = fault;
      throw;
    }
  });
}

bool is_on_device(const opdock_tensor* tensor) {
  return tensor != nullptr && tensor->device.type != OPDOCK_DEVICE_CPU;
}

opdock_status run_guarded(void* state, const opdock_call* call) {
  const opdock_kernel& kernel = wrapped(state);
  const std::span inputs(call->inputs, call->input_count);
  const std::span outputs(call->outputs, call->output_count);
  ran_on_device = ran_on_device || std::ranges::any_of(inputs, is_on_device) ||
                  std::ranges::any_of(outputs, is_on_device);
  if (!compiled_layout || ran_on_device) {
    return kernel.run(kernel.state, call);
  }
  return keeping_fault([&] {
    std::vector<Tensor> tensors;
    for (const opdock_tensor* input : inputs) {
      tensors.emplace_back(TensorView(input));
    }
    Inferred inferred;
    for (const opdock_tensor* raw : outputs) {
      const TensorView output(raw);
      inferred.types.push_back(output ? Type(output.dtype(), output.shape()) : Type());
    }
    const std::vector<Tensor> results = DirectKernel(kernel, call->properties, outputs.size())
                                            .run(tensors, inferred, *compiled_layout);
    for (std::size_t index = 0; index < results.size(); ++index) {
      detail::check(detail::host().call_return(call, index, results[index].raw()));
    }
  });
}

opdock_status map_guarded(void* state, const opdock_tile* tile) {
  const opdock_kernel& kernel = wrapped(state);
  if (!compiled_layout) {
    return kernel.map(kernel.state, tile);
  }
  return keeping_fault([&] {
    const Shape shape{static_cast<std::int64_t>(tile->count)};
    std::vector<Tensor> inputs(tile->input_count);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      inputs[index] = Tensor::wrap(static_cast<DType>(tile->input_dtypes[index]), shape,
                                   const_cast<void*>(tile->inputs[index]));
    }
    Inferred inferred;
    inferred.types.emplace_back(static_cast<DType>(tile->output_dtype), shape);
    const Tensor result =
        DirectKernel(kernel, tile->properties, 1).run(inputs, inferred, *compiled_layout).front();
    std::memcpy(tile->output, result.bytes(), result.byte_size());
  });
}

void destroy_wrapper(void* state) {
  if (const opdock_kernel& kernel = wrapped(state); kernel.destroy != nullptr) {
    kernel.destroy(kernel.state);
  }
  detail::destroy<opdock_kernel>(state);
}

opdock_kernel wrapper_of(const opdock_kernel& kernel) {
  const auto infer = [](void* state, const opdock_inference* inference) {
    return wrapped(state).infer(wrapped(state).state, inference);
  };
  const auto plan = [](void* state, const opdock_inference* inference, void** made,
                       std::size_t* scratch_bytes) {
    return wrapped(state).plan(wrapped(state).state, inference, made, scratch_bytes);
  };
  opdock_kernel wrapper = kernel;
  wrapper.size = sizeof(wrapper);
  wrapper.state = new opdock_kernel(kernel);
  wrapper.destroy = destroy_wrapper;
  wrapper.infer = kernel.infer != nullptr ? +infer : nullptr;
  wrapper.plan = kernel.plan != nullptr ? +plan : nullptr;
  wrapper.run = kernel.run != nullptr ? run_guarded : nullptr;
  wrapper.map = kernel.map != nullptr ? map_guarded : nullptr;
  return wrapper;
}

}  // namespace

void wrap_compiled_kernels(opdock_host& host) {
  host.graph_add = [](opdock_graph* graph, const opdock_node_spec* node, opdock_value** outputs) {
    opdock_node_spec spec = whole_struct(node);
    if (spec.kernel == nullptr) {
      return detail::host().graph_add(graph, node, outputs);
    }
    const opdock_kernel wrapper = wrapper_of(whole_struct(spec.kernel));
    spec.size = sizeof(spec);
    spec.kernel = &wrapper;
    return detail::host().graph_add(graph, &spec, outputs);
  };
  // A backend that looks at a node that it compiled finds its own kernel.
  host.node_info = [](const opdock_node* node, opdock_node_info* info) {
    detail::host().node_info(node, info);
    if (info->kernel != nullptr && info->kernel->destroy == destroy_wrapper) {
      info->kernel = &wrapped(info->kernel->state);
    }
  };
}

void guard_compiled_kernels(const std::optional<BufferLayout>& layout) { compiled_layout = layout; }

void rethrow_kernel_fault() {
  if (kernel_fault) {
    throw Fault(*kernel_fault);
  }
}

bool has_run_on_device() { return ran_on_device; }

}  // namespace opdock::cli::checker
