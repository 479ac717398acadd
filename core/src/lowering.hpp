// Adding ops to a graph: recorded in a sketch; inferred, decomposed or deferred in a typed graph.
#pragma once

#include <unordered_map>

#include "ir.hpp"

namespace opdock::core {

/// A typed graph may answer with constants, or with the results of a decomposition.
IrValues add_op(Ir& graph, const Op& op, PropertySet properties, IrValues inputs,
                std::size_t output_count);

/// Follows the recipe now if it can, and otherwise adds a node that follows it later.
IrValues add_recipe(Ir& graph, const Recipe& recipe, const IrValues& inputs,
                    std::size_t output_count);

/// Adds a node that compiles the recipe once its inputs are known well enough.
IrValues add_deferred(Ir& graph, const Recipe& recipe, IrValues inputs, std::size_t output_count);

/// Adds a node with a kernel of its own to a typed graph.
IrValues add_operation(Ir& graph, Operation operation, const IrValues& inputs,
                       std::size_t output_count);

Recipe decomposition_of(const Op& op, PropertySet properties, std::size_t output_count);

/// Replaces a node of a typed graph by its op's decomposition.
void decompose_node(Ir& graph, IrNode& node);

/// See opdock_host::graph_inline.
IrValues add_subgraph(Ir& graph, const Tensor& holder, const IrValues& inputs,
                      std::size_t output_count);

/// Whether each value that is present has a known dtype.
bool have_dtypes(const IrValues& values);

/// Fails unless the op takes such inputs. Drops absent ones from the end.
void check_inputs(const Op& op, IrValues& inputs);

/// Values of a sketch, and what stands for them in a typed graph.
using Bindings = std::unordered_map<const IrValue*, IrValue*>;

/// Adds to `graph` what `results` of the sketch need, and returns their counterparts. A typed graph
/// that no backend has seen can serve as the sketch.
IrValues replay(const Ir& sketch, Ir& graph, const Bindings& bound, const IrValues& results);

/// Replays a whole subgraph on these inputs.
IrValues replay_subgraph(const Ir& subgraph, Ir& graph, const IrValues& inputs);

/// Replays the subgraph that this tensor holds, and keeps it alive.
Recipe subgraph_recipe(Tensor holder);

/// See opdock_host::infer_graph.
std::vector<Type> infer_subgraph(const Ir& subgraph, InputTypes inputs);

}  // namespace opdock::core
