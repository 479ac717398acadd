// Rotary position embeddings: pairs of each head's features turn by angles of their position.
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>

#include "definitions.hpp"
#include "heads.hpp"

namespace opdock::ops {
namespace {

/// The angles of each token, in a shape that broadcasts against half of x.
Value angle_table(const Decomposition& node, std::size_t index, std::int64_t head_axis) {
  Value table = node.input(index);
  if (Value positions = node.input(3)) {
    // The reshape refuses one position for several tokens.
    positions = reshape_to(positions, {AxisSize(positions, 0), AxisSize(node.input(0), -2)});
    table = node.add("gather", {table, not_negative(positions, "a position")});
  }
  require(table.rank() == 3, "expected angles [batch, length, pairs], but got shape ",
          table.shape());
  return widened(table).apply("unsqueeze", {{"axes", Shape{head_axis}}});
}

/// Feature i of a head pairs with i + depth / 2, or with its neighbour if they are interleaved.
Value rotate_pairs(const Decomposition& node, Value x, std::int64_t head_axis) {
  Value cosines = angle_table(node, 1, head_axis);
  Value sines = angle_table(node, 2, head_axis);
  const Value shape = x.apply("shape_of");
  require(may_equal(multiply_dims(2, cosines.shape().back()), x.shape().back()), x.shape().back(),
          " features cannot turn by ", cosines.shape().back(), " angles");
  const bool is_interleaved = node.property<bool>("interleaved");
  if (is_interleaved) {
    x = x.apply("reshape", {{"shape", Shape{0, 0, 0, -1, 2}}, {"copy_zeros", true}});
    cosines = with_trailing_axes(cosines, 4, 1);
    sines = with_trailing_axes(sines, 4, 1);
  }
  const Properties last_axis{{"axis", -1}};
  const Values pair = node.graph().add("split", {x}, last_axis, 2);
  const Value turned = node.add(
      "concat", {(cosines * pair[0]) - (sines * pair[1]), (sines * pair[0]) + (cosines * pair[1])},
      last_axis);
  return node.add("reshape", {turned, shape});
}

Value decompose_rotary_embedding(const Decomposition& node) {
  const Value input = node.input(0);
  const bool is_joined = input.rank() == 3;
  require(is_joined || input.rank() == 4, "expected rank 3 or 4, but got shape ", input.shape());
  Value x = widened(input);
  if (is_joined) {
    const auto heads = node.property<std::int64_t>("heads");
    require(heads > 0, "an input of rank 3 needs the number of heads");
    x = x.apply("reshape", {{"shape", Shape{0, 0, heads, -1}}, {"copy_zeros", true}});
  }
  const std::int64_t head_axis = is_joined ? 2 : 1;
  const auto depth = node.property<std::int64_t>("rotated_depth");
  if (depth == 0 || depth == x.shape().back()) {
    x = rotate_pairs(node, x, head_axis);
  } else {
    const Properties last_axis{{"axis", -1}};
    const Values parts =
        node.graph().add("split", {x, node.graph().integers({depth, -1})}, last_axis, 2);
    x = node.add("concat", {rotate_pairs(node, parts[0], head_axis), parts[1]}, last_axis);
  }
  return cast_to(node.add("reshape", {x, input.apply("shape_of")}), input.dtype());
}

/// A cache may be as wide as half a head though fewer features turn. ONNX Runtime then reads it as
/// if its rows were only as wide as those need.
Value in_narrow_rows(Value cache, std::int64_t rotated_depth) {
  require(cache.rank() == 2, "expected a cache [positions, pairs], but got shape ", cache.shape());
  const std::int64_t pairs = rotated_depth / 2;
  if (pairs <= 0 || cache.dim(1) <= pairs) {
    return cache;
  }
  const AxisSize rows(cache, 0);
  const Value used = first_entries(cache.apply("reshape", {{"shape", Shape{-1}}}), 0,
                                   (rows * pairs).value(cache.graph()));
  return reshape_to(used, {rows, pairs});
}

Value decompose_microsoft_rotary_embedding(const Decomposition& node) {
  const Value x = node.input(0);
  Value positions = node.input(1);
  if (positions.rank() < 2) {  // Only the position of the first token.
    positions = (positions + positions_along(x, -2).apply("squeeze", {{"axes", Shape{1}}}))
                    .apply("unsqueeze", {{"axes", Shape{0}}});
  }
  auto heads = node.property<std::int64_t>("num_heads");
  if (heads == 0 && x.rank() == 3) {
    heads = x.dim(2) / std::max<std::int64_t>(multiply_dims(2, node.input(2).dim(1)), 1);
  }
  const auto depth = node.property<std::int64_t>("rotary_embedding_dim");
  return node.add(
      "rotary_embedding",
      {x, in_narrow_rows(node.input(2), depth), in_narrow_rows(node.input(3), depth), positions},
      {{"heads", heads},
       {"rotated_depth", depth},
       {"interleaved", node.property<bool>("interleaved")}});
}

}  // namespace

void define_rotary_embedding(Registry& registry) {
  registry.op("rotary_embedding", "Turns pairs of each head's features by their position's angles")
      .inputs({"x", "cosines", "sines", "positions?"})
      .property("heads", 0)
      .property("rotated_depth", 0)
      .at_least(0)
      .property("interleaved", false)
      .decompose(decompose_rotary_embedding);
  registry.op("microsoft.RotaryEmbedding", "rotary_embedding at these positions, or from one on")
      .inputs({"x", "positions", "cosines", "sines"})
      .property("num_heads", 0)
      .property("rotary_embedding_dim", 0)
      .property("interleaved", false)
      .decompose(decompose_microsoft_rotary_embedding);
}

}  // namespace opdock::ops
