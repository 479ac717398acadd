// From a typed graph to a program: passes, backends, and decomposition of what is left.
#pragma once

#include <cstdint>
#include <memory>

#include "exec/program.hpp"
#include "graph/ir.hpp"

namespace opdock::core {

/// What becomes of a graph's outputs, which decides the passes that apply.
enum class GraphUse : std::uint8_t {
  fetched,         ///< the caller gets them
  inner,           ///< another graph reads them
  differentiated,  ///< the backward pass starts from them
};

void run_passes(Ir& graph, GraphUse use, bool cleanup_only = false);

/// Consumes a typed graph whose outputs are set.
std::shared_ptr<const Program> compile(Ir& graph, GraphUse use = GraphUse::inner);

}  // namespace opdock::core
