// ONNX Runtime's GroupQueryAttention, whose cache may be longer than what it holds.
#include "../common/axis_size.hpp"
#include "../common/dtypes.hpp"
#include "definitions.hpp"
#include "heads.hpp"

namespace opdock::ops {
namespace {

enum GroupQueryInput : std::uint8_t {
  past_keys_input = 3,
  past_values_input,
  last_positions_input,
  total_length_input,
  cosines_input,
  sines_input,
  positions_input,
  score_bias_input,
  sinks_input,
};

Values group_query_heads(const Decomposition& node) {
  const auto heads = node.property<std::int64_t>("num_heads");
  const auto shared = node.property<std::int64_t>("kv_num_heads");
  if (node.input(1)) {
    return {split_heads(node.input(0), heads), split_heads(node.input(1), shared),
            split_heads(node.input(2), shared)};
  }
  const Value packed = split_heads(node.input(0), add_dims(heads, multiply_dims(2, shared)));
  return node.graph().add("split", {packed, node.graph().integers({heads, shared, shared})},
                          {{"axis", 1}}, 3);
}

/// `positions` is [batch, 1, length, 1].
Value rotated_heads(const Decomposition& node, Value heads, Value positions) {
  const Value cosines = node.input(cosines_input);
  const Value given = node.input(positions_input);
  return node.add("rotary_embedding",
                  {heads, cosines, node.input(sines_input),
                   given ? given : positions.apply("squeeze", {{"axes", Shape{1, 3}}})},
                  {{"interleaved", node.property<bool>("rotary_interleaved")},
                   {"rotated_depth", multiply_dims(2, cosines.dim(1))}});
}

/// The cache, grown to `total` if it is shorter, with the new heads from each item's start.
Value updated_cache(Value past, Value heads, Value starts, Value total) {
  const Graph graph = heads.graph();
  if (!past) {
    return heads;
  }
  const Value missing = graph.add("maximum", {total - size_along(past, 2), total.like(0)});
  const Value pads =
      graph.add("concat", {graph.integers({0}), with_trailing_axes(missing, 0, 1)}, {{"axis", 0}});
  const Value grown = graph.add("pad", {past, pads, Value(), graph.integers({2})});
  return graph.add("update_cache", {grown, heads, starts.apply("reshape", {{"shape", Shape{-1}}})});
}

/// A sink is one more score for each head, which takes its share of the softmax but has no value.
Value softmax_with_sinks(const Decomposition& node, Value scores) {
  const Value given = node.input(sinks_input);
  const Value sinks =
      given ? with_trailing_axes(cast_to(given, scores.dtype()), 1, 2) : scores.like(0);
  const Value shape = AxisSize::list(
      node.graph(), {AxisSize(scores, 0), AxisSize(scores, 1), AxisSize(scores, 2), 1});
  const Value extended =
      node.add("concat", {scores, node.add("broadcast", {sinks, shape})}, {{"axis", 3}});
  return first_entries(extended.apply("softmax"), 3, size_along(scores, 3));
}

Values decompose_group_query_attention(const Decomposition& node) {
  Values heads = group_query_heads(node);
  const Value total =
      cast_to(node.input(total_length_input), DType::int64).apply("reshape", {{"shape", Shape{}}});
  const Value lengths = per_item(node.input(last_positions_input)) + 1;
  // A first prompt that is padded on the right is longer than its length, and starts at 0.
  const Value starts = node.add("maximum", {lengths - size_along(heads[1], 2), lengths.like(0)});
  const Value positions = starts + query_positions(heads[0]);
  if (node.property<bool>("do_rotary")) {
    heads[0] = rotated_heads(node, heads[0], positions);
    heads[1] = rotated_heads(node, heads[1], positions);
  }
  const Value key_cache = updated_cache(node.input(past_keys_input), heads[1], starts, total);
  const Value value_cache = updated_cache(node.input(past_values_input), heads[2], starts, total);
  const Value keys = first_entries(key_cache, 2, total);
  HeadAttention attention(heads[0], keys, first_entries(value_cache, 2, total),
                          nonzero_scale(node));
  attention.cap_scores(node.property<double>("softcap"));
  attention.restrict_to(node.property<bool>("causal")
                            ? node.add("less_equal", {key_positions(keys), positions})
                            : node.add("less", {key_positions(keys), lengths}));
  if (const auto window = node.property<double>("local_window_size"); window >= 0) {
    attention.restrict_to(node.add("greater", {key_positions(keys), positions - window}));
  }
  if (const Value bias = node.input(score_bias_input)) {
    attention.add_bias(first_entries(bias, 3, total));
  }
  const Value result = node.input(sinks_input) || node.property<std::int64_t>("smooth_softmax") == 1
                           ? attention.mix(softmax_with_sinks(node, attention.biased_scores()))
                           : attention.result();
  return {cast_to(join_heads(result), heads[0].dtype()), key_cache, value_cache};
}

}  // namespace

void define_group_query_attention(Registry& registry) {
  registry
      .op("microsoft.GroupQueryAttention",
          "Causal attention of grouped heads, with rotary positions and a cache of ragged lengths")
      .inputs({"q", "k?", "v?", "past_keys?", "past_values?", "last_positions?", "total_length?",
               "cosines?", "sines?", "positions?", "score_bias?", "sinks?"})
      .outputs(1, 3)
      .required_property("num_heads", PropertyKind::integer)
      .at_least(1)
      .required_property("kv_num_heads", PropertyKind::integer)
      .at_least(1)
      .property("scale", PropertyKind::real)
      .property("softcap", 0.0)
      .property("causal", true)
      .property("local_window_size", -1)
      .property("do_rotary", false)
      .property("rotary_interleaved", false)
      .property("smooth_softmax", 0)
      .decompose(decompose_group_query_attention);
}

}  // namespace opdock::ops
