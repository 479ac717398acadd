// Batch normalisation with fixed statistics.
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

/// The dtype that all inputs share, or else a float that holds each of them.
DType widest_dtype(const Values& inputs) {
  DType widest = inputs.front().dtype();
  for (const Value input : inputs) {
    const DType dtype = require_dtype(input.dtype(), is_float);
    if (dtype != widest) {
      widest =
          dtype == DType::float64 || widest == DType::float64 ? DType::float64 : DType::float32;
    }
  }
  return widest;
}

Value decompose_batch_norm(const Decomposition& node) {
  const Value x = node.input(0);
  const Shape shape = x.shape();
  require(!shape.empty(), "expected an input [batch, channels, ...], but got a scalar");
  const std::int64_t channels = shape.size() > 1 ? shape[1] : 1;
  Shape column = Shape::filled(shape.size() > 1 ? shape.size() - 1 : 1, 1);
  column[0] = -1;
  const DType dtype = widest_dtype(node.inputs());
  const auto per_channel = [&](std::size_t index) {
    const Type type = node.input(index).type();
    require(!type.ranked || (type.shape.size() == 1 && may_equal(type.shape[0], channels)),
            "a parameter of shape ", type.shape, " does not fit an input of shape ", shape);
    const Value given = node.input(index);
    const Value checked = shape.size() > 1 ? checked_length(given, x, 1, "a parameter") : given;
    return reshape(cast_to(checked, dtype), column);
  };
  const Value scale = per_channel(1);
  const Value bias = per_channel(2);
  const Value mean = per_channel(3);
  const Value variance = per_channel(4);
  const Value factor = scale / (variance + node.property<double>("epsilon")).apply("sqrt");
  return cast_to(((cast_to(x, dtype) - mean) * factor) + bias, x.dtype());
}

}  // namespace

OPDOCK_REGISTER(batch_norm, registry) {
  registry.op("batch_norm", "(x - mean) * scale / sqrt(variance + epsilon) + bias, along axis 1")
      .inputs({"x", "scale", "bias", "mean", "variance"})
      .property("epsilon", 1e-5)
      .decompose(decompose_batch_norm);
}

}  // namespace opdock::ops
