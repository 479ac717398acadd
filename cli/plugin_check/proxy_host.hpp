// A host table through which the checker, and not the core, calls a plugin's kernels. That lets it
// choose every buffer. Whatever comes from a real runtime is passed on to the core.
#pragma once

#include <opdock/abi.h>

#include <functional>
#include <map>
#include <opdock/api.hpp>
#include <opdock/type.hpp>
#include <string>

namespace opdock::cli::checker {

/// What the registry does not tell of an op.
struct RawOp {
  opdock_kernel kernel{};
  std::size_t min_inputs = 0;
  std::size_t max_inputs = 0;
  /// Its gradient is by design not its derivative.
  bool has_surrogate_gradient = false;

  bool has_trait(std::uint32_t trait) const { return (kernel.traits & trait) != 0; }
  bool infers() const { return kernel.infer != nullptr || kernel.map != nullptr; }
  bool computes() const { return kernel.run != nullptr || kernel.map != nullptr; }
};

/// Initialises the plugin with the proxy, and returns its ops by name.
std::map<std::string, RawOp> initialize_with_proxy(const opdock_plugin& plugin);

/// The `context` that marks an inference or call as the checker's.
opdock_context* proxy_context();

/// The `host_state` of such an inference or call.
struct OutputReceiver {
  std::function<void(std::size_t index, const Type& type)> set_type = nullptr;
  std::function<TensorView(std::size_t index, DType dtype, const Shape& shape)> allocate = nullptr;
  std::function<void(std::size_t index, TensorView tensor)> give = nullptr;
};

}  // namespace opdock::cli::checker
