// Arithmetic on dynamic sizes, so that one compilation of a decomposition serves every input shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <vector>

namespace opdock {

/// The size of an axis: a number if it is known at compile time, and else a node that computes it.
class AxisSize {
 public:
  AxisSize(std::int64_t number) : number_(number) {}
  /// The size of an axis of x. A negative axis counts from the end.
  AxisSize(Value x, std::int64_t axis) {
    if (const Type type = x.type(); type.ranked) {
      number_ = type.shape[normalize_axis(axis, type.shape.size())];
    }
    if (!is_known(number_)) {
      computed_ = gather_at(x.apply("shape_of"), 0, axis);
    }
  }

  /// An int64 of rank 0.
  Value value(Graph graph) const { return computed_ ? computed_ : int64_constant(graph, number_); }

  friend AxisSize operator*(const AxisSize& left, const AxisSize& right) {
    if (left.number_ == 1 || right.number_ == 1) {
      return left.number_ == 1 ? right : left;
    }
    if (const Value either = left.computed_ ? left.computed_ : right.computed_) {
      return AxisSize(left.value(either.graph()) * right.value(either.graph()));
    }
    return multiply_dims(left.number_, right.number_);
  }
  /// Rounds down.
  AxisSize operator/(std::int64_t divisor) const {
    return computed_ ? AxisSize(computed_ / AxisSize(divisor).value(computed_.graph()))
                     : AxisSize(number_ / divisor);
  }

  /// The sizes as an int64 list.
  static Value list(Graph graph, const std::vector<AxisSize>& sizes) {
    Shape numbers;
    for (const AxisSize& size : sizes) {
      numbers.push_back(size.number_);
    }
    if (is_known(numbers)) {
      return graph.integers(numbers);
    }
    Values entries;
    entries.reserve(sizes.size());
    for (const AxisSize& size : sizes) {
      entries.push_back(size.computed_ ? unsqueeze(size.computed_, {0})
                                       : graph.integers({size.number_}));
    }
    return concat(entries);
  }

 private:
  explicit AxisSize(Value computed) : computed_(computed) {}

  std::int64_t number_ = unknown_dim;
  Value computed_;
};

/// The size of an axis of x, as an int64 of rank 0.
inline Value size_along(Value x, std::int64_t axis) { return AxisSize(x, axis).value(x.graph()); }

/// x in a shape whose sizes may be dynamic.
inline Value reshape_to(Value x, const std::vector<AxisSize>& sizes) {
  return x.graph().add("reshape", {x, AxisSize::list(x.graph(), sizes)});
}

/// An iota: 0, 1, 2, ... along one axis of x, as int64 in a shape that broadcasts against x.
inline Value positions_along(Value x, std::int64_t axis) {
  const Value size = size_along(x, axis);
  const std::size_t later_axes =
      axis < 0 ? static_cast<std::size_t>(-(axis + 1)) : x.rank() - 1 - axis;
  return with_trailing_axes(positions_below(size), 1, later_axes);
}

}  // namespace opdock
