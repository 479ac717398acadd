// Decision trees in a form that is traversed without branches. Features become unsigned keys of the
// same order, and every kind of split becomes one test: whether a key exceeds a threshold.
#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <opdock/kernels/buffer.hpp>
#include <opdock/shapes/decision_forest.hpp>

#include "simd/kernels.hpp"

namespace opdock::cpu {

/// The traversals that are interleaved. A step has a latency of about 13 cycles, and occupies the
/// processor for one. Vector gathers would take several times as long as these scalar loads.
inline constexpr Index tree_lanes = 16;

template <class Real>
using KeyOf = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

/// Keys are ordered as their numbers are, and both zeros have one key. No number has the lowest key
/// or the highest, so either can stand for NaN.
template <class Real>
KeyOf<Real> ordered_key(Real x, KeyOf<Real> nan_key = 0) {
  using Key = KeyOf<Real>;
  constexpr int sign_bit = std::numeric_limits<Key>::digits - 1;
  const auto bits = std::bit_cast<Key>(x + Real{0});
  const Key key = bits ^ (-(bits >> sign_bit) | (Key{1} << sign_bit));
  return std::isnan(x) ? nan_key : key;
}

/// A feature whose missing values go left at some splits and right at others has two key columns.
struct KeyColumn {
  std::int32_t feature;
  bool nan_is_highest;
};

/// The next node is `children`, or the one after it if the key exceeds `threshold`. Column 0 holds
/// keys of 0 and belongs to the leaves. So a leaf leads to itself, and its threshold is free to
/// hold its number in LeafWeights.
template <class Key>
struct PackedNode {
  Key threshold;
  std::uint32_t column;  ///< times tree_lanes
  std::uint32_t children;
};

struct PackedTree {
  std::uint32_t root;
  /// No traversal takes more steps.
  std::uint32_t max_depth;
};

template <class Real>
struct PackedTrees {
  using Node = PackedNode<KeyOf<Real>>;

  /// Larger forests could overflow the 32 bits of an index.
  static bool can_hold(const Forest& forest);
  explicit PackedTrees(const Forest& forest);

  /// Of Node. Each tree is in breadth-first order, from its root to the next tree's.
  Tensor nodes;
  Buffer<PackedTree> trees;
  /// From column 1 on.
  Buffer<KeyColumn> columns;
  /// By their numbers, the positions of the leaves in Forest::nodes.
  Buffer<std::int32_t> leaves;
};

}  // namespace opdock::cpu
