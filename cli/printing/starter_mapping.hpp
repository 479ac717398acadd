// The mapping from which a user starts to supply an unsupported op.
#pragma once

#include <opdock/model.hpp>
#include <string>
#include <vector>

namespace opdock::cli {

/// A YAML file with one mapping for each op, complete but for its `to`.
std::string starter_mappings(const std::vector<UnsupportedOp>& unsupported);

}  // namespace opdock::cli
