// The report of every node that cannot be run.
#pragma once

#include <vector>

#include "ir.hpp"

namespace opdock::core {

/// Among these nodes of an imported graph and their subgraphs, grouped by op and reason.
std::vector<UnsupportedOp> find_unsupported(const std::vector<IrNode*>& nodes);

/// Fails with all of them, if there are any.
void refuse_unsupported(const Context& context, const std::vector<IrNode*>& nodes);

}  // namespace opdock::core
