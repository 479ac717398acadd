// Records which ops a test program checks the values of. Linking it is enough.
//
// An op counts if a test adds it to a graph or binds it in the factory, itself or through a mapping
// or a decomposition, and then calls `matches` or SingleOp::result before it expects an error or
// ends. At exit the ops are written to the file that OPDOCK_VALUE_LOG names.
#pragma once

#include <set>
#include <string>

namespace opdock::test {

/// A registry op by its name, and a foreign op as "onnx com.microsoft::Gelu".
using OpNames = std::set<std::string>;

std::string foreign_name(const std::string& framework, const std::string& domain,
                         const std::string& op);

/// Those of this process so far.
OpNames recorded_ops();

}  // namespace opdock::test
