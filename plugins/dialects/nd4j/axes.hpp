// The handling of axes and `dimensions` that ND4J's op families share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/rewrite.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::dialects {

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
  const Value ordered = order == axis_range(0, x.rank()) ? x : permute(x, order);
  return reshape(ordered,
                 {element_count(sizes_along(x, rows)), element_count(sizes_along(x, columns))});
}

}  // namespace opdock::dialects
