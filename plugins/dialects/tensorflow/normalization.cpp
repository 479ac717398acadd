// TensorFlow's BiasAdd, FusedBatchNorm and LRN.
#include <cstdint>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <string_view>

#include "operands.hpp"

namespace opdock::dialects {
namespace {

Value decompose_bias_add(const Decomposition& node) {
  const Value x = node.input(0);
  const Value bias = of_rank(node.input(1), 1, "the bias");
  const bool is_last = node.property<std::string_view>("data_format") == "NHWC";
  require(is_last || x.rank() >= 2, "expected [batch, channels, ...], but got ", x.type());
  const Value checked = with_shape_check(
      x, {x, bias}, is_last ? "[_, ..., channels], [channels]" : "[_, channels, ...], [channels]");
  return checked + (is_last ? bias : with_trailing_axes(bias, 1, x.rank() - 2));
}

struct ChannelStatistics {
  Value mean;
  Value variance;
};

ChannelStatistics statistics_of(Value channels_first, std::size_t rank) {
  Shape axes = axis_range(0, rank);
  axes.erase(1);
  const Properties mean_of_channel{{"kind", "mean"}, {"axes", axes}};
  const Value mean = channels_first.apply("reduce", mean_of_channel);
  const Value centred = channels_first - with_trailing_axes(mean, 1, rank - 2);
  return {mean, (centred * centred).apply("reduce", mean_of_channel)};
}

/// What training reports: the unbiased variance, and both blended into the given statistics.
ChannelStatistics running_statistics(const Decomposition& node, const ChannelStatistics& batch) {
  const DType dtype = batch.mean.dtype();
  const Value count =
      cast_to(node.input(0).apply("size_of"), dtype) / cast_to(batch.mean.apply("size_of"), dtype);
  const Value unbiased = batch.variance * (count / node.add("maximum", {count - 1, count.like(1)}));
  const auto factor = node.property<double>("exponential_avg_factor");
  const auto blended = [&](std::size_t input, Value fresh) {
    return factor == 1 ? fresh : (node.input(input) * (1 - factor)) + (fresh * factor);
  };
  return {blended(3, batch.mean), blended(4, unbiased)};
}

Values decompose_fused_batch_norm(const Decomposition& node) {
  const DataFormat format(node);
  const Value x = format.to_channels_first(node.input(0));
  const Value scale = node.input(1);
  ChannelStatistics used{node.input(3), node.input(4)};
  ChannelStatistics reported = used;
  if (node.property<bool>("is_training")) {
    used = statistics_of(cast_to(x, scale.dtype()), format.rank());
    reported = running_statistics(node, used);
  }
  const Value y = node.add("batch_norm", {x, scale, node.input(2), used.mean, used.variance},
                           {{"epsilon", node.property<double>("epsilon")}});
  const bool reads_statistics =
      !node.property<bool>("is_training") || node.property<double>("exponential_avg_factor") != 1;
  const char* patterns =
      reads_statistics ? "[_, c, ...], [c], [c], [c], [c]" : "[_, c, ...], [c], [c], [_], [_]";
  const Values checked{x, scale, node.input(2), node.input(3), node.input(4)};
  return {with_shape_check(format.from_channels_first(y), checked, patterns),
          reported.mean,
          reported.variance,
          used.mean,
          used.variance,
          zero_like(scale)};
}

/// `pool` slides along the last axis, which here holds the channels.
Value decompose_response_norm(const Decomposition& node) {
  const DType dtype = node.input(0).dtype();
  const Value x =
      cast_to(of_rank(node.input(0), 4, "the input"), is_half(dtype) ? DType::float32 : dtype);
  if (x.dim(3) == 0) {
    return node.input(0);
  }
  const std::int64_t radius = std::min(node.property<std::int64_t>("depth_radius"), x.dim(3));
  const std::int64_t width = (2 * radius) + 1;
  const Value means = (x * x).apply("pool", {{"kind", "average"},
                                             {"window", Shape{1, width}},
                                             {"pads", Shape{0, radius, 0, radius}},
                                             {"count_padding", true}});
  const Value base = (means * (node.property<double>("alpha") * static_cast<double>(width))) +
                     node.property<double>("bias");
  return cast_to(x * base.apply("pow", {{"p", -node.property<double>("beta")}}), dtype);
}

}  // namespace

OPDOCK_REGISTER(normalization, registry) {
  registry.op("tensorflow.BiasAdd", "x plus a bias along its last axis or, for NCHW, axis 1")
      .inputs({"x", "bias"})
      .property("data_format", "NHWC")
      .one_of({"NHWC", "NCHW"})
      .decompose(decompose_bias_add);
  registry
      .op("tensorflow.FusedBatchNorm",
          "batch_norm by the given statistics or, in training, by those of x; then the running "
          "mean and variance, and the ones that were used")
      .inputs({"x", "scale", "offset", "mean", "variance"})
      .outputs(1, 6)
      .property("epsilon", 1e-4)
      .property("exponential_avg_factor", 1.0)
      .property("is_training", true)
      .property("data_format", "NHWC")
      .one_of({"NHWC", "NCHW", "NDHWC", "NCDHW"})
      .decompose(decompose_fused_batch_norm);
  registry.op("tensorflow.LRN", "x / (bias + alpha * the sum of squares of nearby channels)^beta")
      .property("depth_radius", 5)
      .at_least(0)
      .property("bias", 1.0)
      .property("alpha", 1.0)
      .property("beta", 0.5)
      .decompose(decompose_response_norm);
}

}  // namespace opdock::dialects
