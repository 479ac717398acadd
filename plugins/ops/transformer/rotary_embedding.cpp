// Rotary position embeddings (RoPE): pairs of each head's features are rotated by angles that
// depend on the position.
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

/// The angles of each token, in a shape that broadcasts against half of x.
Value angle_table(const Decomposition& node, std::size_t index, std::int64_t head_axis) {
  Value table = node.input(index);
  if (Value positions = node.input(3)) {
    // The reshape refuses one position for several tokens.
    positions = reshape_to(positions, {AxisSize(positions, 0), AxisSize(node.input(0), -2)});
    table = gather(table, checked_non_negative(positions, "a position"));
  }
  require(table.rank() == 3, "expected angles [batch, length, pairs], but got shape ",
          table.shape());
  return unsqueeze(widened(table), {head_axis});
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
  return cast_to(reshape_like(x, input), input.dtype());
}

}  // namespace

OPDOCK_REGISTER(rotary_embedding, registry) {
  registry.op("rotary_embedding", "Turns pairs of each head's features by their position's angles")
      .inputs({"x", "cosines", "sines", "positions?"})
      .property("heads", 0)
      .property("rotated_depth", 0)
      .at_least(0)
      .property("interleaved", false)
      .decompose(decompose_rotary_embedding);
}

}  // namespace opdock::ops
