// Finding the node at which two ways of running one model part.
#pragma once

#include <opdock/model.hpp>
#include <optional>
#include <string>
#include <vector>

#include "verbs.hpp"

namespace opdock::cli {

struct Comparison {
  Model subject;
  Model baseline;
  Tensors inputs;
  std::vector<std::string> results;  ///< the names of the tensors that must match
  Tolerance tolerance;
  Timeout timeout;
};

struct Divergence {
  NodeInfo node;
  std::string tensor;
  std::string difference;
  /// The node is right when the tensors before it are fetched, so a fusion is at fault.
  bool only_when_fused = false;
};

/// The first of `nodes`, which are in running order, with an output that differs.
std::optional<Divergence> find_divergence(const Comparison& comparison,
                                          const std::vector<NodeInfo>& nodes);

}  // namespace opdock::cli
