// Ops that report a tensor's sizes. Inference alone answers them wherever the sizes are known.
#include <algorithm>
#include <cstdint>

#include "definitions.hpp"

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

}  // namespace

void define_measures(Registry& registry) {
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
}

}  // namespace opdock::ops
