// Tree ensembles. Sixteen traversals run interleaved and without branches: a tile of rows through
// one tree, or one row through sixteen trees. Each row's leaves are added in the order of the
// trees, so its scores are the portable kernel's to the bit.
#include <algorithm>
#include <atomic>
#include <memory>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/sizes.hpp>

#include "claims.hpp"
#include "leaf_weights.hpp"
#include "packed_trees.hpp"

namespace opdock::cpu {
namespace {

using Positions = std::array<std::uint32_t, tree_lanes>;

/// Moves every lane to its leaf, and returns the number of steps. The keys of a tile are
/// [column, lane]. Otherwise they are one row's, which all lanes share.
template <bool IsTile, class Key>
[[gnu::always_inline]] inline Index traverse(const PackedNode<Key>* nodes, const Key* keys,
                                             Index max_depth, Positions& positions) {
  Index steps = 0;
  for (std::uint32_t columns = 1; columns != 0 && steps < max_depth; ++steps) {
    columns = 0;
#pragma GCC unroll 16
    for (Index lane = 0; lane < tree_lanes; ++lane) {
      const PackedNode<Key>& node = nodes[positions[lane]];
      const Key key = IsTile ? (keys + lane)[node.column] : keys[node.column / tree_lanes];
      columns |= node.column;
      positions[lane] = node.children + (node.threshold < key ? 1 : 0);
    }
  }
  return steps;
}

template <class Real>
class ForestKernel {
 public:
  ForestKernel(const Forest& forest, std::string_view aggregate)
      : packed_(forest),
        nodes_(packed_.nodes.template data_as<const PackedNode<Key>>()),
        weights_(forest, packed_.leaves, aggregate),
        targets_(forest.target_count),
        columns_(std::ssize(packed_.columns) + 1) {
    packed_.leaves = Buffer<std::int32_t>();
    // A group of trees stays in L1 while the tiles pass through it.
    constexpr Index group_nodes = (16 << 10) / sizeof(PackedNode<Key>);
    const Buffer<PackedTree>& trees = packed_.trees;
    for (Index tree = 0; tree < std::ssize(trees); ++tree) {
      if (groups_.empty() || trees[tree].root - trees[groups_.back()].root >= group_nodes) {
        groups_.push_back(tree);
      }
      constexpr Index usual_max_depth = 16;
      row_work_ += std::min<Index>(trees[tree].max_depth, usual_max_depth) + weights_.width();
    }
    groups_.push_back(std::ssize(trees));
  }

  /// How the rows are cut into blocks, of whole tiles, and how many threads take those.
  struct Blocking {
    Index rows;
    Index workers;
    Index worker_bytes;
  };

  Blocking blocking(Index rows, Index threads) const {
    // A longer block reads the forest less often, and its keys and scores should stay in L2.
    constexpr Index max_block_bytes = 384 << 10;
    constexpr Index min_block_bytes = 16 << 10;
    constexpr Index min_worker_steps = 1 << 14;
    const Index key_bytes = columns_ * Index{sizeof(Key)};
    const Index tile_bytes = tree_lanes * (key_bytes + (std::min<Index>(targets_, 1 << 20) * 8));
    const Index budget =
        std::clamp(static_cast<Index>(packed_.nodes.byte_size()), min_block_bytes, max_block_bytes);
    const Index tiles = std::max<Index>(divide_rounding_up(rows, tree_lanes), 1);
    const Index workers =
        std::clamp<Index>(rows / divide_rounding_up(min_worker_steps, row_work_ + columns_), 1,
                          std::min(threads, tiles));
    const Index rounds =
        divide_rounding_up(tiles, workers * std::max<Index>(budget / tile_bytes, 1));
    const Index block_rows = divide_rounding_up(tiles, rounds * workers) * tree_lanes;
    return {block_rows, workers, (rows < tree_lanes ? 1 : block_rows) * key_bytes};
  }

  void run(const Call& call, const Blocking& blocking) const {
    const TensorView x = call.input(0);
    const Index rows = x.dim(0);
    std::atomic<Index> next = 0;
    const auto work = [&](Index worker, Index /*end*/) {
      auto* keys =
          reinterpret_cast<Key*>(call.scratch().bytes() + (worker * blocking.worker_bytes));
      StopCheck stop;
      for (Index first = 0; (first = next.fetch_add(blocking.rows)) < rows;) {
        score_block(x.data<Real>() + (first * x.dim(1)), std::min(blocking.rows, rows - first),
                    x.dim(1), keys, call.output(0).data<double>() + (first * targets_), stop);
      }
    };
    if (blocking.workers == 1) {
      work(0, 1);
    } else {
      call.threads().parallel_for(blocking.workers, 1, work);
    }
  }

 private:
  using Key = KeyOf<Real>;

  void score_block(const Real* x, Index rows, Index features, Key* keys, double* scores,
                   StopCheck& stop) const {
    const std::span all_scores(scores, rows * targets_);
    weights_.start(all_scores);
    const Index tiled = rows / tree_lanes * tree_lanes;
    for (Index row = 0; row < tiled; row += tree_lanes) {
      write_keys<tree_lanes>(x + (row * features), features, keys + (row * columns_));
    }
    for (std::size_t group = 0; group + 1 < groups_.size(); ++group) {
      for (Index row = 0; row < tiled; row += tree_lanes) {
        score_tile(groups_[group], groups_[group + 1], keys + (row * columns_),
                   scores + (row * targets_), stop);
      }
    }
    for (Index row = tiled; row < rows; ++row) {
      write_keys<1>(x + (row * features), features, keys);
      score_row(keys, scores + (row * targets_), stop);
    }
    stop.after(rows * (columns_ + targets_));
    weights_.finish(all_scores);
  }

  template <Index Rows>
  void write_keys(const Real* x, Index features, Key* __restrict keys) const {
    std::fill_n(keys, Rows, 0);
    for (const KeyColumn column : packed_.columns) {
      keys += Rows;
      const Key nan_key = column.nan_is_highest ? std::numeric_limits<Key>::max() : 0;
      for (Index row = 0; row < Rows; ++row) {
        keys[row] = ordered_key(x[(row * features) + column.feature], nan_key);
      }
    }
  }

  [[gnu::noinline]] void score_tile(Index first_tree, Index end_tree, const Key* keys,
                                    double* scores, StopCheck& stop) const {
    for (Index index = first_tree; index < end_tree; ++index) {
      const PackedTree tree = packed_.trees[index];
      Positions positions;
      positions.fill(tree.root);
      const Index steps = traverse<true>(nodes_, keys, tree.max_depth, positions);
      add_leaves(positions, tree_lanes, scores, targets_);
      stop.after(tree_lanes * (steps + weights_.width()));
    }
  }

  [[gnu::noinline]] void score_row(const Key* keys, double* scores, StopCheck& stop) const {
    const Index trees = std::ssize(packed_.trees);
    for (Index first = 0; first < trees; first += tree_lanes) {
      Positions positions;
      std::uint32_t max_depth = 0;
      for (Index lane = 0; lane < tree_lanes; ++lane) {
        const PackedTree tree = packed_.trees[std::min(first + lane, trees - 1)];
        positions[lane] = tree.root;
        max_depth = std::max(max_depth, tree.max_depth);
      }
      const Index steps = traverse<false>(nodes_, keys, max_depth, positions);
      add_leaves(positions, std::min(tree_lanes, trees - first), scores, 0);
      stop.after(tree_lanes * (steps + weights_.width()));
    }
  }

  [[gnu::always_inline]] void add_leaves(const Positions& positions, Index count, double* scores,
                                         Index stride) const {
    const auto leaf_at = [&positions, nodes = nodes_](Index lane) {
      return static_cast<Index>(nodes[positions[lane]].threshold);
    };
    weights_.add(leaf_at, count, scores, stride);
  }

  PackedTrees<Real> packed_;
  const PackedNode<Key>* nodes_;
  LeafWeights weights_;
  Index targets_;
  Index columns_;
  Index row_work_ = 0;
  /// The first tree of each group, and then the number of trees.
  Buffer<Index> groups_;
};

template <class Real>
void claim_forest_of(Node node) {
  const Forest forest(node.properties());
  if (!PackedTrees<Real>::can_hold(forest)) {
    return;
  }
  Kernel kernel;
  kernel.plan = [scorer = std::make_shared<const ForestKernel<Real>>(
                     forest, node.property<std::string_view>("aggregate"))](
                    const Inference& inference) -> Plan {
    const auto blocking = scorer->blocking(inference.shape(0)[0], inference.threads().count());
    return {[scorer, blocking](const Call& call) { scorer->run(call, blocking); },
            static_cast<std::size_t>(blocking.workers * blocking.worker_bytes)};
  };
  node.output().graph().claim("decision_forest", std::move(kernel), node);
}

}  // namespace

void claim_decision_forest(Node node) {
  if (node.input(0).dtype() == DType::float32) {
    claim_forest_of<float>(node);
  } else if (node.input(0).dtype() == DType::float64) {
    claim_forest_of<double>(node);
  }
}

}  // namespace opdock::cpu
