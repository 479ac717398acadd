// Sizes for decompositions that must serve every shape with one compilation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/graph.hpp>
#include <opdock/shapes/sizes.hpp>
#include <vector>

namespace opdock {

/// A number where the size is known at compile time, and else a value that the graph computes.
class AxisSize {
 public:
  AxisSize(std::int64_t number) : number_(number) {}
  AxisSize(Value x, std::int64_t axis) {
    if (const Type type = x.type(); type.ranked) {
      number_ = type.shape[normalize_axis(axis, type.shape.size())];
    }
    if (!is_known(number_)) {
      const Graph graph = x.graph();
      computed_ = graph.add("gather", {x.apply("shape_of"), graph.constant(Tensor::of(axis))});
    }
  }

  /// An int64 of rank 0.
  Value value(Graph graph) const {
    return computed_ ? computed_ : graph.constant(Tensor::of(number_));
  }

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
      entries.push_back(size.computed_ ? size.computed_.apply("unsqueeze", {{"axes", Shape{0}}})
                                       : graph.integers({size.number_}));
    }
    return graph.add("concat", entries, {{"axis", 0}});
  }

 private:
  explicit AxisSize(Value computed) : computed_(computed) {}

  std::int64_t number_ = unknown_dim;
  Value computed_;
};

inline Value reshape_to(Value x, const std::vector<AxisSize>& sizes) {
  return x.graph().add("reshape", {x, AxisSize::list(x.graph(), sizes)});
}

/// Appends axes of size 1 to a value of rank `rank`.
inline Value with_trailing_axes(Value x, std::size_t rank, std::size_t count) {
  return count == 0 ? x : x.apply("unsqueeze", {{"axes", axis_range(rank, rank + count)}});
}

/// 0, 1, 2, ... along one axis of x, as int64 in a shape that broadcasts against x.
inline Value positions_along(Value x, std::int64_t axis) {
  const Value size = AxisSize(x, axis).value(x.graph());
  const std::size_t later_axes =
      axis < 0 ? static_cast<std::size_t>(-(axis + 1)) : x.rank() - 1 - axis;
  return with_trailing_axes(x.graph().add("range", {size.like(0), size, size.like(1)}), 1,
                            later_axes);
}

}  // namespace opdock
