#include "packed_trees.hpp"

#include <algorithm>
#include <cmath>
#include <opdock/kernels/work_limits.hpp>
#include <unordered_map>

namespace opdock::cpu {
namespace {

template <class Real>
class TreePacker {
 public:
  TreePacker(const Forest& forest, PackedTrees<Real>& packed)
      : forest_(forest),
        packed_(packed),
        parents_(forest.nodes.size()),
        first_slots_(forest.nodes.size(), no_slot) {
    for (const TreeNode& node : forest.nodes) {
      if (node.test != TreeTest::leaf) {
        ++parents_[node.if_true];
        ++parents_[node.if_false];
      }
    }
    for (const Index root : forest.roots) {
      ++parents_[root];
    }
    slots_.reserve(forest.nodes.size());
  }

  void pack() {
    for (const Index root : forest_.roots) {
      pack_tree(static_cast<std::int32_t>(root));
    }
    const Tensor nodes(DType::uint8, {std::ssize(slots_) * Index{sizeof(Slot)}});
    std::ranges::copy(slots_, nodes.data_as<Slot>());
    packed_.nodes = nodes.shared();
  }

 private:
  using Key = KeyOf<Real>;
  using Slot = PackedNode<Key>;
  static constexpr std::uint32_t no_slot = std::numeric_limits<std::uint32_t>::max();

  /// A node that is still to be written to its slot.
  struct Pending {
    std::int32_t node;
    std::uint32_t slot;
    std::uint32_t depth;
  };

  /// The lowest keys lead to sides[0], and the side changes after each of `cuts_`.
  struct Split {
    std::array<std::int32_t, 2> sides;
    std::uint32_t column;
  };

  void pack_tree(std::int32_t root) {
    PackedTree tree{add_slots(1), 0};
    pending_.assign(1, {root, tree.root, 0});
    for (std::size_t next = 0; next < pending_.size(); ++next) {
      stop_.after(32);
      const Pending at = pending_[next];
      tree.max_depth = std::max(tree.max_depth, at.depth);
      const TreeNode& node = forest_.nodes[at.node];
      if (const std::uint32_t first = first_slots_[at.node]; first != no_slot) {
        // A node with several parents is copied, and the copies share its children.
        slots_[at.slot] = slots_[first];
        tree.max_depth = node.test == TreeTest::leaf ? tree.max_depth : no_slot;
        continue;
      }
      first_slots_[at.node] = at.slot;
      if (node.test == TreeTest::leaf) {
        slots_[at.slot] = {static_cast<Key>(packed_.leaves.size()), 0, at.slot};
        packed_.leaves.push_back(at.node);
      } else {
        const bool is_ordered = node.test < TreeTest::equal;
        const Split split = is_ordered ? ordered_split(node) : set_split(node);
        add_search(split, 0, cuts_.size(), at.slot, at.depth);
      }
    }
    packed_.trees.push_back(tree);
  }

  std::uint32_t add_slots(std::size_t count) {
    slots_.resize(slots_.size() + count);
    return static_cast<std::uint32_t>(slots_.size() - count);
  }

  std::uint32_t column_for(std::int32_t feature, bool nan_is_highest) {
    const auto [found, is_new] =
        columns_.try_emplace((Index{feature} * 2) + (nan_is_highest ? 1 : 0),
                             static_cast<std::uint32_t>((packed_.columns.size() + 1) * tree_lanes));
    if (is_new) {
      packed_.columns.push_back({feature, nan_is_highest});
    }
    return found->second;
  }

  Split ordered_split(const TreeNode& node) {
    const double threshold = forest_.values[node.first];
    if (std::isnan(threshold)) {
      cuts_.assign(1, 0);
      return {{node.nan_is_true != 0 ? node.if_true : node.if_false, node.if_false},
              column_for(node.feature, false)};
    }
    const auto rounded = static_cast<Real>(threshold);
    const bool low_is_true = node.test == TreeTest::less_equal || node.test == TreeTest::less;
    const bool equal_is_low = node.test == TreeTest::less_equal || node.test == TreeTest::greater;
    const bool rounded_is_low = equal_is_low ? rounded <= threshold : rounded < threshold;
    cuts_.assign(1, ordered_key(rounded) - (rounded_is_low ? 0 : 1));
    return {
        {low_is_true ? node.if_true : node.if_false, low_is_true ? node.if_false : node.if_true},
        column_for(node.feature, low_is_true != (node.nan_is_true != 0))};
  }

  /// Converters write a categorical split as a chain of tests for equality.
  bool continues_set(const TreeNode& node) const {
    const TreeNode& next = forest_.nodes[node.if_false];
    return (next.test == TreeTest::equal || next.test == TreeTest::member) &&
           next.feature == node.feature && next.if_true == node.if_true &&
           parents_[node.if_false] == 1;
  }

  Split set_split(const TreeNode& first) {
    const bool is_negated = first.test == TreeTest::not_equal;
    bool has_nan = false;
    members_.clear();
    const TreeNode* node = &first;
    for (;; node = &forest_.nodes[node->if_false]) {
      has_nan = has_nan || (node->nan_is_true != 0 && !is_negated);
      const std::size_t count = node->test == TreeTest::member ? node->count : 1;
      for (const double member : forest_.values_of(*node).first(count)) {
        if (static_cast<Real>(member) == member) {
          members_.push_back(ordered_key(static_cast<Real>(member)));
        }
      }
      if (is_negated || !continues_set(*node)) {
        break;
      }
    }
    std::ranges::sort(members_);
    members_.erase(std::unique(members_.begin(), members_.end()), members_.end());
    // NaN has the key 0, so the first cut parts it from all numbers.
    cuts_.assign(has_nan ? 1 : 0, 0);
    for (const Key member : members_) {
      cuts_.insert(cuts_.end(), {member - 1, member});
    }
    if (cuts_.empty()) {
      cuts_.push_back(std::numeric_limits<Key>::max());
    }
    const bool low_is_true = has_nan || is_negated;
    return {{low_is_true ? node->if_true : node->if_false,
             low_is_true ? node->if_false : node->if_true},
            column_for(first.feature, false)};
  }

  /// Writes a binary search among the cuts [begin, end).
  void add_search(const Split& split, std::size_t begin, std::size_t end, std::uint32_t slot,
                  std::uint32_t depth) {
    if (begin == end) {
      pending_.push_back({split.sides[begin % 2], slot, depth});
      return;
    }
    const std::size_t middle = (begin + end) / 2;
    const std::uint32_t children = add_slots(2);
    slots_[slot] = {cuts_[middle], split.column, children};
    add_search(split, begin, middle, children, depth + 1);
    add_search(split, middle + 1, end, children + 1, depth + 1);
  }

  const Forest& forest_;
  PackedTrees<Real>& packed_;
  Buffer<std::uint32_t> parents_;
  Buffer<std::uint32_t> first_slots_;
  Buffer<Slot> slots_;
  Buffer<Pending> pending_;
  Buffer<Key> members_;
  Buffer<Key> cuts_;
  std::unordered_map<Index, std::uint32_t> columns_;
  StopCheck stop_;
};

}  // namespace

template <class Real>
bool PackedTrees<Real>::can_hold(const Forest& forest) {
  // The nodes may share their values, so those are counted for each.
  Index size = std::ssize(forest.roots);
  for (const TreeNode& node : forest.nodes) {
    size += Index{1} + node.count;
  }
  return size < (Index{1} << 32) / tree_lanes &&
         size <=
             2 * (std::ssize(forest.roots) + std::ssize(forest.nodes) + std::ssize(forest.values));
}

template <class Real>
PackedTrees<Real>::PackedTrees(const Forest& forest) {
  TreePacker<Real>(forest, *this).pack();
}

template struct PackedTrees<float>;
template struct PackedTrees<double>;

}  // namespace opdock::cpu
