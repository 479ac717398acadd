// Runs an elementwise kernel over whole tensors: broadcasting, tiling and threads.
#pragma once

#include "operation.hpp"

namespace opdock::core {

void run_broadcast_map(Context& context, const opdock_kernel& kernel, opdock_properties properties,
                       InputTensors inputs, TensorView output);

}  // namespace opdock::core
