// Ops that repeat elements.
#include <cstdint>
#include <opdock/compose/gradients.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/integer_list.hpp>
#include <opdock/shapes/sizes.hpp>

#include "strided_copy.hpp"

namespace opdock::ops {
namespace {

void infer_broadcast_to(const Inference& node) {
  const DType dtype = infer_moved_dtype(node);
  const Shape target = IntegerList::of_input_or_property(node, 1, "shape", "shape").dims();
  if (node.property<bool>("two_way")) {
    node.set_output(0, dtype, broadcast_shapes(node.shape(0), target));
    return;
  }
  node.set_output(0, dtype, target);
  const Shape input = node.shape(0);
  require(may_broadcast_to(input, target), "cannot broadcast shape ", input, " to ", target);
}

void run_broadcast(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  if (call.has_input(1) && call.property<bool>("two_way")) {
    // Sizes of x other than 1 settle the result's before the shape is known.
    broadcast_shapes(x.shape(), IntegerList::of_input(call, 1, "shape").dims());
  }
  copy_to_output(call, output.dims(), {x, broadcast_strides(x.dims(), output.rank())});
}

Value decompose_fill(const Decomposition& node) {
  const auto given = node.property<TensorView>("value");
  require(given.size() == 1, "the value must have one element, but has shape ", given.shape());
  const Tensor value(given.dtype(), {});
  value.copy_from(given);
  return node.add("broadcast", {node.graph().constant(value), node.input(0)});
}

void infer_tile(const Inference& node) {
  const DType dtype = infer_moved_dtype(node);
  Shape shape = node.shape(0);
  node.set_output(0, dtype, Shape::filled(shape.size(), unknown_dim));
  const IntegerList repeats = IntegerList::of_input_or_property(node, 1, "repeats", "axis");
  require(repeats.size() == shape.size(), "there are ", repeats.size(), " repeat counts for shape ",
          shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = multiply_dims(shape[axis], repeats.dim(axis));
  }
  node.set_output(0, dtype, shape);
}

/// The output is [repeats 0, size 0, repeats 1, size 1, ...], broadcast along the repeats.
void run_tile(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  if (output.size() == 0) {
    return;
  }
  const Shape own_strides = strides_of(x.dims());
  Shape shape;
  Shape strides;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    shape.append(Shape{output.dims()[axis] / x.dims()[axis], x.dims()[axis]});
    strides.append(Shape{0, own_strides[axis]});
  }
  copy_to_output(call, shape, {x, strides});
}

Value tile_gradient(const Backward& node) {
  const Shape own = node.input(0).known_shape();
  if (element_count(own) == 0) {
    return {};
  }
  Shape shape;
  Shape repeated;
  for (const std::int64_t axis : axis_range(0, own.size())) {
    shape.append(Shape{node.grad(0).dim(axis) / own[axis], own[axis]});
    repeated.push_back(2 * axis);
  }
  return reduce_along("sum", reshape(node.grad(0), shape), repeated);
}

}  // namespace

OPDOCK_REGISTER(broadcast, registry) {
  registry.op("broadcast", "x repeated to a shape; with two_way, to what both broadcast to")
      .inputs({"x", "shape?"})
      .family(Family::shape)
      .property("shape", PropertyKind::integers)
      .property("two_way", false)
      .annotate("moves_elements", true)
      .infer(infer_broadcast_to)
      .kernel(run_broadcast)
      .gradient([](const Backward& node) { return unbroadcast(node.grad(0), node.input(0)); });
  registry.op("fill", "A tensor of this shape that holds one value everywhere")
      .inputs({"shape"})
      .property("value", PropertyKind::tensor, Tensor::of(0.0F))
      .decompose(decompose_fill);
  registry.op("tile", "Copies of x side by side; `axis` is ND4J's name for the repeat counts")
      .inputs({"x", "repeats?"})
      .property("axis", PropertyKind::integers)
      .annotate("moves_elements", true)
      .infer(infer_tile)
      .kernel(run_tile)
      .gradient(tile_gradient);
}

}  // namespace opdock::ops
