// Views: ops that give the same elements another shape, with no copy.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/gradients.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/integer_list.hpp>
#include <opdock/shapes/sizes.hpp>
#include <optional>

namespace opdock::ops {
namespace {

void set_view(const Inference& node, const Shape& shape) {
  Type output(node.dtype(0), shape);
  if (const auto elements = node.input(0).partial_elements(); elements && is_known(shape)) {
    output.elements = *elements;
  }
  node.set_output(0, output);
}

/// The size that makes `others` hold as many elements as `input`. Equal symbols cancel, and so do
/// zeros, which keeps the answer true when a symbol turns out to be 0, as for an empty batch.
std::int64_t missing_size(Shape input, const Shape& others) {
  std::int64_t divisor = 1;
  for (const std::int64_t dim : others) {
    const auto* same = std::ranges::find(input, dim);
    if (dim > 0) {
      divisor = multiply_dims(divisor, dim);
    } else if (dim != unknown_dim && same != input.end()) {
      input.erase(static_cast<std::size_t>(same - input.begin()));
    } else {
      require(dim != 0 || !is_known(input), "the size of -1 is ambiguous beside a size of 0");
      return unknown_dim;
    }
  }
  std::int64_t numbers = 1;
  std::int64_t symbols = 1;
  for (const std::int64_t dim : input) {
    std::int64_t& product = is_known(dim) ? numbers : symbols;
    product = multiply_dims(product, dim);
  }
  // A quotient that is not whole is left to the caller's check of the element count.
  return numbers % divisor == 0 || symbols == 1 ? multiply_dims(numbers / divisor, symbols)
                                                : unknown_dim;
}

/// The size of an axis for which 0 means "as in the input".
std::int64_t size_or_copy(std::int64_t wanted, const Type& input, std::size_t axis) {
  if (wanted > 0) {
    return wanted;
  }
  if (!input.ranked) {
    return unknown_dim;
  }
  if (axis >= input.shape.size()) {
    require(wanted != 0, "a 0 at position ", axis, " cannot copy a size of shape ", input.shape);
    return wanted;
  }
  // A symbol may be 0 too, so it only stands if copying would give the same.
  return wanted == 0 || wanted == input.shape[axis] ? input.shape[axis] : unknown_dim;
}

void infer_reshape(const Inference& node) {
  infer_moved_dtype(node);
  const Type input = node.input(0);
  const IntegerList wanted = IntegerList::of_input_or_property(node, 1, "shape", "shape");
  const bool copy_zeros = node.property<bool>("copy_zeros");
  std::optional<std::size_t> open_axis;
  Shape shape;
  for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
    if (wanted.is_number(axis) && wanted.number(axis) == -1) {
      require(!open_axis, "the new shape has more than one -1");
      open_axis = axis;
    } else {
      shape.push_back(copy_zeros ? size_or_copy(wanted.dim(axis), input, axis) : wanted.dim(axis));
    }
  }
  if (open_axis) {
    shape.insert(*open_axis, input.ranked ? missing_size(input.shape, shape) : unknown_dim);
  }
  if (input.is_concrete() && is_known(shape) &&
      element_count(shape) != element_count(input.shape)) {
    fail("cannot reshape ", input.shape, " to ",
         wanted.is_all_numbers() ? list_text(wanted.numbers()) : to_string(shape));
  }
  set_view(node, shape);
}

void infer_squeeze(const Inference& node) {
  infer_moved_dtype(node);
  const bool has_axes = node.has("axes");
  const Shape input = has_axes ? node.shape(0) : node.known_shape(0);
  const Shape listed = axis_mask(node.property_or<Dims>("axes", {}), input.size());
  Shape shape;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    if (has_axes ? listed[axis] == 0 : input[axis] != 1) {
      shape.push_back(input[axis]);
    } else {
      require(may_equal(input[axis], 1), "axis ", axis, " of shape ", input, " is not of size 1");
    }
  }
  set_view(node, shape);
}

void infer_unsqueeze(const Inference& node) {
  infer_moved_dtype(node);
  const auto axes = node.property<Dims>("axes");
  Shape shape = node.shape(0);
  const Shape listed = axis_mask(axes, shape.size() + axes.size());
  for (std::size_t axis = 0; axis < listed.size(); ++axis) {
    if (listed[axis] != 0) {
      shape.insert(axis, 1);
    }
  }
  set_view(node, shape);
}

void infer_flatten(const Inference& node) {
  node.set_output(0, infer_moved_dtype(node), {unknown_dim, unknown_dim});
  const Shape input = node.shape(0);
  const std::size_t rank = input.size();
  const auto axis = node.property<std::int64_t>("axis");
  const std::size_t cut =
      axis == static_cast<std::int64_t>(rank) ? rank : normalize_axis(axis, rank);
  set_view(node, {element_count(input.slice(0, cut)), element_count(input.slice(cut, rank))});
}

Value view_gradient(const Backward& node) { return reshape_like(node.grad(0), node.input(0)); }

void infer_identity(const Inference& node) {
  const Type input = node.input(0);
  Type output = input.without_contents();
  output.elements = input.partial_elements().value_or(output.elements);
  node.set_output(0, output);
}

}  // namespace

OPDOCK_REGISTER(views, registry) {
  registry
      .op("reshape", "x in a new shape; one -1 is inferred, and with copy_zeros a 0 keeps a size")
      .inputs({"x", "shape?"})
      .family(Family::shape)
      .property("shape", PropertyKind::integers)
      .property("copy_zeros", false)
      .trait(Trait::view)
      .trait(Trait::infers_contents)
      .infer(infer_reshape)
      .gradient(view_gradient);
  registry.op("squeeze", "Removes these axes of size 1, or all such axes if none are set")
      .property("axes", PropertyKind::integers)
      .trait(Trait::view)
      .trait(Trait::infers_contents)
      .infer(infer_squeeze)
      .gradient(view_gradient);
  registry.op("unsqueeze", "Inserts axes of size 1 at these positions of the result")
      .required_property("axes", PropertyKind::integers)
      .trait(Trait::view)
      .trait(Trait::infers_contents)
      .infer(infer_unsqueeze)
      .gradient(view_gradient);
  registry.op("flatten", "A matrix whose rows span the axes from `axis` on")
      .property("axis", 1)
      .trait(Trait::view)
      .trait(Trait::infers_contents)
      .infer(infer_flatten)
      .gradient(view_gradient);
  registry.op("identity", "x itself, which may be a sequence or an optional")
      .family(Family::transform)
      .number(27)
      .trait(Trait::view)
      .trait(Trait::infers_contents)
      .infer(infer_identity)
      .gradient(identity_gradient);
}

}  // namespace opdock::ops
