// Writing to a KV cache, and making room in one.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>
#include <vector>

namespace opdock::ops {
namespace {

void infer_grown_cache(const Inference& node) {
  const DType dtype = require_dtype(node.dtype(0), is_float);
  require(node.dtype(1) == DType::int64 && node.dtype(2) == DType::int64,
          "the lengths and the capacity must be int64");
  node.set_output(0, dtype);
  Shape shape = node.shape(0);
  require(shape.size() == 4, "expected a cache [batch, heads, length, depth], but got ", shape);
  const std::int64_t capacity = std::exchange(shape[2], unknown_dim);
  node.set_output(0, dtype, shape);
  const Shape lengths = node.shape(1);
  require(lengths.size() == 1 && may_equal(lengths[0], shape[0]), "a batch of ", shape[0],
          " needs as many lengths, but got shape ", lengths);
  shape[2] = std::max(node.constant(2).scalar<std::int64_t>(), capacity);
  if (is_known(capacity)) {
    node.set_output(0, dtype, shape);
  }
}

void run_grown_cache(const Call& call) {
  const TensorView past = call.input(0);
  const TensorView grown = call.output(0);
  if (grown.size() == 0) {
    return;
  }
  const auto* lengths = call.input(1).data<std::int64_t>();
  const auto row_bytes = static_cast<std::int64_t>(size_of(past.dtype())) * past.dim(3);
  const std::int64_t head_bytes = grown.dim(2) * row_bytes;
  const auto copy_heads = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t head = begin; head < end; ++head) {
      const auto kept = std::clamp<std::int64_t>(lengths[head / past.dim(1)], 0, past.dim(2));
      std::byte* to = grown.bytes() + (head * head_bytes);
      std::fill(std::copy_n(past.bytes() + (head * past.dim(2) * row_bytes), kept * row_bytes, to),
                to + head_bytes, std::byte{0});
    }
  };
  call.threads().parallel_for(past.dim(0) * past.dim(1), grain_for(head_bytes / 4), copy_heads);
}

Value grown_cache_gradient(const Backward& node) {
  const Value cleared =
      node.graph().add("grown_cache", {node.grad(0), node.input(1), node.input(2)});
  return first_entries(cleared, 2, size_along(node.input(0), 2));
}

Value decompose_update_cache(const Decomposition& node) {
  const Value cache = node.input(0);
  const Value update = node.input(1);
  const auto axis = static_cast<std::int64_t>(indexed_axis(node, cache.rank()));
  require(axis != 0, "the sequence axis cannot be the batch axis");
  Shape expected = cache.shape();
  const std::int64_t capacity = std::exchange(expected[axis], unknown_dim);
  require(std::ranges::equal(update.shape(), expected, may_equal), "the updates must have shape ",
          expected, ", but have ", update.shape());
  require(!is_known(capacity) || update.shape()[axis] <= capacity, "an update of shape ",
          update.shape(), " is longer than a cache of shape ", cache.shape());

  Value positions = positions_along(update, axis);
  if (const Value starts = node.input(2)) {
    positions = positions + with_trailing_axes(
                                reshape_to(checked_non_negative(starts, "a start"), {{cache, 0}}),
                                1, cache.rank() - 1);
  }
  if (node.property<std::string_view>("mode") == "circular") {
    positions = node.add("mod", {positions, size_along(cache, axis)});
  }
  std::vector<AxisSize> sizes;
  for (const std::int64_t other : axis_range(0, cache.rank())) {
    sizes.emplace_back(other == axis ? update : cache, other);
  }
  const Value indices = node.add("broadcast", {positions, AxisSize::list(node.graph(), sizes)});
  return node.add("scatter_elements", {cache, indices, update}, {{"axis", axis}});
}

}  // namespace

OPDOCK_REGISTER(kv_cache, registry) {
  registry
      .op("grown_cache",
          "A KV cache with room for at least `capacity` positions, and zeros beyond each batch "
          "item's length")
      .internal()
      .inputs({"cache", "lengths", "capacity"})
      .infer(infer_grown_cache)
      .kernel(run_grown_cache)
      .gradient(grown_cache_gradient);
  registry
      .op("update_cache", "The KV cache with an update along an axis, from each batch item's start")
      .inputs({"cache", "update", "starts?"})
      .property("axis", -2)
      .property("mode", "linear")
      .one_of({"linear", "circular"})
      .annotate("moves_elements", true)
      .decompose(decompose_update_cache);
}

}  // namespace opdock::ops
