// A small transformer encoder with a padding mask, spelled as exporters spell it.
#pragma once

#include <functional>
#include <limits>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/runtime.hpp>
#include <vector>

#include "support/tensors.hpp"

namespace opdock::test {

/// Its inputs are `ids` and `mask`, both int64 [batch, length].
struct PaddedEncoder {
  static constexpr std::int64_t width = 8;
  static constexpr std::int64_t vocabulary = 20;

  enum class Masking : std::uint8_t { multiplied, chosen, overwritten, causal, biased };
  /// Gives the output from the hidden states and the mask.
  using Head = std::function<Value(Value, Value)>;

  static Value first_token(Value hidden, Value /*mask*/) { return gather_at(hidden, 1, 0); }
  static Value last_token(Value hidden, Value /*mask*/) { return gather_at(hidden, 1, -1); }
  static Value all_tokens(Value hidden, Value /*mask*/) { return hidden; }
  static Value masked_sum(Value hidden, Value mask) {
    const Value weights = broadcast_like(unsqueeze(mask, {2}), hidden);
    return reduce_along("sum", hidden * weights.apply("cast", {{"to", DType::float32}}), {1});
  }

  /// Ids for a mask. They differ at the padded positions too.
  static Tensors inputs(const Shape& shape, const std::vector<std::int64_t>& mask) {
    return {{"ids", noise(shape, 7, 0, vocabulary - 1).cast(DType::int64)},
            {"mask", integers(shape, mask)}};
  }

  Model build(const Runtime& runtime) const {
    return runtime.build([&](Graph graph) {
      const Value ids = graph.add_input("ids", Type(DType::int64, declared));
      const Value mask = graph.add_input("mask", Type(DType::int64, declared));
      const Value positions = arange(ids.apply("shape_of", {{"start", 1}}));
      Value x = gather(graph.constant(table), ids) +
                gather(graph.constant(noise({64, width}, 2)), positions);
      x = x.apply("layer_norm");
      for (std::uint32_t layer = 0; layer < 2; ++layer) {
        x = (attended(x, ids, mask, 10 * layer) + x).apply("layer_norm");
        x = (linear(between(x), (10 * layer) + 5).apply("gelu") + x).apply("layer_norm");
      }
      graph.add_output("y", head(x, mask));
    });
  }

  Head head = masked_sum;
  Masking masking = Masking::multiplied;
  double penalty = std::numeric_limits<float>::lowest();
  Shape declared{unknown_dim, unknown_dim};
  /// A factor on the weights of the queries.
  float sharpness = 1;
  Tensor table = noise({vocabulary, width}, 1);
  /// Comes after each attention.
  std::function<Value(Value)> between = [](Value x) { return x; };

 private:
  static Value linear(Value x, std::uint32_t seed, float factor = 1) {
    const Graph graph = x.graph();
    return graph.add("matmul", {x, graph.constant(noise({width, width}, seed, -factor, factor))}) +
           graph.constant(noise({width}, seed + 100));
  }

  Value masked(Value scores, Value ids, Value mask) const {
    const Value keys = unsqueeze(mask, {1, 2});
    const Value positions = arange(ids.apply("shape_of", {{"start", 1}}));
    const Value distances = unsqueeze(positions, {1}) - positions;
    const Value zero = ids.graph().constant(Tensor::of(0.0F));
    const Value fill = ids.graph().constant(Tensor::of(static_cast<float>(penalty)));
    Value is_seen = compare(keys, "not_equal", 0);
    switch (masking) {
      case Masking::multiplied:
        return scores + ((1 - keys.apply("cast", {{"to", DType::float32}})) * fill);
      case Masking::overwritten:
        return where(broadcast_like(is_seen, scores), scores, fill);
      case Masking::causal:
        is_seen = logical_and(is_seen, compare(distances, "greater_equal", 0));
        break;
      case Masking::biased:
        scores = scores + (distances.apply("cast", {{"to", DType::float32}}) * 0.1);
        break;
      case Masking::chosen:
        break;
    }
    return scores + where(is_seen, zero, fill);
  }

  Value attended(Value x, Value ids, Value mask, std::uint32_t seed) const {
    const Graph graph = x.graph();
    const auto reshaped = [&](Value value, const Shape& last) {
      return graph.add("reshape",
                       {value, concat({x.apply("shape_of", {{"end", 2}}), graph.integers(last)})},
                       {{"copy_zeros", true}});
    };
    const Value q = permute(reshaped(linear(x, seed + 1, sharpness), {-1, 4}), {0, 2, 1, 3});
    const Value k = permute(reshaped(linear(x, seed + 2), {-1, 4}), {0, 2, 3, 1});
    const Value v = permute(reshaped(linear(x, seed + 3), {-1, 4}), {0, 2, 1, 3});
    const Value weights = masked(graph.add("matmul", {q, k}) / 2, ids, mask).apply("softmax");
    const Value mixed = permute(graph.add("matmul", {weights, v}), {0, 2, 1, 3});
    return linear(reshaped(mixed, {width}), seed + 4);
  }
};

}  // namespace opdock::test
