// Building blocks of gradient rules, for reverse-mode autodiff of ops that move or select elements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/rewrite.hpp>

namespace opdock {

/// The gradient rule of an op that returns input 0 unchanged.
inline Value identity_gradient(const Backward& node) { return node.grad(0); }

/// The gradient of x where none flows: zeros in its shape, or in that of its items.
inline Value zero_gradient_like(Value x) { return x.apply("gradient_zero"); }

/// The gradient of an output, or zeros if none flows to it.
inline Value gradient_or_zeros(const Backward& node, std::size_t output) {
  return node.grad(output) ? node.grad(output) : zero_gradient_like(node.output(output));
}

/// Sums a gradient over the axes along which x was broadcast, which gives it the shape of x.
inline Value unbroadcast(Value gradient, Value x) {
  return x.graph().add("gradient_fit", {gradient, x});
}

/// The size of an axis of x, as a list of one int64.
inline Value extent_along(Value x, std::size_t axis) {
  return x.apply("shape_of", {{"start", axis}, {"end", axis + 1}});
}

/// The gradient of `gather` from an axis of size `extent`, a list of one int64: zeros, with each
/// slice added at its index.
inline Value scatter_add_along(Value slices, Value indices, std::size_t axis, Value extent) {
  // Moves the axes [middle, last) in front of those before them.
  const auto rotated = [](Value x, std::size_t middle, std::size_t last) {
    Shape order = axis_range(0, x.rank());
    std::rotate(order.begin(), order.begin() + middle, order.begin() + last);
    return std::is_sorted(order.begin(), order.end()) ? x : permute(x, order);
  };
  const Graph graph = slices.graph();
  const Value rows = rotated(slices, axis, axis + indices.rank());
  const Value shape = concat({extent, rows.apply("shape_of", {{"start", indices.rank()}})});
  const Value sums = graph.add(
      "scatter_nd", {graph.add("broadcast", {rows.like(0), shape}), unsqueeze(indices, {-1}), rows},
      {{"reduction", "add"}});
  return rotated(sums, 1, axis + 1);
}

/// The gradient of `gather_elements` from x: zeros, with each element added at its index.
inline Value scatter_add_elements(Value elements, Value indices, std::int64_t axis, Value x) {
  return x.graph().add("scatter_elements", {zero_gradient_like(x), indices, elements},
                       {{"axis", axis}, {"reduction", "add"}});
}

/// Zeros of this shape, with each value added at its row-major position. Position -1 drops it.
inline Value scatter_add_flat(Value values, Value positions, const Shape& shape) {
  const Graph graph = values.graph();
  const std::int64_t count = element_count(shape);
  const Value zeros = graph.add("broadcast", {values.like(0)}, {{"shape", Shape{count + 1}}});
  const Value sums = graph.add("scatter_elements", {zeros, flattened(positions), flattened(values)},
                               {{"reduction", "add"}});
  return reshape(graph.add("slice", {sums, graph.integers({0}), graph.integers({count})}), shape);
}

}  // namespace opdock
