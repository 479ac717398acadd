// Short ways to write the formulas of gradient rules on batches of matrices.
#pragma once

#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/graph.hpp>
#include <opdock/shapes/sizes.hpp>
#include <utility>

namespace opdock::ops {

/// op(a) op(b), where a flag makes op the transpose.
inline Value times(Value a, Value b, bool transpose_a = false, bool transpose_b = false) {
  return a.graph().add("matmul", {a, b},
                       {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
}
/// a^T b
inline Value inner_products(Value a, Value b) { return times(a, b, true, false); }
/// a b^T
inline Value outer_products(Value a, Value b) { return times(a, b, false, true); }

inline Value transpose_of(Value matrices) {
  Shape order = axis_range(0, matrices.rank());
  std::swap(order[order.size() - 2], order.back());
  return permute(matrices, order);
}

/// With its diagonal, or with `gap` 1 without.
inline Value triangle_of(Value matrices, bool upper, std::int64_t gap = 0) {
  const Graph graph = matrices.graph();
  return graph.add("trilu", {matrices, graph.constant(Tensor::of(upper ? gap : -gap))},
                   {{"upper", upper}});
}
inline Value lower_of(Value matrices, std::int64_t gap = 0) {
  return triangle_of(matrices, false, gap);
}
inline Value upper_of(Value matrices, std::int64_t gap = 0) {
  return triangle_of(matrices, true, gap);
}

/// The identity with as many columns as the matrices have.
inline Value identity_for(Value matrices) {
  const std::int64_t order = matrices.dim(-1);
  return matrices.like(0).apply("broadcast", {{"shape", Shape{order, order}}}).apply("eye_like");
}

}  // namespace opdock::ops
