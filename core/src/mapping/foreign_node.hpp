// Translates one node of a model's file into registry ops.
#pragma once

#include <opdock/graph.hpp>

#include "mapping_table.hpp"

namespace opdock::core {

/// In an imported graph, a node that cannot be translated is recorded as unsupported.
IrValues add_foreign(Ir& graph, MappingTable& mappings, const ForeignOp& op, const IrValues& inputs,
                     const Properties& attributes, std::size_t output_count);

}  // namespace opdock::core
