// Checks of shapes that a decomposition's arithmetic would broadcast. Where sizes are open at
// compile time, a reshape makes the check during the run.
#pragma once

#include <cstdint>
#include <opdock/graph.hpp>

#include "axis_size.hpp"

namespace opdock::ops {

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

}  // namespace opdock::ops
