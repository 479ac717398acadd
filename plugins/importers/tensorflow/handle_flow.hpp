// Where the handles of variables go: through Identity, into branches and loops, and out again.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "flat_graph.hpp"

namespace opdock::tensorflow_import {

/// A handle is the output of a variable's node, of either kind. An Identity of a reference variable
/// counts as one too, since TensorFlow gives it the variable's own memory.
class HandleFlow {
 public:
  /// The input whose handle this output is, if it is always the same one.
  std::optional<std::size_t> passed_input(const FlatNode& node, std::size_t output);
  /// The inputs whose variables the node, or one of its subgraphs, assigns.
  std::set<std::size_t> assigned_inputs(const FlatNode& node);

 private:
  /// What a subgraph does with its arguments.
  struct ArgumentUse {
    /// For each result, the argument that it is.
    std::vector<std::optional<std::size_t>> returned;
    std::set<std::size_t> assigned;
  };

  const ArgumentUse& use_in(const std::shared_ptr<const FlatGraph>& graph);
  std::optional<std::size_t> returned_argument(const std::shared_ptr<const FlatGraph>& graph,
                                               std::size_t result);

  std::map<std::shared_ptr<const FlatGraph>, ArgumentUse> known_;
};

}  // namespace opdock::tensorflow_import
