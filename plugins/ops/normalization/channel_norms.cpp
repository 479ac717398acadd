// Normalisations of tensors [batch, channels, size...].
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/norms.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

Value with_channels(Value x, std::size_t min_rank) {
  require(x.rank() >= min_rank, "expected [batch, channels, ...], but got shape ", x.shape());
  return x;
}

Value standardized(const Decomposition& node, Value x) {
  return x.apply("layer_norm", {{"axis", 2}, {"epsilon", node.property<double>("epsilon")}});
}

/// Applies inputs 1 and 2, which have one entry for each index of axis 1.
Value scaled_and_shifted(const Decomposition& node, Value x) {
  const auto column = [&](Value parameter) {
    parameter = checked_length(parameter, x, 1, "a scale and a bias");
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
                     ? reshape_like(scaled_and_shifted(node, grouped), x)
                     : scaled_and_shifted(node, reshape_like(grouped, x)),
                 x.dtype());
}

Value decompose_mean_variance_norm(const Decomposition& node) {
  constexpr double epsilon = 1e-9;
  const Value x = widened(node.input(0));
  const auto [mean, variance] = moments_along(x, node.property<Shape>("axes"));
  return cast_to((x - mean) / (safe_sqrt(variance) + epsilon), node.input(0).dtype());
}

/// The channels become a spatial axis, along which a pooling averages the squares.
Value decompose_local_response_norm(const Decomposition& node) {
  const Value x = widened(with_channels(node.input(0), 2));
  const auto size = node.property<std::int64_t>("size");
  const Value squares =
      unsqueeze((x * x).apply("reshape", {{"shape", Shape{0, 0, -1}}, {"copy_zeros", true}}), {1});
  // This padding is (size - 1) / 2 before and size / 2 after, and serves an empty axis too.
  const Value mean = squares.apply("pool", {{"kind", "average"},
                                            {"window", Shape{size, 1}},
                                            {"padding", "same_upper"},
                                            {"count_padding", true}});
  const Value base =
      (reshape_like(mean, x) * node.property<double>("alpha")) + node.property<double>("bias");
  return cast_to(x / base.apply("pow", {{"p", node.property<double>("beta")}}),
                 node.input(0).dtype());
}

}  // namespace

OPDOCK_REGISTER(channel_norms, registry) {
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
  registry.op("mean_variance_norm", "(x - mean) / (standard deviation + 1e-9), along these axes")
      .property("axes", Shape{0, 2, 3})
      .decompose(decompose_mean_variance_norm);
  registry.op("local_response_norm", "x / (bias + alpha * the mean square of nearby channels)^beta")
      .required_property("size", PropertyKind::integer)
      .at_least(1)
      .property("alpha", 1e-4)
      .property("beta", 0.75)
      .property("bias", 1.0)
      .decompose(decompose_local_response_norm);
}

}  // namespace opdock::ops
