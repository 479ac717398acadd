// Ops that reorder axes.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/integer_list.hpp>
#include <opdock/shapes/sizes.hpp>

#include "strided_copy.hpp"

namespace opdock::ops {
namespace {

void validate_order(const PropertyReader& properties) {
  const auto order = properties.property<Dims>("order");
  Shape sorted = order;
  for (std::int64_t& axis : sorted) {
    axis += axis < 0 ? static_cast<std::int64_t>(order.size()) : 0;
  }
  std::sort(sorted.begin(), sorted.end());
  if (sorted != axis_range(0, order.size())) {
    fail("the order ", list_text(order), " is not a permutation of ", order.size(), " axes");
  }
}

Shape permuted(Dims values, Dims order) {
  require(order.size() == values.size(), "the permutation has ", order.size(),
          " axes, but the input has ", values.size());
  Shape result;
  for (const std::int64_t axis : order) {
    result.push_back(values[normalize_axis(axis, values.size())]);
  }
  return result;
}

void infer_permute(const Inference& node) {
  const DType dtype = infer_moved_dtype(node);
  const auto order = node.property<Dims>("order");
  node.set_output(0, dtype, Shape::filled(order.size(), unknown_dim));
  node.set_output(0, dtype, permuted(node.shape(0), order));
}

void run_permute(const Call& call) {
  const TensorView x = call.input(0);
  copy_to_output(call, call.output(0).dims(),
                 {x, permuted(strides_of(x.dims()), call.property<Dims>("order"))});
}

Value permute_gradient(const Backward& node) {
  const auto order = node.property<Dims>("order");
  Shape inverse = order;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    inverse[normalize_axis(order[axis], order.size())] = static_cast<std::int64_t>(axis);
  }
  return permute(node.grad(0), inverse);
}

Value reverse_axes(const Decomposition& node) {
  Shape order = axis_range(0, node.input(0).rank());
  std::reverse(order.begin(), order.end());
  return permute(node.input(0), order);
}

}  // namespace

OPDOCK_REGISTER(permute, registry) {
  registry.op("permute", "Axis i of the result is axis order[i] of x")
      .family(Family::shape)
      .required_property("order", PropertyKind::integers)
      .validate(validate_order)
      .annotate("moves_elements", true)
      .infer(infer_permute)
      .kernel(run_permute)
      .gradient(permute_gradient);
  registry.op("transpose", "Reverses the axes").family(Family::shape).decompose(reverse_axes);
}

}  // namespace opdock::ops
