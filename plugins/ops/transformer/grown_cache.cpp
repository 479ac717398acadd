// Makes room in a KV cache, and clears what it does not hold yet, in one pass.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/shapes/sizes.hpp>
#include <vector>

#include "definitions.hpp"
#include "heads.hpp"

namespace opdock::ops {
namespace {

void infer_grown_cache(const Inference& node) {
  const DType dtype = supported(node.dtype(0), is_float);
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

}  // namespace

void define_grown_cache(Registry& registry) {
  registry
      .op("grown_cache",
          "A KV cache with room for at least `capacity` positions, and zeros beyond each batch "
          "item's length")
      .inputs({"cache", "lengths", "capacity"})
      .infer(infer_grown_cache)
      .kernel(run_grown_cache)
      .gradient(grown_cache_gradient);
}

}  // namespace opdock::ops
