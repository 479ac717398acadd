// Arithmetic on sizes and axes: ceiling division, parallel_for grains, axis lists and broadcasting.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/shape.hpp>

namespace opdock {

/// Ceiling division of a non-negative dividend by a positive divisor. It cannot overflow.
constexpr std::int64_t divide_rounding_up(std::int64_t dividend, std::int64_t divisor) {
  return (dividend / divisor) + (dividend % divisor != 0 ? 1 : 0);
}

/// The grain for a `parallel_for` whose items touch `cost` elements each: the fewest items that
/// are worth handing to another thread.
constexpr std::int64_t grain_for(std::int64_t cost) {
  constexpr std::int64_t elements_per_task = 32768;
  return 1 + (elements_per_task / std::max<std::int64_t>(cost, 1));
}

/// Merges two dimensions that must be equal: a number wins over a symbol, and that over unknown.
constexpr std::int64_t better_known(std::int64_t left, std::int64_t right) {
  return is_known(right) || left == unknown_dim ? right : left;
}

/// A tensor seen as [outer, extent, inner] around one axis.
struct AxisSplit {
  AxisSplit(Dims dims, std::size_t axis)
      : outer(element_count(dims.first(axis))),
        extent(dims[axis]),
        inner(element_count(dims.subspan(axis + 1))) {}

  /// Where one of the outer * inner lines along the axis begins. Its elements are `inner` apart.
  std::int64_t line_start(std::int64_t line) const {
    return (line / inner * extent * inner) + (line % inner);
  }

  std::int64_t outer;
  std::int64_t extent;
  std::int64_t inner;
};

/// For each axis, 1 if it is listed and else 0. Fails if one is out of range or listed twice.
inline Shape axis_mask(Dims axes, std::size_t rank) {
  Shape mask = Shape::filled(rank, 0);
  for (const std::int64_t axis : axes) {
    std::int64_t& listed = mask[normalize_axis(axis, rank)];
    require(listed == 0, "axis ", axis, " is listed twice");
    listed = 1;
  }
  return mask;
}

/// The axes from `first` up to, but without, `last`.
inline Shape axis_range(std::size_t first, std::size_t last) {
  Shape axes;
  for (std::size_t axis = first; axis < last; ++axis) {
    axes.push_back(static_cast<std::int64_t>(axis));
  }
  return axes;
}

/// False only if `from` is known not to broadcast to exactly `to`.
inline bool may_broadcast_to(Dims from, Dims to) {
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(),
                                                [](std::int64_t own, std::int64_t dim) {
                                                  return own == 1 || may_equal(own, dim);
                                                });
}

}  // namespace opdock
