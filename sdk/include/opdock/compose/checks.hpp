// Input validation for an op that accepts less than the ops that it decomposes into. Use the value
// that a check returns, or the check is dropped as dead code. A check that can be decided at
// compile time adds no node.
#pragma once

#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/graph.hpp>
#include <string_view>

namespace opdock {

/// Returns `result`. Fails unless the shapes of `checked` fit patterns such as "[m, k], [k, n]",
/// which docs/mappings.md describes.
inline Value with_shape_check(Value result, Values checked, std::string_view patterns) {
  checked.insert(checked.begin(), result);
  return result.graph().add("check_shapes", checked, {{"shapes", patterns}});
}

/// Returns `result`. Fails with the text `error` unless every bool of `conditions` is true.
inline Value with_assertion(Value result, Value conditions, std::string_view error) {
  const Value token = conditions.apply("assert_all", {{"message", error}});
  return token.is_constant() ? result : result.graph().add("guarded", {result, token});
}

/// Returns `integers`. Fails if one is negative, which the error calls `what`.
inline Value checked_non_negative(Value integers, const char* what = "an index") {
  return integers.apply("check_not_negative", {{"what", what}});
}

/// Returns `vector`, which may be absent. Fails unless it is as long as this axis of x.
inline Value checked_length(Value vector, Value x, std::int64_t axis, const char* what) {
  if (!vector) {
    return vector;
  }
  const Shape shape = vector.shape();
  const std::int64_t length = x.shape()[normalize_axis(axis, x.rank())];
  require(shape.size() == 1 && may_equal(shape[0], length), "expected ", what, " of ",
          Shape{length}, ", but got shape ", shape);
  const bool is_settled = is_known(shape[0]) && (is_known(length) || shape[0] != 1);
  return is_settled ? vector : reshape_to(vector, {AxisSize(x, axis)});
}

/// Returns `result`. Fails if broadcasting has made it larger than `model`.
inline Value no_larger_than(Value result, Value model) {
  const Type ours = result.type();
  const Type wanted = model.type();
  const bool is_settled = ours.ranked && wanted.ranked && same_dims(ours.shape, wanted.shape);
  return is_settled ? result : reshape_like(result, model);
}

/// Fails at compile time if the dtypes differ.
inline void require_same_dtype(Value x, Value y) {
  require(x.dtype() == y.dtype(), "the inputs must have one dtype, but got ", x.dtype(), " and ",
          y.dtype());
}

/// Fails if the dtypes or the shapes differ. The node is then compiled for each shape.
inline void require_same_type(Value x, Value y) {
  require_same_dtype(x, y);
  require(x.known_shape() == y.known_shape(), "the inputs must have one shape, but got ", x.shape(),
          " and ", y.shape());
}

/// Class indices [batch] as an int64 column, checked against scores [batch, classes].
inline Value label_column(Value scores, Value labels) {
  require(scores.rank() == 2 && labels.rank() == 1 && may_equal(scores.dim(0), labels.dim(0)),
          "expected [batch, classes] and [batch], but got shapes ", scores.shape(), " and ",
          labels.shape());
  require_dtype(labels.dtype(), is_integer);
  return unsqueeze(cast_to(labels, DType::int64), {1});
}

}  // namespace opdock
