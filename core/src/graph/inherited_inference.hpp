// Shape inference for a backend's node, taken from the nodes that it replaces.
#pragma once

#include <memory>

#include "ir.hpp"

namespace opdock::core {

/// A kernel that only infers: it runs the inference of each node between `inputs` and `results`.
/// Fails if one of those reads a value that is neither among `inputs` nor a constant.
std::shared_ptr<const OwnedKernel> inherit_inference(const Ir& graph, const IrValues& inputs,
                                                     const IrValues& results);

}  // namespace opdock::core
