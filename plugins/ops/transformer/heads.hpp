// The parts that every form of attention is built from. Tensors of heads are
// [batch, heads, length, depth], and no size needs to be known at compile time.
#pragma once

#include <cstdint>
#include <opdock/graph.hpp>
#include <optional>

namespace opdock::ops {

/// From [batch, length, heads * depth] to heads, and back.
Value split_heads(Value x, std::int64_t heads);
Value join_heads(Value x);

/// The heads of `past`, if any, followed in time by those of `current`.
Value appended(Value past, Value current);

/// The size of an axis, as an int64 scalar.
Value size_along(Value x, std::int64_t axis);
/// The first `count` entries along an axis; `count` is an int64 scalar.
Value first_entries(Value x, std::int64_t axis, Value count);
/// An integer for each item of a batch, as int64 [batch, 1, 1, 1].
Value per_item(Value x);
/// 0, 1, 2, ... for the queries as a column, or for the keys as a row, of the scores.
Value query_positions(Value queries);
Value key_positions(Value keys);

/// Attention in which each head of keys and values serves a group of neighbouring query heads. It
/// computes in float32, or in float64 if asked or given that.
class HeadAttention {
 public:
  /// The default scale is 1 / sqrt(depth).
  HeadAttention(Value queries, Value keys, Value values, std::optional<double> scale,
                DType precision = DType::float32);

  /// Adds a tensor that broadcasts to the scores.
  void add_bias(Value bias);
  /// Adds `penalty` to the scores where `allowed` is false.
  void restrict_to(Value allowed, double penalty);
  void restrict_to(Value allowed);
  /// Keeps each query from the keys after its own; `past` keys, if given, precede the first query.
  void make_causal(Value past);
  /// Squeezes the scores into (-limit, limit) before the bias is added. 0 does nothing.
  void cap_scores(double limit) { cap_ = limit; }

  Value products() const;
  Value capped_scores() const;
  Value biased_scores() const;
  Value weights() const { return biased_scores().apply("softmax"); }
  /// The values, weighted by [batch, query heads, queries, keys].
  Value mix(Value weights) const;
  /// mix(softmax(biased_scores())), as one op where that is possible.
  Value result() const;
  /// What `compute` gives, with zeros for the queries that the bias lets see no key, such as those
  /// of left padding.
  Value without_blind_rows(Value (HeadAttention::*compute)() const) const;

 private:
  Value grouped(Value x) const;
  Value ungrouped(Value x) const;

  Value queries_;
  Value keys_;
  Value values_;
  Value bias_;
  double scale_ = 1;
  double cap_ = 0;
  bool has_groups_ = false;
};

/// The property `scale`, unless it is unset or 0.
std::optional<double> nonzero_scale(const PropertyReader& properties);

}  // namespace opdock::ops
