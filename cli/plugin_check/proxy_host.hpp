// A proxy for the core's host table. Through it the checker calls a plugin's kernels itself, and so
// chooses every buffer. Requests that belong to a real runtime are forwarded to the core.
#pragma once

#include <opdock/abi.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <opdock/api.hpp>
#include <opdock/type.hpp>
#include <string>
#include <vector>

namespace opdock::cli::checker {

/// The fields that an older plugin does not know are zero.
template <class Struct>
Struct whole_struct(const Struct* given) {
  Struct copy{};
  if (given != nullptr) {
    std::memcpy(&copy, given, std::min(given->size, sizeof(copy)));
  }
  return copy;
}

/// The parts of an op's definition that OpInfo lacks.
struct RawOp {
  opdock_kernel kernel{};
  /// A copy of the kernel's, which last only while it is registered.
  std::vector<opdock_update> updates;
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
  std::function<TensorView(std::size_t index, DType dtype, const Shape& shape)> state = nullptr;
  std::function<void(const std::byte* address, std::size_t bytes)> overwrite = nullptr;
};

}  // namespace opdock::cli::checker
