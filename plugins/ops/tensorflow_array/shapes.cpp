// Ops that pass tensors on, or work on their shapes.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/gradients.hpp>
#include <opdock/shapes/integer_list.hpp>
#include <string_view>

#include "definitions.hpp"
#include "operands.hpp"

namespace opdock::ops {
namespace {

Values decompose_identities(const Decomposition& node) {
  Values results = node.inputs();
  for (Value& value : results) {
    value = value.apply("identity");
  }
  return results;
}

Values decompose_shapes(const Decomposition& node) {
  Values results = node.inputs();
  for (Value& value : results) {
    value = cast_to(value.apply("shape_of"), node.property<DType>("out_type"));
  }
  return results;
}

Value decompose_squeeze(const Decomposition& node) {
  const auto axes = node.property_or<Shape>("squeeze_dims", {});
  return node.input(0).apply("squeeze", {{"axes", axes.empty() ? Property() : Property(axes)}});
}

void infer_ensured_shape(const Inference& node) {
  Type output = node.input(0);
  output.value = {};
  if (node.has("shape")) {
    Shape wanted = node.property<Shape>("shape");
    for (std::int64_t& dim : wanted) {
      dim = std::max(dim, unknown_dim);
    }
    output.shape = output.ranked ? output.shape : wanted;
    output.ranked = true;
    require(std::ranges::equal(output.shape, wanted, may_equal), "expected shape ", wanted,
            ", but got ", output.shape);
    std::ranges::transform(output.shape, wanted, output.shape.begin(), better_known);
  }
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
  // A result that is wholly known spares the node its run, and the inputs their check.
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

void define_shapes(Registry& registry) {
  registry.op("stop_gradient", "x itself, through which no gradient flows")
      .decompose(decompose_identities)
      .zero_gradient()
      .annotate("surrogate_gradient", true);
  registry
      .op("tensorflow.PreventGradient", "x itself; a gradient through it fails with the message")
      .property("message", "")
      .decompose(decompose_identities)
      .gradient([](const Backward& node) -> Value {
        fail("the model allows no gradient here: ", node.property<std::string_view>("message"));
      });
  registry.op("tensorflow.IdentityN", "Each input itself")
      .inputs({"tensors..."})
      .outputs(1, OpBuilder::any_number)
      .decompose(decompose_identities);
  registry.op("tensorflow.ShapeN", "The shape of each input")
      .inputs({"tensors..."})
      .outputs(1, OpBuilder::any_number)
      .property("out_type", DType::int32)
      .decompose(decompose_shapes);
  registry.op("tensorflow.Squeeze", "squeeze, for which an empty list of axes means all")
      .property("squeeze_dims", PropertyKind::integers)
      .annotate("moves_elements", true)
      .decompose(decompose_squeeze);
  registry.op("tensorflow.ZerosLike", "Zeros, or empty strings, in the dtype and shape of x")
      .decompose([](const Decomposition& node) {
        return node.add("broadcast", {zero_like(node.input(0)), node.input(0).apply("shape_of")});
      });
  registry.op("ensure_shape", "x itself, if it has this shape; -1 stands for any size")
      .property("shape", PropertyKind::integers)
      .trait(Trait::view)
      .trait(Trait::infers_contents)
      .infer(infer_ensured_shape)
      .gradient(pass_gradient_on);
  registry.op("common_shape", "The shape that two shapes broadcast to")
      .inputs({"left", "right"})
      .trait(Trait::infers_contents)
      .infer(infer_common_shape)
      .kernel(run_common_shape);
}

}  // namespace opdock::ops
