// The report of every node that cannot be run.
#pragma once

#include <opdock/graph.hpp>
#include <vector>

#include "ir.hpp"

namespace opdock::core {

/// Adds a node that cannot be run to an imported graph. With no reason, it has no mapping.
IrNode& add_unsupported(Ir& graph, const ForeignOp& op, const IrValues& inputs,
                        const Properties& attributes, std::size_t output_count,
                        const std::string& reason);

/// Among these nodes of an imported graph and their subgraphs, grouped by op and reason.
std::vector<UnsupportedOp> find_unsupported(const std::vector<IrNode*>& nodes);

/// Fails with all of them, if there are any, and otherwise with the first node that its importer
/// refused for another cause.
void refuse_unsupported(const Context& context, const std::vector<IrNode*>& nodes);

}  // namespace opdock::core
