// ONNX's Attention and FlexAttention.
#include <limits>
#include <opdock/compose/attention.hpp>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <optional>
#include <vector>

namespace opdock::dialects {
namespace {

constexpr double excluded = -std::numeric_limits<double>::infinity();

std::optional<double> declared_scale(const Decomposition& node) {
  return node.has("scale") ? std::optional(node.property<double>("scale")) : std::nullopt;
}

Value heads_of(const Decomposition& node, std::size_t index, const char* count_name) {
  const Value x = node.input(index);
  if (x.rank() == 3) {
    return split_heads(x, node.property<std::int64_t>(count_name));
  }
  require(x.rank() == 4 && may_equal(x.shape()[1], node.property_or(count_name, unknown_dim)),
          "an input of shape ", x.shape(), " is not [batch, ", count_name, ", length, depth]");
  return x;
}

/// The mask as something to add to the scores. Keys beyond its end can be excluded.
Value additive_mask(const Decomposition& node, Value keys) {
  Value mask = node.input(3);
  const Value model = widened(keys);
  mask = mask.dtype() == DType::boolean
             ? node.add("where", {mask, model.like(0), model.like(excluded)})
             : cast_to(mask, model.dtype());
  if (!node.property<bool>("pads_mask") || mask.rank() == 0 ||
      same_dims(Shape{mask.shape().back()}, Shape{keys.shape()[2]})) {
    return mask;
  }
  const Value missing = size_along(keys, 2) - size_along(mask, -1);
  const Value growth = with_trailing_axes(node.add("maximum", {missing, missing.like(0)}), 0, 1);
  const Value pads = concat({node.graph().integers({0}), growth});
  return node.add("pad", {mask, pads, mask.like(excluded), node.graph().integers({-1})});
}

/// Only a mask or the keys' lengths can leave a query without keys.
Value zero_masked_rows(const Decomposition& node, const MultiHeadAttention& attention,
                       Value (MultiHeadAttention::*compute)() const) {
  return node.input(3) || node.input(6) ? attention.zero_masked_rows(compute)
                                        : (attention.*compute)();
}

/// The number of keys before the first query. With lengths, the queries are each item's last keys.
Value earlier_keys(const Decomposition& node, Value queries) {
  if (const Value lengths = node.input(6)) {
    return per_batch_item(lengths) - size_along(queries, 2);
  }
  return node.input(4) ? size_along(node.input(4), 2) : Value();
}

Value requested_scores(const Decomposition& node, const MultiHeadAttention& attention) {
  switch (const auto stage = node.property<std::int64_t>("qk_matmul_output_mode")) {
    case 0:
      return attention.raw_scores();
    case 1:
      return attention.capped_scores();
    case 2:
      return attention.biased_scores();
    case 3:
      return zero_masked_rows(node, attention, &MultiHeadAttention::weights);
    default:
      fail("qk_matmul_output_mode must be from 0 to 3, but is ", stage);
  }
}

Values decompose_onnx_attention(const Decomposition& node) {
  const Value past = node.input(4);
  require(!past == !node.input(5), "past keys and past values must come together");
  const Value queries = heads_of(node, 0, "q_num_heads");
  const Value keys = append_to_kv_cache(past, heads_of(node, 1, "kv_num_heads"));
  const Value values = append_to_kv_cache(node.input(5), heads_of(node, 2, "kv_num_heads"));
  MultiHeadAttention attention(queries, keys, values, declared_scale(node),
                               node.property<DType>("softmax_precision"));
  attention.set_softcap(node.property<double>("softcap"));
  if (node.input(3)) {
    attention.add_bias(additive_mask(node, keys));
  }
  if (node.property<bool>("is_causal")) {
    attention.make_causal(earlier_keys(node, queries));
  }
  if (const Value lengths = node.input(6)) {
    const Value count = size_along(keys, 2);
    const Value padding =
        checked_non_negative(count - per_batch_item(checked_non_negative(lengths, "a length")),
                             "the number of keys less a length");
    attention.apply_mask(node.add("less", {key_positions(keys), count - padding}));
  }
  const Value heads = zero_masked_rows(node, attention, &MultiHeadAttention::result);
  Values outputs{cast_to(node.input(0).rank() == 3 ? merge_heads(heads) : heads, queries.dtype()),
                 keys, values};
  if (node.output_count() > outputs.size()) {
    outputs.push_back(cast_to(requested_scores(node, attention), queries.dtype()));
  }
  return outputs;
}

Value decompose_flex_attention(const Decomposition& node) {
  const DType dtype = node.input(0).dtype();
  const DType precision = node.property_or("softmax_precision", widened(node.input(0)).dtype());
  const MultiHeadAttention attention(node.input(0), node.input(1), node.input(2),
                                     declared_scale(node), precision);
  if (!node.has("score_mod") && !node.has("prob_mod")) {
    return cast_to(attention.result(), dtype);
  }
  const auto modified = [&](Value x, const char* name) {
    Values inputs = node.inputs();
    inputs.erase(inputs.begin(), inputs.begin() + 2);
    inputs[0] = x;
    return node.has(name)
               ? node.add("modify_by_graph", inputs, {{"body", node.property<TensorView>(name)}})
               : x;
  };
  const Value scores = modified(cast_to(attention.raw_scores(), precision), "score_mod");
  return cast_to(attention.weighted_values(modified(scores.apply("softmax"), "prob_mod")), dtype);
}

void run_modify_by_graph(const Call& call) {
  std::vector<TensorView> inputs(call.input_count());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    inputs[index] = call.input(index);
  }
  const Tensor result = call.run_graph(call.property<TensorView>("body"), inputs, 1).front();
  require(result.shape() == inputs[0].shape(), "the subgraph must keep the shape ",
          inputs[0].shape(), ", but gives ", result.shape());
  call.output(0).copy_from(result);
}

Value decompose_modify_by_graph(const Decomposition& node) {
  const Value result =
      node.graph().add_subgraph(node.property<TensorView>("body"), node.inputs(), 1).front();
  require(result.known_shape() == node.input(0).known_shape(), "the subgraph must keep the shape ",
          node.input(0).shape(), ", but gives ", result.shape());
  return result;
}

}  // namespace

OPDOCK_REGISTER(attention, registry) {
  registry.op("onnx.Attention", "Attention of grouped heads, with masks and a growing KV cache")
      .inputs({"q", "k", "v", "mask?", "past_keys?", "past_values?", "key_lengths?"})
      .outputs(1, 4)
      .property("q_num_heads", PropertyKind::integer)
      .at_least(1)
      .property("kv_num_heads", PropertyKind::integer)
      .at_least(1)
      .property("scale", PropertyKind::real)
      .property("softcap", 0.0)
      .property("is_causal", false)
      .property("pads_mask", true)
      .property("softmax_precision", DType::float32)
      .property("qk_matmul_output_mode", 0)
      .decompose(decompose_onnx_attention);
  registry.op("onnx.FlexAttention", "Attention whose scores and weights pass through subgraphs")
      .inputs({"q", "k", "v", "captures?..."})
      .property("scale", PropertyKind::real)
      .property("softmax_precision", PropertyKind::dtype)
      .property("score_mod", PropertyKind::graph)
      .property("prob_mod", PropertyKind::graph)
      .decompose(decompose_flex_attention);
  registry.op("modify_by_graph", "What a subgraph makes of x, which keeps its dtype and shape")
      .internal()
      .inputs({"x", "captures?..."})
      .required_property("body", PropertyKind::graph)
      .trait(Trait::random)  // The subgraph may be.
      .infer([](const Inference& node) { node.set_output(0, node.input(0).without_contents()); })
      .kernel(run_modify_by_graph)
      .decompose(decompose_modify_by_graph);
}

}  // namespace opdock::dialects
