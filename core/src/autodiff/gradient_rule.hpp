// The gradients of one node's inputs.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/ir.hpp"

namespace opdock::core {

/// Whether a value of this type can have a gradient, as far as is known.
bool may_have_gradient(const Type& type);

/// Adds the op that has this role.
IrValue* add_role(Ir& graph, Role role, const IrValues& inputs);

/// One for each input: nothing where it is not `needed` or is zero. `cotangents` has an entry,
/// which may be absent, for each output.
IrValues input_gradients(Ir& graph, const IrNode& node, const IrValues& cotangents,
                         const std::vector<bool>& needed);

}  // namespace opdock::core
