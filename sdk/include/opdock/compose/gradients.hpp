// The ways in which gradients travel back to the elements that an op moved.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/rewrite.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock {

/// The rule of an op that passes input 0 on as it is.
inline Value pass_gradient_on(const Backward& node) { return node.grad(0); }

inline Value zeros_shaped_like(Value x) { return x.apply("gradient_zero"); }

/// The gradient of an output, with zeros if none flows.
inline Value gradient_or_zeros(const Backward& node, std::size_t output) {
  return node.grad(output) ? node.grad(output) : zeros_shaped_like(node.output(output));
}

/// Sums over the axes along which x was broadcast.
inline Value summed_to(Value gradient, Value x) {
  return x.graph().add("gradient_fit", {gradient, x});
}

inline Value in_shape_of(Value elements, Value x) {
  return x.graph().add("reshape", {elements, x.apply("shape_of")});
}

inline Value repeated_like(Value elements, Value x) {
  return x.graph().add("broadcast", {elements, x.apply("shape_of")});
}

/// Zeros are added at each end of an axis; a negative count crops.
inline Value padded_along(Value x, std::int64_t axis, std::int64_t before, std::int64_t after) {
  const Graph graph = x.graph();
  return graph.add("pad", {x, graph.integers({before, after}), Value(), graph.integers({axis})});
}

/// Element i of the result is element i + distance of x, or 0 beyond its ends.
inline Value shifted_along(Value x, std::int64_t axis, std::int64_t distance) {
  return padded_along(x, axis, -distance, distance);
}

/// The size of an axis of x, as a list of one int64.
inline Value extent_along(Value x, std::size_t axis) {
  return x.apply("shape_of", {{"start", axis}, {"end", axis + 1}});
}

/// 0, 1, 2, ... below an int64 of one element.
inline Value positions_before(Value limit) {
  const Value end = limit.apply("reshape", {{"shape", Shape{}}});
  return limit.graph().add("range", {end.like(0), end, end.like(1)});
}

/// Moves the axes from `middle` up to `last` in front of those before them.
inline Value with_axes_in_front(Value x, std::size_t middle, std::size_t last) {
  Shape order = axis_range(0, x.rank());
  std::rotate(order.begin(), order.begin() + middle, order.begin() + last);
  return std::is_sorted(order.begin(), order.end()) ? x : x.apply("permute", {{"order", order}});
}

/// Undoes a gather from an axis of size `extent`: adds each slice to the place that it came from.
inline Value added_back_along(Value slices, Value indices, std::size_t axis, Value extent) {
  const Graph graph = slices.graph();
  const Value rows = with_axes_in_front(slices, axis, axis + indices.rank());
  const Value shape = graph.add(
      "concat", {extent, rows.apply("shape_of", {{"start", indices.rank()}})}, {{"axis", 0}});
  const Value sums = graph.add("scatter_nd",
                               {graph.add("broadcast", {rows.like(0), shape}),
                                indices.apply("unsqueeze", {{"axes", Shape{-1}}}), rows},
                               {{"reduction", "add"}});
  return with_axes_in_front(sums, 1, axis + 1);
}

/// Undoes gather_elements from x.
inline Value added_back_to_elements(Value elements, Value indices, std::int64_t axis, Value x) {
  return x.graph().add("scatter_elements", {zeros_shaped_like(x), indices, elements},
                       {{"axis", axis}, {"reduction", "add"}});
}

}  // namespace opdock
