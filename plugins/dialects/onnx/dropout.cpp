// Dropout, which keeps everything outside training.
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/registration.hpp>

namespace opdock::dialects {
namespace {

Values drop_at_random(const Decomposition& node) {
  const Value x = node.input(0);
  const Value given = node.input(1) ? node.input(1) : x.like(0.5);
  Value ratio = cast_to(given, x.dtype() == DType::float64 ? x.dtype() : DType::float32);
  if (given.is_constant()) {
    const auto share = given.constant().scalar<double>();
    require(share >= 0 && share < 1, "the ratio must be in [0, 1), but is ", share);
  }
  const Value shape = x.apply("shape_of");
  Value drawn_shape = shape;
  // With a branch, a gradient would draw again. Outside training this draws just one number.
  if (!node.input(2).is_constant()) {
    const Value training = reshape(node.input(2), {});
    ratio = kept_where(training, ratio);
    drawn_shape = where(training, shape, shape.like(1));
  }
  const Value drawn =
      node.add("random_uniform", {drawn_shape},
               {{"dtype", ratio.dtype()}, {"seed", node.property_or<TensorView>("seed", {})}});
  Value kept = compare(drawn, "greater_equal", ratio);
  if (drawn_shape != shape) {
    kept = node.add("reshape", {node.add("broadcast", {kept, shape}), shape});
  }
  return {cast_to(kept_where(kept, cast_to(x, ratio.dtype()) / (1 - ratio)), x.dtype()), kept};
}

Values decompose_dropout(const Decomposition& node) {
  const Value x = node.input(0);
  const Value training = node.input(2);
  if (training && (!training.is_constant() || training.constant().scalar<bool>())) {
    return drop_at_random(node);
  }
  if (node.output_count() == 1) {
    return {x};
  }
  const Value kept =
      node.property<bool>("boolean_mask") ? node.graph().constant(Tensor::of(true)) : x.like(1);
  return {x, broadcast_like(kept, x)};
}

}  // namespace

OPDOCK_REGISTER(dropout, registry) {
  registry
      .op("onnx.Dropout",
          "x itself or, in training mode, a random part of it scaled up; and the mask")
      .inputs({"x", "ratio?", "training_mode?"})
      .outputs(1, 2)
      .property("boolean_mask", true)
      .property("seed", PropertyKind::real)
      .decompose(decompose_dropout);
}

}  // namespace opdock::dialects
