// ONNX Runtime's fused normalisations: with a skip connection, with BERT's embeddings, and
// GroupNorm.
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

namespace opdock::dialects {
namespace {

Value skip_sum(const Decomposition& node, Value bias) {
  const Value x = node.input(0);
  require(may_broadcast_to(node.input(1).shape(), x.shape()), "a skip of shape ",
          node.input(1).shape(), " does not broadcast to ", x.shape());
  const Value sum = x + node.input(1);
  return bias ? sum + checked_length(bias, x, -1, "a bias") : sum;
}

/// An input with an entry for each feature of x.
Value per_feature(const Decomposition& node, std::size_t index, Value x) {
  return checked_length(node.input(index), x, -1, "a scale and a shift");
}

Values decompose_skip_layer_norm(const Decomposition& node) {
  const Value sum = skip_sum(node, node.input(4));
  Values outputs = node.graph().add("onnx.LayerNormalization",
                                    {sum, per_feature(node, 2, sum), per_feature(node, 3, sum)},
                                    node.properties(), 3);
  outputs[0] = no_larger_than(outputs[0], node.input(0));
  outputs.push_back(sum);
  return outputs;
}

Values decompose_skip_rms_norm(const Decomposition& node) {
  const Value sum = skip_sum(node, node.input(3));
  const Values outputs =
      node.graph().add("rms_norm", {sum, per_feature(node, 2, sum)}, node.properties(), 2);
  const Value mean = broadcast_like(outputs[1].like(0), outputs[1]);
  return {no_larger_than(outputs[0], node.input(0)), mean, outputs[1], sum};
}

/// How many tokens of each sequence the mask keeps, or zeros without one.
Value kept_token_counts(Value ids, Value mask) {
  if (mask) {
    const Value is_kept = mask.graph().add("equal", {mask, mask.like(1)});
    return reduce_along("sum", cast_to(is_kept, mask.dtype()), {1});
  }
  const Graph graph = ids.graph();
  return graph.add("broadcast", {graph.constant(Tensor::of(std::int32_t{0})),
                                 ids.apply("shape_of", {{"end", 1}})});
}

Values decompose_embed_layer_norm(const Decomposition& node) {
  const Value ids = node.input(0);
  require(ids.rank() == 2, "expected ids [batch, length], but got shape ", ids.shape());
  const auto look_up = [&](std::size_t table, Value rows) {
    require(node.input(table) && rows, "an embedding table and its ids must come together");
    return gather(node.input(table), rows);
  };
  const auto given = [&](std::size_t input) {
    return node.input(input) ? checked_non_negative(node.input(input)) : Value();
  };
  Value sum = look_up(2, given(0)) + look_up(3, node.input(8) ? given(8) : positions_along(ids, 1));
  if (node.input(1) || node.input(4)) {
    sum = sum + look_up(4, given(1));
  }
  return {node.add("layer_norm", {sum, per_feature(node, 5, sum), per_feature(node, 6, sum)},
                   node.properties()),
          kept_token_counts(ids, node.input(7)), sum};
}

Value decompose_microsoft_group_norm(const Decomposition& node) {
  const bool is_last = node.property<bool>("channels_last");
  const auto reorder = [&](Value x, const Shape& order) { return is_last ? permute(x, order) : x; };
  const Value y =
      node.add("group_norm", {reorder(node.input(0), {0, 3, 1, 2}), node.input(1), node.input(2)},
               {{"groups", node.property<std::int64_t>("groups")},
                {"epsilon", node.property<double>("epsilon")}});
  return reorder(node.property<bool>("activation") ? y.apply("silu") : y, {0, 2, 3, 1});
}

}  // namespace

OPDOCK_REGISTER(normalization, registry) {
  registry
      .op("microsoft.SkipLayerNormalization",
          "layer_norm of x + skip + bias, its statistics, and that sum")
      .inputs({"x", "skip", "scale", "shift?", "bias?"})
      .outputs(1, 4)
      .property("epsilon", 1e-12)
      .decompose(decompose_skip_layer_norm);
  registry
      .op("microsoft.SkipSimplifiedLayerNormalization",
          "rms_norm of x + skip + bias, its statistics, and that sum")
      .inputs({"x", "skip", "scale", "bias?"})
      .outputs(1, 4)
      .property("epsilon", 1e-12)
      .decompose(decompose_skip_rms_norm);
  registry
      .op("microsoft.EmbedLayerNormalization",
          "layer_norm of the sum of BERT's embeddings, the sequence lengths, and that sum")
      .inputs({"ids", "segment_ids?", "words?", "positions?", "segments?", "scale?", "shift?",
               "mask?", "position_ids?"})
      .outputs(1, 3)
      .property("epsilon", 1e-12)
      .decompose(decompose_embed_layer_norm);
  registry.op("microsoft.GroupNorm", "group_norm in either layout, and on request silu")
      .inputs({"x", "scale", "bias"})
      .required_property("groups", PropertyKind::integer)
      .property("epsilon", 1e-5)
      .property("channels_last", true)
      .property("activation", false)
      .decompose(decompose_microsoft_group_norm);
}

}  // namespace opdock::dialects
