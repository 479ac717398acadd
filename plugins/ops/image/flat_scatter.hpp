// The gradient of ops that pick cells.
#pragma once

#include <opdock/graph.hpp>

namespace opdock::ops {

/// Zeros of this shape, to which each value is added at its row-major position. One at -1 is
/// dropped.
inline Value added_at(Value values, Value positions, const Shape& shape) {
  const Graph graph = values.graph();
  const std::int64_t count = element_count(shape);
  const Properties flat{{"shape", Shape{-1}}};
  const Value zeros = graph.add("broadcast", {values.like(0)}, {{"shape", Shape{count + 1}}});
  const Value sums = graph.add(
      "scatter_elements", {zeros, positions.apply("reshape", flat), values.apply("reshape", flat)},
      {{"reduction", "add"}});
  return graph.add("slice", {sums, graph.integers({0}), graph.integers({count})})
      .apply("reshape", {{"shape", shape}});
}

}  // namespace opdock::ops
