// Wraps each kernel that a backend compiles, so that the checker can run it on guarded buffers in
// the middle of an ordinary model's run.
#pragma once

#include <opdock/abi.h>

#include <optional>

#include "direct_kernel.hpp"

namespace opdock::cli::checker {

/// Makes a host table wrap the compiled kernels that are added through it.
void wrap_compiled_kernels(opdock_host& host);

/// From now on they run on copies of their tensors in this layout or, with none, on the core's own
/// memory and threads. Those whose tensors are on a device always do the latter.
void guard_compiled_kernels(const std::optional<BufferLayout>& layout);

/// A Fault cannot cross the ABI, so it only fails the run. This throws it, if there was one.
void rethrow_kernel_fault();

/// Whether any of them has run on a device.
bool has_run_on_device();

}  // namespace opdock::cli::checker
