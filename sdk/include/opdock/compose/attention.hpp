// The parts from which a framework's attention op is composed. Queries, keys, values and KV caches
// are [batch, heads, length, depth], and no size needs to be known at compile time.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <optional>

namespace opdock {

/// From [batch, length, heads * depth] to [batch, heads, length, depth].
inline Value split_heads(Value x, std::int64_t heads) {
  const Shape shape = x.shape();
  require(shape.size() == 3 && (!is_known(shape[2]) || shape[2] % heads == 0),
          "expected [batch, length, ", heads, " * depth], but got shape ", shape);
  return permute(x.apply("reshape", {{"shape", Shape{0, 0, heads, -1}}, {"copy_zeros", true}}),
                 {0, 2, 1, 3});
}

/// The inverse of split_heads.
inline Value merge_heads(Value x) {
  return permute(x, {0, 2, 1, 3})
      .apply("reshape", {{"shape", Shape{0, 0, -1}}, {"copy_zeros", true}});
}

/// The KV cache `past`, which may be absent, followed in time by the heads of the new tokens.
inline Value append_to_kv_cache(Value past, Value current) {
  return past ? concat({past, current}, 2) : current;
}

/// One integer for each item of the batch, as int64 [batch, 1, 1, 1].
inline Value per_batch_item(Value x) { return reshape(cast_to(x, DType::int64), {-1, 1, 1, 1}); }

/// 0, 1, 2, ... for the queries, as a column of the scores.
inline Value query_positions(Value queries) { return positions_along(queries, 2); }

/// 0, 1, 2, ... for the keys, as a row of the scores.
inline Value key_positions(Value keys) {
  return positions_along(keys, 2).apply("squeeze", {{"axes", Shape{1}}});
}

/// The property `scale`, unless it is unset or 0.
inline std::optional<double> nonzero_scale(const PropertyReader& properties) {
  const double scale = properties.property_or("scale", 0.0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

/// Builds multi-head, grouped-query (GQA) or multi-query attention: each head of keys and values
/// serves a group of neighbouring query heads. Add masks, then ask for the result or for a stage of
/// the scores [batch, query heads, queries, keys].
class MultiHeadAttention {
 public:
  /// The default scale is 1 / sqrt(depth). It computes in float32, unless `precision` or the
  /// queries are float64.
  MultiHeadAttention(Value queries, Value keys, Value values, std::optional<double> scale,
                     DType precision = DType::float32)
      : queries_(precision == DType::float64 ? cast_to(queries, precision) : widened(queries)),
        keys_(cast_to(keys, queries_.dtype())),
        values_(cast_to(values, queries_.dtype())) {
    const Shape shape = queries.shape();
    check_heads(shape, keys.shape(), values.shape());
    has_groups_ = shape[1] != keys.shape()[1] || shape[1] == unknown_dim;
    if (scale || is_known(shape[3])) {
      scale_ = scale.value_or(1 / std::sqrt(std::max(static_cast<double>(shape[3]), 1.0)));
    } else {
      queries_ = queries_ / cast_to(size_along(queries, 3), queries_.dtype()).apply("sqrt");
    }
  }

  /// Adds a tensor that broadcasts to the scores.
  void add_bias(Value bias) {
    const Shape queries = queries_.shape();
    const Shape scores{queries[0], queries[1], queries[2], keys_.shape()[2]};
    require(may_broadcast_to(bias.shape(), scores), "a mask of shape ", bias.shape(),
            " does not broadcast to ", scores);
    bias = cast_to(bias, queries_.dtype());
    bias_ = bias_ ? bias_ + bias : bias;
  }

  /// Adds `penalty` to the scores where `allowed` is false.
  void apply_mask(Value allowed, double penalty = -std::numeric_limits<double>::infinity()) {
    add_bias(allowed.graph().add("where", {allowed, queries_.like(0), queries_.like(penalty)}));
  }

  /// Hides from each query the keys after its own. `past`, if given, is the number of keys before
  /// the first query.
  void make_causal(Value past) {
    const Value positions = query_positions(queries_);
    apply_mask(keys_.graph().add("less_equal",
                                 {key_positions(keys_), past ? positions + past : positions}));
  }

  /// Squeezes the scores into (-limit, limit) with tanh, before the bias is added. 0 does nothing.
  void set_softcap(double limit) { cap_ = limit; }

  /// The stages of the scores: scale * q k^T, then the softcap, the bias and the softmax.
  Value raw_scores() const {
    return ungrouped(
        keys_.graph().add("matmul", {grouped(queries_), grouped(keys_)}, {{"transpose_b", true}}) *
        scale_);
  }
  Value capped_scores() const {
    return cap_ > 0 ? (raw_scores() / cap_).apply("tanh") * cap_ : raw_scores();
  }
  Value biased_scores() const { return bias_ ? capped_scores() + bias_ : capped_scores(); }
  Value weights() const { return biased_scores().apply("softmax"); }

  /// The values, weighted by a tensor in the shape of the scores.
  Value weighted_values(Value weights) const {
    return ungrouped(keys_.graph().add(
        "matmul", {grouped(cast_to(weights, values_.dtype())), grouped(values_)}));
  }

  /// weighted_values(weights()), as one `attention` op unless there is a softcap.
  Value result() const {
    if (cap_ > 0) {
      return weighted_values(weights());
    }
    Values inputs{grouped(queries_), grouped(keys_), grouped(values_)};
    if (bias_) {
      inputs.push_back(grouped(bias_));
    }
    return ungrouped(keys_.graph().add("attention", inputs, {{"scale", scale_}}));
  }

  /// What `compute` gives, but zeros for the queries whose keys are all masked, as under left
  /// padding. Their softmax would be NaN, and spread to every token, so they are unmasked first.
  Value zero_masked_rows(Value (MultiHeadAttention::*compute)() const) const {
    if (!bias_ || bias_.rank() == 0) {
      return (this->*compute)();
    }
    const Graph graph = bias_.graph();
    const Value best = reduce_along("max", bias_, {-1}, true);
    const Value is_masked =
        graph.add("equal", {best, best.like(-std::numeric_limits<double>::infinity())});
    MultiHeadAttention unmasked = *this;
    unmasked.bias_ = graph.add("where", {is_masked, bias_.like(0), bias_});
    return graph.add("where", {is_masked, best.like(0), (unmasked.*compute)()});
  }

 private:
  static void check_heads(const Shape& q, const Shape& k, const Shape& v) {
    require(q.size() == 4 && k.size() == 4 && v.size() == 4 && may_equal(q[0], k[0]) &&
                may_equal(k[0], v[0]) && may_equal(k[1], v[1]) && may_equal(k[2], v[2]) &&
                may_equal(q[3], k[3]),
            "queries ", q, ", keys ", k, " and values ", v,
            " do not fit each other as [batch, heads, length, depth]");
    require(k[1] != 0, "keys of shape ", k, " have no heads");
    require(!is_known(q[1]) || !is_known(k[1]) || q[1] % k[1] == 0, q[1],
            " query heads cannot share ", k[1], " key heads");
  }

  /// Splits the head axis into [key heads, group], or into [1, 1] if it is broadcast.
  Value grouped(Value x) const {
    if (!has_groups_ || x.rank() < 3) {
      return x;
    }
    const Graph graph = x.graph();
    x = x.rank() == 3 ? unsqueeze(x, {0}) : x;
    const std::int64_t own = x.shape()[1];
    const std::int64_t shared = keys_.shape()[1];
    if (own == 1 || (own == shared && own != unknown_dim)) {
      return unsqueeze(x, {2});
    }
    if (is_known(own) && is_known(shared)) {
      return reshape_to(x, {AxisSize(x, 0), shared, own / shared, AxisSize(x, 2), AxisSize(x, 3)});
    }
    const Value heads = AxisSize::list(graph, {AxisSize(x, 1)});
    const Value groups = graph.add("minimum", {heads, AxisSize::list(graph, {AxisSize(keys_, 1)})});
    const Values sizes{x.apply("shape_of", {{"end", 1}}), groups, heads / groups,
                       x.apply("shape_of", {{"start", 2}})};
    return graph.add("reshape", {x, concat(sizes)});
  }

  Value ungrouped(Value x) const {
    return has_groups_ ? reshape_to(x, {AxisSize(queries_, 0), AxisSize(queries_, 1),
                                        AxisSize(queries_, 2), AxisSize(x, 4)})
                       : x;
  }

  Value queries_;
  Value keys_;
  Value values_;
  Value bias_;
  double scale_ = 1;
  double cap_ = 0;
  bool has_groups_ = false;
};

}  // namespace opdock
