// The models that these tests stress.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <opdock/compose/subgraph.hpp>

#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {

using Function = std::function<Value(Value)>;

/// The model y = body(x).
inline Model model_of(const Runtime& runtime, const Function& body,
                      const Type& input = DType::float32) {
  return runtime.build(
      [&](Graph graph) { graph.add_output("y", body(graph.add_input("x", input))); });
}

/// Applies `body` to x as many times as the input `count` says. With `collects` it gives every
/// iteration's result, stacked.
inline Model loop_model(const Runtime& runtime, const Function& body, bool collects = false) {
  return runtime.build([&](Graph graph) {
    const Value count = graph.add_input("count", Type(DType::int64, {}));
    const Tensor step = subgraph_of(graph, 3, [&](Graph, const Values& in) {
      const Value next = body(in[2]);
      return collects ? Values{in[1], next, next} : Values{in[1], next};
    });
    const Values inputs{count, {}, graph.add_input("x")};
    graph.add_output("y", graph.add("loop", inputs, {{"body", step}}, collects ? 2 : 1).back());
  });
}

inline Tensors loop_inputs(std::int64_t count, const Tensor& x) {
  return {{"count", Tensor::of(count)}, {"x", x}};
}

inline constexpr std::int64_t endless = INT64_MAX;

/// A convolution, a product, attention and a data-dependent size, for images of [?, 4, ?, ?].
inline Model mixed_network(const Runtime& runtime) {
  const Function network = [](Value x) {
    const Graph graph = x.graph();
    const auto weight = [&](const Shape& shape, std::uint32_t seed) {
      return graph.add_weight(message("w", seed), noise(shape, seed, -0.3F, 0.3F));
    };
    const Value features = graph.add("convolution", {x, weight({16, 4, 3, 3}, 1)}).apply("relu");
    const Value tokens = features.apply("permute", {{"order", Shape{0, 2, 3, 1}}});
    const Value queries = graph.add("matmul", {tokens, weight({16, 16}, 2)}).apply("tanh");
    const Value keys = tokens.apply("permute", {{"order", Shape{0, 1, 3, 2}}});
    const Value mixed =
        graph.add("matmul", {graph.add("matmul", {queries, keys}).apply("softmax"), tokens});
    const Value positives = graph.add("greater", {x, x.like(0)}).apply("nonzero");
    return mixed + graph.add("cast_like", {positives, x}).apply("sum");
  };
  return model_of(runtime, network,
                  Type(DType::float32, {unknown_dim, 4, unknown_dim, unknown_dim}));
}

}  // namespace opdock::test
