#include "proxy_host.hpp"

#include <span>
#include <utility>

#include "compiled_kernels.hpp"

namespace opdock::cli::checker {
namespace {

std::map<std::string, RawOp> registered_ops;

opdock_registrar* proxy_registrar() { return reinterpret_cast<opdock_registrar*>(&registered_ops); }

/// The core is given the same op, and says what is wrong with it.
opdock_status keep_op(opdock_registrar* registrar, const opdock_op* given) {
  if (registrar != proxy_registrar()) {
    return detail::host().add_op(registrar, given);
  }
  return detail::guard([&] {
    const opdock_op op = whole_struct(given);
    const auto is_surrogate = [](const opdock_property& annotation) {
      return std::string_view(annotation.name) == "surrogate_gradient";
    };
    const opdock_kernel kernel = whole_struct(op.kernel);
    registered_ops[op.name != nullptr ? op.name : ""] = {
        kernel,
        {kernel.updates, kernel.updates + kernel.update_count},
        op.min_inputs,
        op.max_inputs,
        std::ranges::any_of(std::span(op.annotations.items, op.annotations.count), is_surrogate)};
  });
}

template <auto Add, class Struct>
opdock_status pass_on_or_drop(opdock_registrar* registrar, const Struct* given) {
  return registrar == proxy_registrar() ? OPDOCK_OK : (detail::host().*Add)(registrar, given);
}

template <class Request>
const OutputReceiver* receiver_of(const Request* request) {
  return request->context == proxy_context()
             ? static_cast<const OutputReceiver*>(request->host_state)
             : nullptr;
}

void receive_outputs(opdock_host& host) {
  host.infer_output = [](const opdock_inference* inference, std::size_t index,
                         const opdock_type* type) {
    const OutputReceiver* receiver = receiver_of(inference);
    return receiver == nullptr
               ? detail::host().infer_output(inference, index, type)
               : detail::guard([&] { receiver->set_type(index, Type(whole_struct(type))); });
  };
  host.call_allocate = [](const opdock_call* call, std::size_t index, opdock_dtype dtype,
                          std::int32_t rank, const std::int64_t* shape) {
    const OutputReceiver* receiver = receiver_of(call);
    if (receiver == nullptr) {
      return detail::host().call_allocate(call, index, dtype, rank, shape);
    }
    return detail::guard_pointer([&] {
      require(rank >= 0, "a tensor needs a rank");
      return receiver->allocate(index, static_cast<DType>(dtype), Dims(shape, rank)).raw();
    });
  };
  host.call_return = [](const opdock_call* call, std::size_t index, const opdock_tensor* tensor) {
    const OutputReceiver* receiver = receiver_of(call);
    return receiver == nullptr ? detail::host().call_return(call, index, tensor)
                               : detail::guard([&] { receiver->give(index, TensorView(tensor)); });
  };
}

/// Each of the checker's calls is the first of a session.
void provide_state(opdock_host& host) {
  host.call_state = [](const opdock_call* call, std::size_t index, opdock_dtype dtype,
                       std::int32_t rank, const std::int64_t* shape) {
    const OutputReceiver* receiver = receiver_of(call);
    if (receiver == nullptr) {
      return detail::host().call_state(call, index, dtype, rank, shape);
    }
    return detail::guard_pointer([&] {
      require(rank >= 0, "a tensor needs a rank");
      return receiver->state(index, static_cast<DType>(dtype), Dims(shape, rank)).raw();
    });
  };
  host.call_overwrite = [](const opdock_call* call, void* address, std::size_t bytes) {
    const OutputReceiver* receiver = receiver_of(call);
    return receiver == nullptr ? detail::host().call_overwrite(call, address, bytes)
                               : detail::guard([&] {
                                   receiver->overwrite(static_cast<std::byte*>(address), bytes);
                                 });
  };
  host.call_advance = [](const opdock_call* call, std::uint64_t amount) {
    return receiver_of(call) == nullptr ? detail::host().call_advance(call, amount) : 0;
  };
}

/// The ranges come last to first, which shows a kernel that relies on their order or their start.
void schedule_backwards(opdock_host& host) {
  host.parallel_for = [](opdock_context* context, std::size_t count, std::size_t grain,
                         opdock_task task, void* state) {
    if (context != proxy_context()) {
      return detail::host().parallel_for(context, count, grain, task, state);
    }
    const std::size_t piece = std::max(grain, (count / 3) + 1);
    opdock_status status = OPDOCK_OK;
    for (std::size_t end = count; end > 0 && status == OPDOCK_OK; end -= std::min(piece, end)) {
      status = task(state, end - std::min(piece, end), end);
    }
    return status;
  };
  host.thread_count = [](opdock_context* context) {
    return context == proxy_context() ? std::size_t{3} : detail::host().thread_count(context);
  };
}

opdock_host make_proxy() {
  opdock_host host = detail::host();
  host.add_op = keep_op;
  host.add_mapping = pass_on_or_drop<&opdock_host::add_mapping, opdock_mapping>;
  host.add_adapter = pass_on_or_drop<&opdock_host::add_adapter, opdock_adapter>;
  host.add_importer = pass_on_or_drop<&opdock_host::add_importer, opdock_importer>;
  host.add_pass = pass_on_or_drop<&opdock_host::add_pass, opdock_pass>;
  host.add_backend = pass_on_or_drop<&opdock_host::add_backend, opdock_backend>;
  receive_outputs(host);
  provide_state(host);
  schedule_backwards(host);
  host.log = [](opdock_context* context, opdock_log_level level, const char* text) {
    if (context != proxy_context()) {
      detail::host().log(context, level, text);
    }
  };
  wrap_compiled_kernels(host);
  return host;
}

}  // namespace

opdock_context* proxy_context() { return reinterpret_cast<opdock_context*>(&registered_ops); }

std::map<std::string, RawOp> initialize_with_proxy(const opdock_plugin& plugin) {
  static const opdock_host host = make_proxy();
  plugin.initialize(&host, proxy_registrar());
  return std::exchange(registered_ops, {});
}

}  // namespace opdock::cli::checker
