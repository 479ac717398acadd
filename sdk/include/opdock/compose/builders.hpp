// One call for each common primitive, for writing decompositions and gradient rules. Each function
// adds nodes to the graph of its arguments. A negative axis counts from the end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <opdock/graph.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>

namespace opdock {

/// An int64 constant of rank 0.
inline Value int64_constant(Graph graph, std::int64_t number) {
  return graph.constant(Tensor::of(number));
}

/// x in a shape that is known at compile time. One size may be -1. See also reshape_to.
inline Value reshape(Value x, const Shape& shape) { return x.apply("reshape", {{"shape", shape}}); }

/// All elements of x, at rank 1.
inline Value flattened(Value x) { return reshape(x, {-1}); }

/// x in the shape that `model` has at run time.
inline Value reshape_like(Value x, Value model) {
  return x.graph().add("reshape", {x, model.apply("shape_of")});
}

/// x repeated to the shape that `model` has at run time.
inline Value broadcast_like(Value x, Value model) {
  return x.graph().add("broadcast", {x, model.apply("shape_of")});
}

/// Inserts axes of size 1 at these positions of the result.
inline Value unsqueeze(Value x, const Shape& axes) {
  return x.apply("unsqueeze", {{"axes", axes}});
}

/// Appends `count` axes of size 1 to a value of rank `rank`.
inline Value with_trailing_axes(Value x, std::size_t rank, std::size_t count) {
  return count == 0 ? x : unsqueeze(x, axis_range(rank, rank + count));
}

/// Axis i of the result is axis order[i] of x.
inline Value permute(Value x, const Shape& order) { return x.apply("permute", {{"order", order}}); }

/// Joins one or more tensors along an axis.
inline Value concat(const Values& parts, std::int64_t axis = 0) {
  return parts.front().graph().add("concat", parts, {{"axis", axis}});
}

/// The slices of x that `indices` name along an axis, as numpy.take.
inline Value gather(Value x, Value indices, std::int64_t axis = 0) {
  return x.graph().add("gather", {x, indices}, {{"axis", axis}});
}

/// Slice `index` along an axis, which the result lacks.
inline Value gather_at(Value x, std::int64_t axis, std::int64_t index) {
  return gather(x, int64_constant(x.graph(), index), axis);
}

/// The first `count` slices along an axis. `count` is an int64 of rank 0.
inline Value first_entries(Value x, std::int64_t axis, Value count) {
  const Graph graph = x.graph();
  return graph.add("slice",
                   {x, graph.integers({0}), unsqueeze(count, {0}), graph.integers({axis})});
}

/// Adds zeros at both ends of an axis. A negative count crops.
inline Value pad_along(Value x, std::int64_t axis, std::int64_t before, std::int64_t after) {
  const Graph graph = x.graph();
  return graph.add("pad", {x, graph.integers({before, after}), Value(), graph.integers({axis})});
}

/// Element i along the axis is element i + distance of x, or 0 beyond its ends.
inline Value shift_along(Value x, std::int64_t axis, std::int64_t distance) {
  return pad_along(x, axis, -distance, distance);
}

/// 0, 1, 2, ... below `limit`, which has rank 0.
inline Value positions_below(Value limit) {
  return limit.graph().add("range", {limit.like(0), limit, limit.like(1)});
}

/// The same for a tensor of one element and any rank.
inline Value arange(Value limit) { return positions_below(reshape(limit, {})); }

/// 0, 1, 2, ... as a constant that has `later_axes` axes of size 1 after its own.
inline Value constant_iota(Graph graph, std::int64_t count, std::size_t later_axes, DType dtype) {
  Shape shape = Shape::filled(later_axes + 1, 1);
  shape[0] = count;
  const Tensor numbers(DType::int64, shape);
  std::iota(numbers.data<std::int64_t>(), numbers.data<std::int64_t>() + count, std::int64_t{0});
  return graph.constant(numbers.cast(dtype));
}

/// Reduces by "sum", "mean", "max", "min", "prod", "any" or "all". No axes reduce nothing.
inline Value reduce_along(std::string_view kind, Value x, const Shape& axes,
                          bool keep_dims = false) {
  return x.apply("reduce", {{"kind", kind}, {"axes", axes}, {"keep_dims", keep_dims}});
}

/// x limited to [low, high].
inline Value clip(Value x, double low, double high) {
  return x.graph().add("clip", {x, x.like(low), x.like(high)});
}

}  // namespace opdock
