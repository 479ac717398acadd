#include "read_gradient.hpp"

#include <algorithm>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/fusion/node_queries.hpp>
#include <string_view>
#include <vector>

namespace opdock::ops {
namespace {

bool adds_to_zeros(Node node, std::string_view scatter) {
  if (!node.is(scatter) || node.property<std::string_view>("reduction") != "add" ||
      !is_all_zeros(node.input(0))) {
    return false;
  }
  const Type indices = node.input(1).type();
  return indices.ranked && !indices.shape.empty() &&
         (scatter != "scatter_nd" || indices.shape.back() > 0);
}

bool pads_with_zeros(Node node) {
  return node.is("pad") && node.property<std::string_view>("mode") == "constant" &&
         !node.input(2) && node.input(1).is_constant() && node.input(3).is_constant() &&
         is_known(node.input(1).constant().to_vector<std::int64_t>());
}

/// Follows a gradient back to the small tensor in it, and keeps track of where that lies.
class Placement {
 public:
  explicit Placement(Value gradient) : graph_(gradient.graph()), piece_(gradient) {
    const Shape shape = gradient.known_shape();
    const Shape strides = strides_of(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      axes_.push_back({shape[axis], strides[axis], {}});
    }
  }

  Values term() {
    for (bool goes_on = true; goes_on;) {
      const Node node = piece_.producer();
      if (adds_to_zeros(node, "scatter_elements") && are_whole(axis_range(0, axes_.size()))) {
        return {element_positions(node), node.input(2)};
      }
      goes_on = enter_permute(node) || enter_pad(node) || enter_scatter(node);
    }
    return {run_starts(), piece_};
  }

 private:
  /// An axis of the piece.
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;
    /// If indices chose its entries: the flat offset of each, in place of the two above.
    Value offsets;
  };

  Value number(std::int64_t value) const { return graph_.constant(Tensor::of(value)); }

  bool are_whole(const Shape& axes) const {
    return std::ranges::none_of(axes, [&](std::int64_t axis) {
      return static_cast<bool>(axes_[normalize_axis(axis, axes_.size())].offsets);
    });
  }

  /// A negative index counts from the end.
  Value offsets_of(Value indices, const Shape& extents, const Shape& strides) const {
    return graph_.add("mod", {cast_to(indices, DType::int64), graph_.integers(extents)}) *
           graph_.integers(strides);
  }

  bool enter_permute(Node node) {
    if (!node.is("permute")) {
      return false;
    }
    const std::vector<Axis> outer = axes_;
    const Shape order = order_of(node);
    for (std::size_t axis = 0; axis < order.size(); ++axis) {
      axes_[order[axis]] = outer[axis];
    }
    piece_ = node.input(0);
    return true;
  }

  bool enter_pad(Node node) {
    if (!pads_with_zeros(node)) {
      return false;
    }
    const Shape pads = node.input(1).constant().to_vector<std::int64_t>();
    const Shape padded = node.input(3).constant().to_vector<std::int64_t>();
    if (!are_whole(padded)) {
      return false;
    }
    for (std::size_t entry = 0; entry < padded.size(); ++entry) {
      Axis& axis = axes_[normalize_axis(padded[entry], axes_.size())];
      first_ += pads[entry] * axis.stride;
      axis.extent -= pads[entry] + pads[entry + padded.size()];
    }
    piece_ = node.input(0);
    return true;
  }

  /// The tuples become one axis. The search goes on only if they are one axis of the updates too.
  bool enter_scatter(Node node) {
    if (!adds_to_zeros(node, "scatter_nd")) {
      return false;
    }
    const Value tuples = node.input(1);
    const std::int64_t depth = tuples.dim(-1);
    if (!are_whole(axis_range(0, depth))) {
      return false;
    }
    Shape extents;
    Shape strides;
    for (std::int64_t axis = 0; axis < depth; ++axis) {
      extents.push_back(axes_[axis].extent);
      strides.push_back(axes_[axis].stride);
    }
    Value offsets = offsets_of(tuples, extents, strides);
    if (depth > 1) {
      offsets = reduce_along("sum", offsets, {-1});
    }
    axes_.erase(axes_.begin() + 1, axes_.begin() + depth);
    axes_.front().offsets = flattened(offsets);
    piece_ = node.input(2);
    return tuples.rank() == 2;
  }

  Value element_positions(Node scatter) const {
    const Value indices = scatter.input(1);
    const std::size_t along = normalize_axis(scatter.property<std::int64_t>("axis"), axes_.size());
    Value positions =
        offsets_of(indices, {axes_[along].extent}, {axes_[along].stride}) + number(first_);
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (axis != along) {
        positions = positions + (positions_along(indices, axis) * number(axes_[axis].stride));
      }
    }
    return positions;
  }

  /// The last axes form the runs, as far as they are contiguous.
  Value run_starts() {
    for (std::int64_t length = 1;
         !axes_.empty() && !axes_.back().offsets && axes_.back().stride == length;
         axes_.pop_back()) {
      length *= axes_.back().extent;
    }
    Value starts = number(first_);
    for (const Axis& axis : axes_) {
      const Value offsets = axis.offsets
                                ? axis.offsets
                                : graph_.add("range", {number(0), number(axis.extent), number(1)}) *
                                      number(axis.stride);
      starts = unsqueeze(starts, {-1}) + offsets;
    }
    return starts;
  }

  Graph graph_;
  Value piece_;
  std::vector<Axis> axes_;
  /// The flat position of the piece's first element, but for the offsets of its axes.
  std::int64_t first_ = 0;
};

}  // namespace

bool is_all_zeros(Value value) {
  constexpr std::int64_t max_read = 64;
  if (value.producer().is("cast") && is_half(value.producer().input(0).dtype())) {
    value = value.producer().input(0);
  }
  const Value source = value.producer().is("broadcast") ? value.producer().input(0) : value;
  return is_constant_where_all(source, [](double number) { return number == 0; }, max_read);
}

bool is_read_gradient(Value value) {
  Node node = value.producer();
  while (node.is("permute")) {
    node = node.input(0).producer();
  }
  return value.type().is_concrete() &&
         (pads_with_zeros(node) || adds_to_zeros(node, "scatter_nd") ||
          adds_to_zeros(node, "scatter_elements"));
}

Values term_of_read(Value gradient) { return Placement(gradient).term(); }

}  // namespace opdock::ops
