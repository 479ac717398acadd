// What the leaves of a forest add to the scores, in the cheapest form that holds all of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <opdock/kernels/buffer.hpp>
#include <opdock/shapes/decision_forest.hpp>
#include <string_view>

#include "simd/kernels.hpp"

namespace opdock::cpu {

class LeafWeights {
 public:
  /// `leaves` gives the position in Forest::nodes for each leaf's number.
  LeafWeights(const Forest& forest, std::span<const std::int32_t> leaves,
              std::string_view aggregate);

  /// Before the first tree and after the last.
  void start(std::span<double> scores) const;
  void finish(std::span<double> scores) const;

  /// Adds the leaves leaf_at(0) to leaf_at(count - 1), in that order, to rows of scores that are
  /// `stride` apart.
  template <class LeafAt>
  [[gnu::always_inline]] void add(const LeafAt& leaf_at, Index count, double* __restrict scores,
                                  Index stride) const {
    const double* values = values_.data();
    if (form_ == Form::one_target) {
#pragma GCC unroll 16
      for (Index index = 0; index < count; ++index) {
        scores[index * stride] += values[leaf_at(index)];
      }
    } else if (form_ == Form::one_weight) {
      for (Index index = 0; index < count; ++index, scores += stride) {
        scores[targets_[leaf_at(index)]] += values[leaf_at(index)];
      }
    } else if (form_ == Form::dense) {
      for (Index index = 0; index < count; ++index, scores += stride) {
        add_row(values + (leaf_at(index) * target_count_), scores);
      }
    } else {
      for (Index index = 0; index < count; ++index, scores += stride) {
        add_list(leaf_at(index), scores);
      }
    }
  }

  /// The most weights that a leaf adds.
  Index width() const { return width_; }

 private:
  enum class Form : std::uint8_t {
    one_target,  ///< a value for each leaf
    one_weight,  ///< a value and its target for each leaf
    dense,       ///< [leaves, targets]
    sparse_sum,  ///< a list of values and their targets for each leaf, as are the next two
    sparse_min,
    sparse_max,
  };

  void add_row(const double* __restrict weights, double* __restrict scores) const {
    for (Index target = 0; target < target_count_; ++target) {
      scores[target] += weights[target];
    }
  }

  void add_list(Index leaf, double* scores) const {
    for (Index entry = starts_[leaf]; entry < starts_[leaf + 1]; ++entry) {
      double& score = scores[targets_[entry]];
      if (form_ == Form::sparse_sum) {
        score += values_[entry];
      } else {
        score = form_ == Form::sparse_min ? std::fmin(score, values_[entry])
                                          : std::fmax(score, values_[entry]);
      }
    }
  }

  bool has_distinct_targets() const;
  void make_dense();
  void make_one_weight();

  Form form_;
  Index target_count_;
  Index width_ = 1;
  Buffer<double> values_;
  Buffer<Index> targets_;
  Buffer<Index> starts_;
};

}  // namespace opdock::cpu
