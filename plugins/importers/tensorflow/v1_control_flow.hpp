// Functionalization: turns TensorFlow 1's Switch/Merge control flow into If and While with
// subgraphs.
#pragma once

#include <cstddef>
#include <map>

#include "flat_graph.hpp"

namespace opdock::tensorflow_import {

/// What the limits need to know about a graph's position in its model.
struct Nesting {
  importing::ExpansionBudget& expansion;
  /// The calls, branches and loops around it.
  std::size_t depth = 0;
};

/// Replaces Enter, Exit, NextIteration, Switch and Merge, and hides the nodes between them.
void functionalize_control_flow(FlatGraph& graph, Nesting nesting);

/// Each of these replaces the outermost of its kind, and leaves the others to their subgraphs.
void functionalize_loops(FlatGraph& graph, Nesting nesting);
void functionalize_conds(FlatGraph& graph, Nesting nesting);

/// Gives `owner` a subgraph of the hidden nodes that compute some results. What they read of the
/// visible nodes is appended to the owner's inputs, once for all of its subgraphs.
class SubgraphExtractor {
 public:
  SubgraphExtractor(const FlatGraph& graph, FlatNode& owner, Nesting nesting)
      : graph_(graph), owner_(owner), nesting_(nesting) {}

  void extract(const Ports& results);

 private:
  std::size_t argument_for(Port outer);

  const FlatGraph& graph_;
  FlatNode& owner_;
  Nesting nesting_;
  std::map<Port, std::size_t> captures_;
};

}  // namespace opdock::tensorflow_import
