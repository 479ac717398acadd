// For the ops that accept less than the ones that they are built from. A check that compilation
// settles leaves nothing in the graph.
#pragma once

#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/graph.hpp>
#include <string_view>

namespace opdock {

/// `result` itself, if the shapes of `checked` fit patterns such as "[m, k], [k, n]".
inline Value if_shapes_fit(Value result, Values checked, std::string_view patterns) {
  checked.insert(checked.begin(), result);
  return result.graph().add("check_shapes", checked, {{"shapes", patterns}});
}

/// `result` itself, if all of `conditions` hold. Otherwise the run fails with the complaint.
inline Value if_all_hold(Value result, Value conditions, std::string_view complaint) {
  const Value token = conditions.apply("assert_all", {{"message", complaint}});
  return token.is_constant() ? result : result.graph().add("guarded", {result, token});
}

/// The integers themselves. A run fails if one is negative, and calls it `what`.
inline Value not_negative(Value integers, const char* what = "an index") {
  return integers.apply("check_not_negative", {{"what", what}});
}

/// The vector itself, which must be as long as this axis of x. An absent one stays absent.
inline Value as_long_as(Value vector, Value x, std::int64_t axis, const char* what) {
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

/// The result itself, which broadcasting must not have made larger than the model.
inline Value no_larger_than(Value result, Value model) {
  const Type ours = result.type();
  const Type wanted = model.type();
  const bool is_settled = ours.ranked && wanted.ranked && same_dims(ours.shape, wanted.shape);
  return is_settled ? result : result.graph().add("reshape", {result, model.apply("shape_of")});
}

}  // namespace opdock
