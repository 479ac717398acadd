// Assert has no output, and the host computes only what a fetched tensor reads. So each Assert
// gives a token, and the outputs of a node that waits for one are made to read it. A _Cause
// is such a token too.
#pragma once

#include <opdock/graph.hpp>
#include <string>
#include <vector>

#include "flat_graph.hpp"

namespace opdock::tensorflow_import {

/// The tokens of the nodes of one graph, as they are written.
class AssertionTokens {
 public:
  /// `order` has the nodes that will be written, producers first.
  AssertionTokens(const FlatGraph& flat, Graph graph, const NodeIndices& order);

  /// Call it for each node in order, with what the node computed: for an Assert, its token.
  /// Returns the values that stand for the node's outputs.
  Values attach(std::size_t index, Values computed);
  /// The values, made to read the tokens of all the nodes that assert.
  Values after_all(Values values) const;

 private:
  Value token_of(const NodeIndices& nodes, Value own = {}) const;
  Values after(Values values, Value token) const;

  const FlatGraph& flat_;
  Graph graph_;
  /// Whether some node waits for this one, or for one that reads it.
  std::vector<bool> is_awaited_;
  /// For each such node, what stands for the assertions that run no later than it does.
  Values tokens_;
  NodeIndices asserting_;
};

/// The constant texts among an Assert's data.
std::string assertion_text(const FlatGraph& flat, const FlatNode& assertion);

}  // namespace opdock::tensorflow_import
