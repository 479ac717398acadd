// The graph functions of the host table.
#pragma once

#include <opdock/abi.h>

namespace opdock::core {

void fill_graph_functions(opdock_host& host);

}  // namespace opdock::core
