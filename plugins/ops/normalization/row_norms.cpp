// Normalisations over the last axes, as transformers use them.
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

Values decompose_rms_norm(const Decomposition& node) {
  const Value x = widened(node.input(0));
  const Value scale = node.input(1);
  require(may_broadcast_to(scale.shape(), x.shape()), "a scale of shape ", scale.shape(),
          " does not broadcast to ", x.shape());
  const std::size_t axis = normalize_axis(node.property<std::int64_t>("axis"), x.rank());
  const Value mean_square = (x * x).apply(
      "reduce", {{"kind", "mean"}, {"axes", axis_range(axis, x.rank())}, {"keep_dims", true}});
  const Value factor =
      (mean_square + node.property<double>("epsilon")).apply("sqrt").apply("reciprocal");
  return {no_larger_than(cast_to(x * factor * cast_to(scale, x.dtype()), scale.dtype()), x),
          cast_to(factor, DType::float32)};
}

Value skip_sum(const Decomposition& node, Value bias) {
  const Value x = node.input(0);
  require(may_broadcast_to(node.input(1).shape(), x.shape()), "a skip of shape ",
          node.input(1).shape(), " does not broadcast to ", x.shape());
  const Value sum = x + node.input(1);
  return bias ? sum + as_long_as(bias, x, -1, "a bias") : sum;
}

/// An input with an entry for each feature of x.
Value per_feature(const Decomposition& node, std::size_t index, Value x) {
  return as_long_as(node.input(index), x, -1, "a scale and a shift");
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
  const Value mean = node.add("broadcast", {outputs[1].like(0), outputs[1].apply("shape_of")});
  return {no_larger_than(outputs[0], node.input(0)), mean, outputs[1], sum};
}

/// How many tokens of each sequence the mask keeps, or zeros without one.
Value kept_token_counts(Value ids, Value mask) {
  if (mask) {
    const Value is_kept = mask.graph().add("equal", {mask, mask.like(1)});
    return cast_to(is_kept, mask.dtype()).apply("reduce", {{"axes", Shape{1}}});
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
    return node.add("gather", {node.input(table), rows});
  };
  const auto given = [&](std::size_t input) {
    return node.input(input) ? not_negative(node.input(input)) : Value();
  };
  Value sum = look_up(2, given(0)) + look_up(3, node.input(8) ? given(8) : positions_along(ids, 1));
  if (node.input(1) || node.input(4)) {
    sum = sum + look_up(4, given(1));
  }
  return {node.add("layer_norm", {sum, per_feature(node, 5, sum), per_feature(node, 6, sum)},
                   node.properties()),
          kept_token_counts(ids, node.input(7)), sum};
}

}  // namespace

void define_row_norms(Registry& registry) {
  registry
      .op("rms_norm",
          "scale * x over its root mean square from `axis` on, and on request 1 over that root")
      .inputs({"x", "scale"})
      .outputs(1, 2)
      .property("axis", -1)
      .property("epsilon", 1e-5)
      .decompose(decompose_rms_norm);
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
}

}  // namespace opdock::ops
