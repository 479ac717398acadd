// Short ways to write the lists, views and layouts that TensorFlow's ops are built from.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/limits.hpp>
#include <opdock/rewrite.hpp>
#include <string_view>

namespace opdock::ops {

/// The contents of an input, which make the node compile once for each value.
inline Shape numbers_in(Value list) { return list.constant().to_vector<std::int64_t>(); }

inline Value int64_constant(Graph graph, std::int64_t number) {
  return graph.constant(Tensor::of(number));
}

inline Value flattened(Value x) { return x.apply("reshape", {{"shape", Shape{-1}}}); }
inline Value with_axes(Value x, const Shape& axes) {
  return x.apply("unsqueeze", {{"axes", axes}});
}
inline Value in_order(Value x, const Shape& order) {
  return x.apply("permute", {{"order", order}});
}

inline Value joined(const Values& parts, std::int64_t axis = 0) {
  return parts.front().graph().add("concat", parts, {{"axis", axis}});
}

inline Value taken(Value x, Value indices, std::int64_t axis = 0) {
  return x.graph().add("gather", {x, indices}, {{"axis", axis}});
}

inline Value zero_like(Value x) { return x.graph().constant(Tensor::zeros(x.dtype(), {})); }

/// 0, 1, 2, ... in the shape of x, as int64.
inline Value flat_positions(Value x) {
  const Value count = x.apply("size_of");
  const Value positions = x.graph().add("range", {count.like(0), count, count.like(1)});
  return x.graph().add("reshape", {positions, x.apply("shape_of")});
}

/// Returns x, and fails if it has another rank.
inline Value of_rank(Value x, std::size_t rank, const char* title) {
  const Type type = x.type();
  require(!type.ranked || type.shape.size() == rank, title, " must have rank ", rank, ", but is ",
          type);
  if (type.ranked) {
    return x;
  }
  check_limit(Limit::rank, rank, title);
  return x.apply("ensure_shape", {{"shape", Shape::filled(rank, unknown_dim)}});
}

/// A property that says how many outputs an op has. The node may use only the first of them.
inline std::size_t declared_output_count(const Decomposition& node, const char* property) {
  const auto count = node.property<std::size_t>(property);
  if (count > node.output_count()) {
    check_limit(Limit::expansion, count, "the number of outputs");
  }
  return count;
}

/// Where a data format, such as NHWC or NCDHW, has its channels.
class DataFormat {
 public:
  explicit DataFormat(std::string_view name) : first_(axis_range(0, name.size())), back_(first_) {
    if (name.ends_with('C')) {
      std::rotate(first_.begin() + 1, first_.end() - 1, first_.end());
      std::rotate(back_.begin() + 1, back_.begin() + 2, back_.end());
    }
  }
  explicit DataFormat(const PropertyReader& properties)
      : DataFormat(properties.property<std::string_view>("data_format")) {}

  std::size_t rank() const { return first_.size(); }
  /// The data's axes in the order batch, channels, spatial axes.
  const Shape& order() const { return first_; }
  Shape spatial_axes() const { return first_.slice(2, rank()); }

  Value to_channels_first(Value x) const { return moved(of_rank(x, rank(), "the input"), first_); }
  Value from_channels_first(Value x) const { return moved(x, back_); }

 private:
  static Value moved(Value x, const Shape& order) { return order[1] == 1 ? x : in_order(x, order); }

  Shape first_;
  Shape back_;
};

}  // namespace opdock::ops
