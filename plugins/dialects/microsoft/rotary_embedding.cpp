// ONNX Runtime's RotaryEmbedding.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/registration.hpp>

namespace opdock::dialects {
namespace {

/// The table of cosines or sines may be as wide as half a head though fewer features are rotated.
/// ONNX Runtime then reads it as if its rows were only as wide as those need.
Value in_narrow_rows(Value cache, std::int64_t rotated_depth) {
  require(cache.rank() == 2, "expected a cache [positions, pairs], but got shape ", cache.shape());
  const std::int64_t pairs = rotated_depth / 2;
  if (pairs <= 0 || cache.dim(1) <= pairs) {
    return cache;
  }
  const AxisSize rows(cache, 0);
  const Value used = first_entries(flattened(cache), 0, (rows * pairs).value(cache.graph()));
  return reshape_to(used, {rows, pairs});
}

Value decompose_microsoft_rotary_embedding(const Decomposition& node) {
  const Value x = node.input(0);
  Value positions = node.input(1);
  if (positions.rank() < 2) {  // Only the position of the first token.
    positions =
        unsqueeze(positions + positions_along(x, -2).apply("squeeze", {{"axes", Shape{1}}}), {0});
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

OPDOCK_REGISTER(rotary_embedding, registry) {
  registry.op("microsoft.RotaryEmbedding", "rotary_embedding at these positions, or from one on")
      .inputs({"x", "positions", "cosines", "sines"})
      .property("num_heads", 0)
      .property("rotary_embedding_dim", 0)
      .property("interleaved", false)
      .decompose(decompose_microsoft_rotary_embedding);
}

}  // namespace opdock::dialects
