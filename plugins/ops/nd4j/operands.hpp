// The checks and reductions that ND4J's families apply to their inputs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/rewrite.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {

inline void require_one_dtype(Value x, Value y) {
  require(x.dtype() == y.dtype(), "the inputs must have one dtype, but got ", x.dtype(), " and ",
          y.dtype());
}

/// For ops whose inputs must not broadcast.
inline void require_alike(Value x, Value y) {
  require_one_dtype(x, y);
  require(x.known_shape() == y.known_shape(), "the inputs must have one shape, but got ", x.shape(),
          " and ", y.shape());
}

/// The dtype of a result that is not whole: that of a float, and float64 for an integer.
inline DType real_dtype(Value x) {
  return is_float(supported(x.dtype(), is_number)) ? x.dtype() : DType::float64;
}

/// x in a dtype that has the range and the fractions for intermediate results.
inline Value as_real(Value x) {
  return cast_to(x, is_half(x.dtype()) ? DType::float32 : real_dtype(x));
}

inline Value reshaped(Value x, const Shape& shape) {
  return x.apply("reshape", {{"shape", shape}});
}

/// The axes that the property `dimensions` names, sorted and each once; all if it names none.
inline Shape dimensions_of(const Decomposition& node) {
  const std::size_t rank = node.input(0).rank();
  Shape axes = node.property_or<Shape>("dimensions", {});
  for (std::int64_t& axis : axes) {
    axis = static_cast<std::int64_t>(normalize_axis(axis, rank));
  }
  std::sort(axes.begin(), axes.end());
  axes.resize(static_cast<std::size_t>(std::unique(axes.begin(), axes.end()) - axes.begin()));
  return axes.empty() ? axis_range(0, rank) : axes;
}

/// The axes that are not listed, in order.
inline Shape other_axes(const Shape& axes, std::size_t rank) {
  const Shape listed = axis_mask(axes, rank);
  Shape others;
  for (const std::int64_t axis : axis_range(0, rank)) {
    if (listed[axis] == 0) {
      others.push_back(axis);
    }
  }
  return others;
}

inline Shape sizes_along(Value x, const Shape& axes) {
  Shape sizes;
  for (const std::int64_t axis : axes) {
    sizes.push_back(x.dim(axis));
  }
  return sizes;
}

/// x as a matrix whose rows and columns run over these axes, which together are all of them.
inline Value as_matrix(Value x, const Shape& rows, const Shape& columns) {
  Shape order = rows;
  order.append(columns);
  const Value ordered =
      order == axis_range(0, x.rank()) ? x : x.apply("permute", {{"order", order}});
  return reshaped(ordered,
                  {element_count(sizes_along(x, rows)), element_count(sizes_along(x, columns))});
}

inline Value reduce_along(const char* kind, Value x, const Shape& axes, bool keep_dims = false) {
  return x.apply("reduce", {{"kind", kind}, {"axes", axes}, {"keep_dims", keep_dims}});
}

/// The last axis, or none for a scalar, which counts as a row of one element.
inline Shape row_axes(Value x) { return x.rank() == 0 ? Shape{} : Shape{-1}; }

inline Value squared(Value x) { return x * x; }

}  // namespace opdock::ops
