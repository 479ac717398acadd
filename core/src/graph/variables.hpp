// The variables of a model's imported graph, and the signatures that share them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir.hpp"

namespace opdock::core {

/// See opdock_host::graph_variable. A wholly unknown type means the initial weight's own.
void add_variable(IrValue* initial, const std::string& name, const Type& type);
/// See opdock_host::graph_assign.
void add_assignment(IrValue* variable, IrValue* value, IrValue* cause);

/// The assignments that a run for these results performs: the last one of each variable.
std::vector<Assignment> assignments_for(const Ir& graph, const IrValues& results);

/// A value whose op is annotated `conditional_assignment` exists only in the runs that perform its
/// assignment. In the others, its readers get what the variable held before. This gives those
/// stand-ins by id, for a run with these results. It is empty if there are none.
IrValues skipped_assignments(const Ir& graph, const IrValues& results);

/// See opdock_host::graph_signature.
void name_signature(Ir& graph, const std::string& name);
void add_signature(Ir& graph, const std::string& name, const std::function<void(Ir&)>& build);

}  // namespace opdock::core
