// Ops that report a tensor's sizes, or compute on shapes. Inference alone answers them wherever the
// sizes are known.
#include <algorithm>
#include <cstdint>
#include <opdock/registration.hpp>
#include <opdock/shapes/integer_list.hpp>

namespace opdock::ops {
namespace {

/// The sizes from property `start` up to property `end`, as a Python slice takes them.
Shape selected_sizes(const PropertyReader& properties, const Shape& shape) {
  const auto rank = static_cast<std::int64_t>(shape.size());
  const auto position = [&](const char* name) {
    const auto axis = properties.property_or<std::int64_t>(name, rank);
    return static_cast<std::size_t>(
        std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const std::size_t start = position("start");
  return shape.slice(start, std::max(start, position("end")));
}

void infer_shape_of(const Inference& node) {
  require(!is_container(node.dtype(0)), "expected a tensor, but got a ", node.dtype(0));
  node.set_output(0, DType::int64, {unknown_dim});
  const Shape sizes = selected_sizes(node, node.shape(0));
  Type output(DType::int64, {static_cast<std::int64_t>(sizes.size())});
  for (const std::int64_t dim : sizes) {
    output.elements.push_back(element_of_dim(dim));
  }
  node.set_output(0, output);
}

void infer_size_of(const Inference& node) {
  require(!is_container(node.dtype(0)), "expected a tensor, but got a ", node.dtype(0));
  Type output(DType::int64, {});
  node.set_output(0, output);
  output.elements.push_back(element_of_dim(element_count(node.shape(0))));
  node.set_output(0, output);
}

template <class Context>
Shape common_shape(const Context& node) {
  return broadcast_shapes(IntegerList::of_input(node, 0, "a shape").dims(),
                          IntegerList::of_input(node, 1, "a shape").dims());
}

void infer_common_shape(const Inference& node) {
  const DType dtype = node.common_dtype();
  node.set_output(0, dtype, {unknown_dim});
  const Shape shape = common_shape(node);
  Type output(dtype, {std::ssize(shape)});
  for (const std::int64_t dim : shape) {
    output.elements.push_back(element_of_dim(dim));
  }
  // Known contents would let the host skip the kernel, and with it the check of the inputs.
  if (is_known(shape) && (!node.input(0).value || !node.input(1).value)) {
    output.elements.clear();
  }
  node.set_output(0, output);
}

void run_common_shape(const Call& call) {
  const Shape shape = common_shape(call);
  convert(shape.data(), DType::int64, call.output(0).bytes(), call.output(0).dtype(), shape.size());
}

}  // namespace

OPDOCK_REGISTER(measures, registry) {
  registry.op("shape_of", "The sizes of the axes of x from `start` up to `end`, as int64")
      .property("start", 0)
      .property("end", PropertyKind::integer)
      .trait(Trait::infers_contents)
      .infer(infer_shape_of)
      .kernel([](const Call& call) {
        const Shape sizes = selected_sizes(call, call.input(0).shape());
        std::copy(sizes.begin(), sizes.end(), call.output(0).data<std::int64_t>());
      })
      .zero_gradient();
  registry.op("size_of", "The number of elements of x, as int64")
      .trait(Trait::infers_contents)
      .infer(infer_size_of)
      .kernel([](const Call& call) { *call.output(0).data<std::int64_t>() = call.input(0).size(); })
      .zero_gradient();
  registry.op("common_shape", "The shape that two shapes broadcast to")
      .inputs({"left", "right"})
      .trait(Trait::infers_contents)
      .infer(infer_common_shape)
      .kernel(run_common_shape);
}

}  // namespace opdock::ops
