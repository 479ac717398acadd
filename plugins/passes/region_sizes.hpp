// The sizes of the tensors in a part of the graph that is about to be computed on fewer positions.
#pragma once

#include <cstdint>
#include <map>
#include <opdock/graph.hpp>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "size_classes.hpp"

namespace opdock::passes {

/// Each value is replaced by the second of its pair, in order.
using Replacements = std::vector<std::pair<Value, Value>>;

/// As Graph::replace, for replacements that may be unread until their turn comes.
void replace_all(const Replacements& replacements);

/// Computes the region's sizes from those of the tensors that enter it, so that the rest of the
/// graph can have them without the tensors.
class RegionSizes {
 public:
  /// The nodes come producers first, and may_skip_positions holds for each.
  RegionSizes(const std::vector<Node>& region, const SizeClasses& classes);

  /// One int64, as a list, for a value that the region makes or reads.
  Value size(Value value, std::size_t axis) { return list_of(leaves_of(value.shape()[axis])); }
  /// Whether that size is the other's, whatever is fed.
  bool are_equal(std::int64_t dim, std::int64_t other) {
    return leaves_of(dim) == leaves_of(other);
  }
  void check_broadcast(Value size, Value other);
  void check_equal(Value size, Value other);
  /// x, in a run that fails unless the sizes are as their classes say.
  Value checked(Value x) const;
  /// For each `shape_of` that reads the region.
  const Replacements& forwarded_shapes() const { return forwarded_; }

 private:
  /// Numbers, and symbols from outside of the region. A size is what they broadcast to.
  using Leaves = std::set<std::int64_t>;

  Leaves leaves_of(std::int64_t dim) const;
  Value list_of(const Leaves& leaves);
  void note_input(Value input);
  void note_outputs(Node node);
  void check_view(Node view);
  void check_concat(Node node);
  void forward_shapes_of(Value value);

  const SizeClasses& classes_;
  Graph graph_;
  std::unordered_map<std::int64_t, Leaves> leaves_;
  std::map<Leaves, Value> lists_;
  std::set<std::pair<std::int64_t, Leaves>> checked_;
  Values tokens_;
  Replacements forwarded_;
};

}  // namespace opdock::passes
