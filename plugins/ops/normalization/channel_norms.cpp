// Normalisations of tensors [batch, channels, size...].
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/masks.hpp>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

Value with_channels(Value x, std::size_t least_rank) {
  require(x.rank() >= least_rank, "expected [batch, channels, ...], but got shape ", x.shape());
  return x;
}

Value reshaped_like(Value x, Value model) {
  return x.graph().add("reshape", {x, model.apply("shape_of")});
}

Value standardized(const Decomposition& node, Value x) {
  return x.apply("layer_norm", {{"axis", 2}, {"epsilon", node.property<double>("epsilon")}});
}

/// Applies inputs 1 and 2, which have one entry for each index of axis 1.
Value scaled_and_shifted(const Decomposition& node, Value x) {
  const auto column = [&](Value parameter) {
    parameter = as_long_as(parameter, x, 1, "a scale and a bias");
    return with_trailing_axes(cast_to(parameter, x.dtype()), 1, x.rank() - 2);
  };
  return (x * column(node.input(1))) + column(node.input(2));
}

Value decompose_instance_norm(const Decomposition& node) {
  const Value x = with_channels(node.input(0), 3);
  return cast_to(scaled_and_shifted(node, standardized(node, widened(x))), x.dtype());
}

Value decompose_group_norm(const Decomposition& node) {
  const Value x = with_channels(node.input(0), 2);
  const auto groups = node.property<std::int64_t>("groups");
  std::vector<AxisSize> sizes{AxisSize(x, 0), groups, AxisSize(x, 1) / groups};
  for (std::size_t axis = 2; axis < x.rank(); ++axis) {
    sizes.emplace_back(x, axis);
  }
  const std::int64_t channels = x.shape()[1];
  require(!is_known(channels) || channels % groups == 0, channels, " channels do not divide into ",
          groups, " groups");
  const Value grouped = standardized(node, reshape_to(widened(x), sizes));
  return cast_to(node.property<bool>("scales_groups")
                     ? reshaped_like(scaled_and_shifted(node, grouped), x)
                     : scaled_and_shifted(node, reshaped_like(grouped, x)),
                 x.dtype());
}

Value decompose_microsoft_group_norm(const Decomposition& node) {
  const bool is_last = node.property<bool>("channels_last");
  const auto reorder = [&](Value x, const Shape& order) {
    return is_last ? x.apply("permute", {{"order", order}}) : x;
  };
  const Value y =
      node.add("group_norm", {reorder(node.input(0), {0, 3, 1, 2}), node.input(1), node.input(2)},
               {{"groups", node.property<std::int64_t>("groups")},
                {"epsilon", node.property<double>("epsilon")}});
  return reorder(node.property<bool>("activation") ? y.apply("silu") : y, {0, 2, 3, 1});
}

struct Statistics {
  Value mean;
  Value variance;
};

/// Both keep the rank of x.
Statistics statistics_along(Value x, const Shape& axes) {
  const Properties average{{"kind", "mean"}, {"axes", axes}, {"keep_dims", true}};
  const Value mean = x.apply("reduce", average);
  const Value centered = x - mean;
  return {mean, (centered * centered).apply("reduce", average)};
}

Value decompose_mean_variance_norm(const Decomposition& node) {
  constexpr double epsilon = 1e-9;
  const Value x = widened(node.input(0));
  const auto [mean, variance] = statistics_along(x, node.property<Shape>("axes"));
  return cast_to((x - mean) / (norm_of_squares(variance) + epsilon), node.input(0).dtype());
}

Value as_vector(Value x) { return x.apply("reshape", {{"shape", Shape{-1}}}); }

/// The result, the new running mean and variance, and the mean and variance of the batch.
Values batch_norm_in_training(const Decomposition& node, Values inputs) {
  const Value x = inputs[0];
  Shape axes = axis_range(2, std::max<std::size_t>(x.rank(), 2));
  axes.insert(0, 0);
  const auto [mean, variance] = statistics_along(widened(x), axes);
  const auto momentum = node.property<double>("momentum");
  const auto blend = [&](Value running, Value current) {
    const Value kept = cast_to(running, current.dtype()) * momentum;
    return cast_to(kept + (reshaped_like(current, running) * (1 - momentum)), running.dtype());
  };
  const auto saved = [&](Value current) {
    return cast_to(reshaped_like(current, node.input(3)), x.dtype());
  };
  inputs[3] = as_vector(mean);
  inputs[4] = as_vector(variance);
  return {node.add("batch_norm", inputs, {{"epsilon", node.property<double>("epsilon")}}),
          blend(node.input(3), mean), blend(node.input(4), variance), saved(mean), saved(variance)};
}

Values decompose_onnx_batch_norm(const Decomposition& node) {
  const bool is_spatial = node.property<bool>("spatial");
  Values inputs = node.inputs();
  if (!is_spatial) {
    std::ranges::transform(inputs, inputs.begin(), as_vector);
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
    outputs[0] = reshaped_like(outputs[0], node.input(0));
  }
  return outputs;
}

/// The channels become a spatial axis, along which a pooling averages the squares.
Value decompose_local_response_norm(const Decomposition& node) {
  const Value x = widened(with_channels(node.input(0), 2));
  const auto size = node.property<std::int64_t>("size");
  const Value squares = (x * x)
                            .apply("reshape", {{"shape", Shape{0, 0, -1}}, {"copy_zeros", true}})
                            .apply("unsqueeze", {{"axes", Shape{1}}});
  // This padding is (size - 1) / 2 before and size / 2 after, and serves an empty axis too.
  const Value mean = squares.apply("pool", {{"kind", "average"},
                                            {"window", Shape{size, 1}},
                                            {"padding", "same_upper"},
                                            {"count_padding", true}});
  const Value base =
      (reshaped_like(mean, x) * node.property<double>("alpha")) + node.property<double>("bias");
  return cast_to(x / base.apply("pow", {{"p", node.property<double>("beta")}}),
                 node.input(0).dtype());
}

}  // namespace

void define_channel_norms(Registry& registry) {
  registry.op("instance_norm", "Standardises each channel of each item, then scales and shifts it")
      .inputs({"x", "scale", "bias"})
      .property("epsilon", 1e-5)
      .decompose(decompose_instance_norm);
  registry.op("group_norm", "Standardises groups of channels, then scales and shifts each channel")
      .inputs({"x", "scale", "bias"})
      .required_property("groups", PropertyKind::integer)
      .at_least(1)
      .property("epsilon", 1e-5)
      .property("scales_groups", false)
      .decompose(decompose_group_norm);
  registry.op("microsoft.GroupNorm", "group_norm in either layout, and on request silu")
      .inputs({"x", "scale", "bias"})
      .required_property("groups", PropertyKind::integer)
      .property("epsilon", 1e-5)
      .property("channels_last", true)
      .property("activation", false)
      .decompose(decompose_microsoft_group_norm);
  registry.op("mean_variance_norm", "(x - mean) / (standard deviation + 1e-9), along these axes")
      .property("axes", Shape{0, 2, 3})
      .decompose(decompose_mean_variance_norm);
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
  registry.op("local_response_norm", "x / (bias + alpha * the mean square of nearby channels)^beta")
      .required_property("size", PropertyKind::integer)
      .at_least(1)
      .property("alpha", 1e-4)
      .property("beta", 0.75)
      .property("bias", 1.0)
      .decompose(decompose_local_response_norm);
}

}  // namespace opdock::ops
