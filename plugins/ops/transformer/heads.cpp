#include "heads.hpp"

#include <cmath>
#include <limits>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>

namespace opdock::ops {
namespace {

Value swap_heads_and_time(Value x) { return x.apply("permute", {{"order", Shape{0, 2, 1, 3}}}); }

void check_heads(const Shape& q, const Shape& k, const Shape& v) {
  require(q.size() == 4 && k.size() == 4 && v.size() == 4 && may_equal(q[0], k[0]) &&
              may_equal(k[0], v[0]) && may_equal(k[1], v[1]) && may_equal(k[2], v[2]) &&
              may_equal(q[3], k[3]),
          "queries ", q, ", keys ", k, " and values ", v,
          " do not fit each other as [batch, heads, length, depth]");
  require(k[1] != 0, "keys of shape ", k, " have no heads");
  require(!is_known(q[1]) || !is_known(k[1]) || q[1] % k[1] == 0, q[1],
          " query heads cannot share ", k[1], " key heads");
}

}  // namespace

Value split_heads(Value x, std::int64_t heads) {
  const Shape shape = x.shape();
  require(shape.size() == 3 && (!is_known(shape[2]) || shape[2] % heads == 0),
          "expected [batch, length, ", heads, " * depth], but got shape ", shape);
  return swap_heads_and_time(
      x.apply("reshape", {{"shape", Shape{0, 0, heads, -1}}, {"copy_zeros", true}}));
}

Value join_heads(Value x) {
  return swap_heads_and_time(x).apply("reshape",
                                      {{"shape", Shape{0, 0, -1}}, {"copy_zeros", true}});
}

Value appended(Value past, Value current) {
  return past ? current.graph().add("concat", {past, current}, {{"axis", 2}}) : current;
}

Value size_along(Value x, std::int64_t axis) { return AxisSize(x, axis).value(x.graph()); }

Value first_entries(Value x, std::int64_t axis, Value count) {
  const Graph graph = x.graph();
  return graph.add(
      "slice", {x, graph.integers({0}), with_trailing_axes(count, 0, 1), graph.integers({axis})});
}

Value per_item(Value x) {
  return cast_to(x, DType::int64).apply("reshape", {{"shape", Shape{-1, 1, 1, 1}}});
}

Value query_positions(Value queries) { return positions_along(queries, 2); }

Value key_positions(Value keys) {
  return positions_along(keys, 2).apply("squeeze", {{"axes", Shape{1}}});
}

std::optional<double> nonzero_scale(const PropertyReader& properties) {
  const double scale = properties.property_or("scale", 0.0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

HeadAttention::HeadAttention(Value queries, Value keys, Value values, std::optional<double> scale,
                             DType precision)
    : queries_(precision == DType::float64 ? cast_to(queries, precision) : widened(queries)),
      keys_(cast_to(keys, queries_.dtype())),
      values_(cast_to(values, queries_.dtype())) {
  const Shape shape = queries.shape();
  check_heads(shape, keys.shape(), values.shape());
  has_groups_ = shape[1] != keys.shape()[1] || shape[1] == unknown_dim;
  if (scale || is_known(shape[3])) {
    scale_ = scale.value_or(1 / std::sqrt(static_cast<double>(shape[3])));
  } else {
    queries_ = queries_ / cast_to(size_along(queries, 3), queries_.dtype()).apply("sqrt");
  }
}

void HeadAttention::add_bias(Value bias) {
  const Shape queries = queries_.shape();
  const Shape scores{queries[0], queries[1], queries[2], keys_.shape()[2]};
  require(may_broadcast_to(bias.shape(), scores), "a mask of shape ", bias.shape(),
          " does not broadcast to ", scores);
  bias = cast_to(bias, queries_.dtype());
  bias_ = bias_ ? bias_ + bias : bias;
}

void HeadAttention::restrict_to(Value allowed, double penalty) {
  add_bias(allowed.graph().add("where", {allowed, queries_.like(0), queries_.like(penalty)}));
}

void HeadAttention::restrict_to(Value allowed) {
  restrict_to(allowed, -std::numeric_limits<double>::infinity());
}

void HeadAttention::make_causal(Value past) {
  const Value positions = query_positions(queries_);
  restrict_to(
      keys_.graph().add("less_equal", {key_positions(keys_), past ? positions + past : positions}));
}

/// Splits the head axis into [key heads, group], or into [1, 1] if it is broadcast.
Value HeadAttention::grouped(Value x) const {
  if (!has_groups_ || x.rank() < 3) {
    return x;
  }
  const Graph graph = x.graph();
  x = x.rank() == 3 ? x.apply("unsqueeze", {{"axes", Shape{0}}}) : x;
  const std::int64_t own = x.shape()[1];
  const std::int64_t shared = keys_.shape()[1];
  if (own == 1 || (own == shared && own != unknown_dim)) {
    return x.apply("unsqueeze", {{"axes", Shape{2}}});
  }
  if (is_known(own) && is_known(shared)) {
    return reshape_to(x, {AxisSize(x, 0), shared, own / shared, AxisSize(x, 2), AxisSize(x, 3)});
  }
  const Value heads = AxisSize::list(graph, {AxisSize(x, 1)});
  const Value groups = graph.add("minimum", {heads, AxisSize::list(graph, {AxisSize(keys_, 1)})});
  const Values sizes{x.apply("shape_of", {{"end", 1}}), groups, heads / groups,
                     x.apply("shape_of", {{"start", 2}})};
  return graph.add("reshape", {x, graph.add("concat", sizes, {{"axis", 0}})});
}

Value HeadAttention::ungrouped(Value x) const {
  return has_groups_ ? reshape_to(x, {AxisSize(queries_, 0), AxisSize(queries_, 1),
                                      AxisSize(queries_, 2), AxisSize(x, 4)})
                     : x;
}

Value HeadAttention::products() const {
  return ungrouped(
      keys_.graph().add("matmul", {grouped(queries_), grouped(keys_)}, {{"transpose_b", true}}) *
      scale_);
}

Value HeadAttention::capped_scores() const {
  return cap_ > 0 ? (products() / cap_).apply("tanh") * cap_ : products();
}

Value HeadAttention::biased_scores() const {
  return bias_ ? capped_scores() + bias_ : capped_scores();
}

Value HeadAttention::mix(Value weights) const {
  return ungrouped(
      keys_.graph().add("matmul", {grouped(cast_to(weights, values_.dtype())), grouped(values_)}));
}

Value HeadAttention::result() const {
  if (cap_ > 0) {
    return mix(weights());
  }
  Values inputs{grouped(queries_), grouped(keys_), grouped(values_)};
  if (bias_) {
    inputs.push_back(grouped(bias_));
  }
  return ungrouped(keys_.graph().add("attention", inputs, {{"scale", scale_}}));
}

/// Their softmax would be NaN, which the next layer and any gradient would spread to every token,
/// so they are first let see every key.
Value HeadAttention::without_blind_rows(Value (HeadAttention::*compute)() const) const {
  if (!bias_ || bias_.rank() == 0) {
    return (this->*compute)();
  }
  const Graph graph = bias_.graph();
  const Value best =
      bias_.apply("reduce", {{"kind", "max"}, {"axes", Shape{-1}}, {"keep_dims", true}});
  const Value is_blind =
      graph.add("equal", {best, best.like(-std::numeric_limits<double>::infinity())});
  HeadAttention sighted = *this;
  sighted.bias_ = graph.add("where", {is_blind, bias_.like(0), bias_});
  return graph.add("where", {is_blind, best.like(0), (sighted.*compute)()});
}

}  // namespace opdock::ops
