// Compiles subgraphs and deferred nodes when a run first reaches them.
#pragma once

#include "kernel/subgraph_compiler.hpp"

namespace opdock::core {

const SubgraphCompiler& lazy_compiler();

}  // namespace opdock::core
