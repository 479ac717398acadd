#include "leaf_weights.hpp"

#include <functional>

namespace opdock::cpu {

LeafWeights::LeafWeights(const Forest& forest, std::span<const std::int32_t> leaves,
                         std::string_view aggregate)
    : form_(aggregate == "min" ? Form::sparse_min : Form::sparse_max),
      target_count_(forest.target_count),
      starts_{0} {
  const bool sums = aggregate == "sum";
  for (const std::int32_t leaf : leaves) {
    const TreeNode& node = forest.nodes[leaf];
    for (Index entry = node.first; entry < Index{node.first} + node.count; ++entry) {
      // A sum starts at +0, so no zero changes it. Most weights of a random forest are zeros.
      if (!sums || forest.values[entry] != 0) {
        values_.push_back(forest.values[entry]);
        targets_.push_back(forest.targets[entry]);
      }
    }
    width_ = std::max(width_, std::ssize(values_) - starts_.back());
    starts_.push_back(std::ssize(values_));
  }
  if (!sums) {
    return;
  }
  form_ = Form::sparse_sum;
  // A list's end is a mispredicted branch, which costs as much as many additions of zeros.
  constexpr Index max_padding = 6;
  if (width_ == 1) {
    make_one_weight();
  } else if (target_count_ <= max_padding * std::ssize(values_) / std::ssize(leaves) &&
             has_distinct_targets()) {
    make_dense();
  }
}

bool LeafWeights::has_distinct_targets() const {
  for (std::size_t leaf = 0; leaf + 1 < starts_.size(); ++leaf) {
    const auto end = targets_.begin() + starts_[leaf + 1];
    if (std::adjacent_find(targets_.begin() + starts_[leaf], end, std::greater_equal()) != end) {
      return false;
    }
  }
  return true;
}

void LeafWeights::make_dense() {
  const Index leaves = std::ssize(starts_) - 1;
  Buffer<double> rows(leaves * target_count_);
  for (Index leaf = 0; leaf < leaves; ++leaf) {
    add_list(leaf, rows.data() + (leaf * target_count_));
  }
  form_ = Form::dense;
  width_ = target_count_;
  values_ = std::move(rows);
  targets_ = Buffer<Index>();
  starts_ = Buffer<Index>();
}

void LeafWeights::make_one_weight() {
  const Index leaves = std::ssize(starts_) - 1;
  Buffer<double> values(leaves);
  Buffer<Index> targets(leaves);
  for (Index leaf = 0; leaf < leaves; ++leaf) {
    if (starts_[leaf] < starts_[leaf + 1]) {
      values[leaf] = values_[starts_[leaf]];
      targets[leaf] = targets_[starts_[leaf]];
    }
  }
  form_ = target_count_ == 1 ? Form::one_target : Form::one_weight;
  values_ = std::move(values);
  targets_ = target_count_ == 1 ? Buffer<Index>() : std::move(targets);
  starts_ = Buffer<Index>();
}

// NaN marks a minimum or maximum that no leaf has named yet. One that none names is 0.
void LeafWeights::start(std::span<double> scores) const {
  std::ranges::fill(scores, form_ >= Form::sparse_min ? std::nan("") : 0.0);
}

void LeafWeights::finish(std::span<double> scores) const {
  if (form_ >= Form::sparse_min) {
    std::ranges::replace_if(scores, [](double score) { return std::isnan(score); }, 0.0);
  }
}

}  // namespace opdock::cpu
