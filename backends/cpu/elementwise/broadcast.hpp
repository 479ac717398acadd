// Runs a chain over whole tensors: broadcasting, tiling and threads.
#pragma once

#include "chain.hpp"

namespace opdock::cpu {

void run_broadcast(const Chain& chain, const Call& call);

}  // namespace opdock::cpu
