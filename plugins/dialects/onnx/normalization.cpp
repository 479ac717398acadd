// ONNX's BatchNormalization and LayerNormalization, which can give their statistics too, and its
// Softmax before opset 13.
#include <algorithm>
#include <cstddef>
#include <opdock/compose/norms.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>

namespace opdock::dialects {
namespace {

/// The result, the new running mean and variance, and the mean and variance of the batch.
Values batch_norm_in_training(const Decomposition& node, Values inputs) {
  const Value x = inputs[0];
  Shape axes = axis_range(2, std::max<std::size_t>(x.rank(), 2));
  axes.insert(0, 0);
  const auto [mean, variance] = moments_along(widened(x), axes);
  const auto momentum = node.property<double>("momentum");
  const auto blend = [&](Value running, Value current) {
    const Value kept = cast_to(running, current.dtype()) * momentum;
    return cast_to(kept + (reshape_like(current, running) * (1 - momentum)), running.dtype());
  };
  const auto saved = [&](Value current) {
    return cast_to(reshape_like(current, node.input(3)), x.dtype());
  };
  inputs[3] = flattened(mean);
  inputs[4] = flattened(variance);
  return {node.add("batch_norm", inputs, {{"epsilon", node.property<double>("epsilon")}}),
          blend(node.input(3), mean), blend(node.input(4), variance), saved(mean), saved(variance)};
}

Values decompose_onnx_batch_norm(const Decomposition& node) {
  const bool is_spatial = node.property<bool>("spatial");
  Values inputs = node.inputs();
  if (!is_spatial) {
    std::ranges::transform(inputs, inputs.begin(), flattened);
    inputs[0] = node.input(0).apply("flatten");
  }
  const bool has_statistics = node.output_count() > 1;
  const bool trains = node.property_or("training", has_statistics);
  require(trains || !has_statistics, "only training mode has more than one output");
  Values outputs =
      trains
          ? batch_norm_in_training(node, inputs)
          : Values{node.add("batch_norm", inputs, {{"epsilon", node.property<double>("epsilon")}})};
  if (!is_spatial) {
    outputs[0] = reshape_like(outputs[0], node.input(0));
  }
  return outputs;
}

Values decompose_onnx_layer_norm(const Decomposition& node) {
  if (node.output_count() == 1) {
    return {node.add("layer_norm", node.inputs(), node.properties())};
  }
  const Value x = cast_to(node.input(0), DType::float32);
  const auto [mean, variance] =
      moments_along(x, axis_range(indexed_axis(node, x.rank()), x.rank()));
  const Value deviation = (variance + node.property<double>("epsilon")).apply("sqrt");
  return {node.add("layer_norm", node.inputs(), node.properties()), mean,
          deviation.apply("reciprocal")};
}

Value decompose_flat_softmax(const Decomposition& node) {
  const Value x = node.input(0);
  const char* op = node.property<bool>("logarithm") ? "logsoftmax" : "softmax";
  const auto axis = node.property<std::int64_t>("axis");
  if (axis == -1 || normalize_axis(axis, x.rank()) + 1 == x.rank()) {
    return x.apply(op);
  }
  return reshape_like(x.apply("flatten", {{"axis", axis}}).apply(op), x);
}

}  // namespace

OPDOCK_REGISTER(normalization, registry) {
  registry
      .op("onnx.BatchNormalization",
          "batch_norm or, in training, the same by the batch's statistics, and the running ones")
      .inputs({"x", "scale", "bias", "mean", "variance"})
      .outputs(1, 5)
      .property("epsilon", 1e-5)
      .property("momentum", 0.9)
      .property("spatial", true)
      .property("training", PropertyKind::boolean)
      .decompose(decompose_onnx_batch_norm);
  registry
      .op("onnx.LayerNormalization",
          "layer_norm, and on request its mean and inverse standard deviation in float32")
      .inputs({"x", "scale", "bias?"})
      .outputs(1, 3)
      .property("axis", -1)
      .property("epsilon", 1e-5)
      .decompose(decompose_onnx_layer_norm);
  registry.op("flat_softmax", "softmax or logsoftmax over all the axes from `axis` on")
      .property("axis", 1)
      .property("logarithm", false)
      .decompose(decompose_flat_softmax);
}

}  // namespace opdock::dialects
