// Shape inference for ops such as reshape, slice and pad, whose sizes or axes arrive as an input.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/kernel.hpp>
#include <utility>

namespace opdock {

/// Gives every output the dtype of input 0, which must be a tensor, and returns it.
inline DType infer_moved_dtype(const Inference& node) {
  const DType dtype = node.dtype(0);
  require(!is_container(dtype), "expected a tensor, but got a ", dtype);
  for (std::size_t index = 0; index < node.output_count(); ++index) {
    node.set_output(index, dtype);
  }
  return dtype;
}

/// An input that lists sizes or axes. Its length is known, but during inference an entry may be a
/// symbolic dimension, such as the batch size that `shape_of` gave.
class IntegerList {
 public:
  IntegerList() = default;
  explicit IntegerList(Shape numbers) : entries_(std::move(numbers)) {}

  /// Reads input `index`, which errors call `name`. Defers while its length is unknown.
  static IntegerList of_input(const Inference& node, std::size_t index, const char* name) {
    const Type type = node.input(index);
    require(is_integer(type.dtype), name, " must be integers, but the dtype is ", type.dtype);
    const Shape shape = node.known_shape(index);
    require(shape.size() <= 1, name, " must be a list, but has shape ", shape);
    if (type.value) {
      return of_tensor(type.value);
    }
    const auto elements = type.partial_elements();
    if (!elements) {
      throw Deferred();
    }
    IntegerList list{Shape(*elements)};
    list.is_partial_ = true;
    return list;
  }
  /// The same in a kernel, where every entry is a number.
  static IntegerList of_input(const Call& call, std::size_t index, const char* /*name*/) {
    return of_tensor(call.input(index));
  }

  /// Reads input `index` or else a property of an Inference or a Call. Fails unless exactly one of
  /// the two is given.
  template <class Context>
  static IntegerList of_input_or_property(const Context& node, std::size_t index,
                                          const char* input_name, const char* property) {
    require(node.has_input(index) != node.has(property), "give either the input '", input_name,
            "' or the property '", property, "'");
    return node.has(property) ? IntegerList(node.template property<Shape>(property))
                              : of_input(node, index, input_name);
  }

  std::size_t size() const { return entries_.size(); }
  /// Whether the entry is known, and not symbolic.
  bool is_number(std::size_t index) const { return !is_partial_ || !is_symbolic(entries_[index]); }
  /// Defers if the entry is symbolic.
  std::int64_t number(std::size_t index) const {
    if (!is_number(index)) {
      throw Deferred();
    }
    return entries_[index];
  }
  /// The entry as a dimension, which may be symbolic. Fails if it is a negative number.
  std::int64_t dim(std::size_t index) const {
    require(!is_number(index) || entries_[index] >= 0, "a size cannot be ", entries_[index]);
    return dim_of_element(entries_[index]);
  }
  /// Every entry, as `dim` gives it.
  Shape dims() const {
    Shape shape;
    for (std::size_t index = 0; index < size(); ++index) {
      shape.push_back(dim(index));
    }
    return shape;
  }
  bool is_all_numbers() const {
    return !is_partial_ || std::ranges::none_of(entries_, is_symbolic);
  }
  /// Defers if any entry is symbolic.
  const Shape& numbers() const {
    if (!is_all_numbers()) {
      throw Deferred();
    }
    return entries_;
  }

 private:
  static IntegerList of_tensor(TensorView tensor) {
    Shape numbers = Shape::filled(static_cast<std::size_t>(tensor.size()), 0);
    convert(tensor.bytes(), tensor.dtype(), numbers.data(), DType::int64, numbers.size());
    return IntegerList(std::move(numbers));
  }

  Shape entries_;
  bool is_partial_ = false;
};

}  // namespace opdock
