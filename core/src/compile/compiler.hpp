// From a typed graph to a program: passes, backends, and decomposition of what is left.
#pragma once

#include <memory>

#include "exec/program.hpp"
#include "graph/ir.hpp"

namespace opdock::core {

void run_passes(Ir& graph, bool cleanup_only);

/// Consumes a typed graph whose outputs are set.
std::shared_ptr<const Program> compile(Ir& graph);

}  // namespace opdock::core
