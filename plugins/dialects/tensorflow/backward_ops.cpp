// The ops with which TensorFlow spells a backward pass, as in a model's train signature.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/subgraph.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/limits.hpp>
#include <opdock/registration.hpp>
#include <string_view>

#include "operands.hpp"

namespace opdock::dialects {
namespace {

Value decompose_activation_gradient(const Decomposition& node) {
  const Value x = node.input(0);
  const Value gradient = with_shape_check(node.input(1), node.inputs(), "[s...], [s...]");
  const auto is_above = [&](double bound) { return node.add("greater", {x, x.like(bound)}); };
  const auto is_below = [&](double bound) { return node.add("less", {x, x.like(bound)}); };
  const auto function = node.property<std::string_view>("function");
  if (function == "relu" || function == "relu6") {
    const Value passed = gradient * cast_to(is_above(0), x.dtype());
    return function == "relu" ? passed : passed * cast_to(is_below(6), x.dtype());
  }
  if (function == "leaky_relu") {
    return node.add("where", {is_above(0), gradient, gradient * node.property<double>("alpha")});
  }
  if (function == "softplus") {
    return gradient * x.apply("sigmoid");
  }
  if (function == "softsign") {
    const Value divisor = x.apply("abs") + 1;
    return gradient / (divisor * divisor);
  }
  if (function == "elu") {
    return node.add("where", {is_below(0), gradient * (x + 1), gradient});
  }
  if (function == "selu") {
    constexpr double scale = 1.0507009873554805;
    constexpr double scaled_alpha = 1.7580993408473768;
    return gradient * node.add("where", {is_below(0), x + scaled_alpha, x.like(scale)});
  }
  if (function == "tanh" || function == "sigmoid") {
    return function == "tanh" ? gradient * (1 - (x * x)) : gradient * x * (1 - x);
  }
  if (function == "sqrt" || function == "rsqrt") {
    return function == "sqrt" ? 0.5 * gradient / x : -0.5 * (gradient * x) * (x * x);
  }
  return -gradient * x * x;
}

Value sum_over_all_but(Value x, std::size_t axis) {
  Shape axes = axis_range(0, x.rank());
  axes.erase(axis);
  return reduce_along("sum", x, axes);
}

Value decompose_bias_gradient(const Decomposition& node) {
  const Value gradient = node.input(0);
  require(gradient.rank() >= 2, "expected at least 2 axes, but got ", gradient.type());
  const bool is_last = node.property<std::string_view>("data_format") == "NHWC";
  return sum_over_all_but(gradient, is_last ? gradient.rank() - 1 : 1);
}

Shape given_shape(Value sizes) {
  require(is_integer(sizes.dtype()) && sizes.rank() == 1,
          "a shape must be a list of integers, but is ", sizes.type());
  check_limit(Limit::rank, sizes.dim(0), "the length of a shape");
  return constant_integers(sizes);
}

Value integers_like(const Shape& values, Value model) {
  return model.graph().constant(Tensor(Property(values)).cast(model.dtype()));
}

/// Unless the shapes are equal, an axis of size 1 counts even where the other's size is 1 too.
Values decompose_broadcast_axes(const Decomposition& node) {
  const Shape first = given_shape(node.input(0));
  const Shape second = given_shape(node.input(1));
  const std::size_t rank = std::max(first.size(), second.size());
  const auto size_at = [&](const Shape& shape, std::size_t axis) {
    return axis + shape.size() < rank ? 1 : shape[axis + shape.size() - rank];
  };
  Shape first_axes;
  Shape second_axes;
  for (std::size_t axis = 0; first != second && axis < rank; ++axis) {
    const std::int64_t one = size_at(first, axis);
    const std::int64_t other = size_at(second, axis);
    require(one == other || one == 1 || other == 1, "the shapes ", list_text(first), " and ",
            list_text(second), " do not broadcast");
    if (one == 1) {
      first_axes.push_back(static_cast<std::int64_t>(axis));
    }
    if (other == 1) {
      second_axes.push_back(static_cast<std::int64_t>(axis));
    }
  }
  return {integers_like(first_axes, node.input(0)), integers_like(second_axes, node.input(0))};
}

Values decompose_concat_offsets(const Decomposition& node) {
  const Shape first = given_shape(node.input(1));
  const std::size_t axis =
      normalize_axis(node.input(0).constant().scalar<std::int64_t>(), first.size());
  Shape offset = Shape::filled(first.size(), 0);
  Values offsets;
  for (std::size_t input = 1; input < node.input_count(); ++input) {
    Shape shape = given_shape(node.input(input));
    require(shape.size() == first.size(), "the shapes must have one rank");
    offsets.push_back(integers_like(offset, node.input(1)));
    require(!__builtin_add_overflow(offset[axis], shape[axis], &offset[axis]), "it is too large");
    shape[axis] = first[axis];
    require(shape == first, "the shapes may differ only along axis ", axis);
  }
  return offsets;
}

Value decompose_pool_gradient(const Decomposition& node) {
  const Value pooled = node.add("tensorflow.Pool", {node.input(0)}, node.properties());
  const Value gradient = with_shape_check(node.input(1), {node.input(1), pooled}, "[s...], [s...]");
  const Tensor backward = subgraph_of(node.graph(), 2, [&](Graph graph, const Values& given) {
    const Value y = graph.add("tensorflow.Pool", {given[0]}, node.properties());
    return graph.differentiate_again({y}, {given[0]}, {given[1]});
  });
  // The rules of gradients need sizes.
  const Value x = reshape(node.input(0), node.input(0).known_shape());
  return node.graph()
      .add_subgraph(backward, {x, reshape(gradient, gradient.known_shape())}, 1)
      .front();
}

Values decompose_batch_norm_gradient(const Decomposition& node) {
  const DataFormat format(node);
  const Value scale = node.input(2);
  const Value x = cast_to(format.to_channels_first(node.input(1)), scale.dtype());
  const Value given = cast_to(format.to_channels_first(node.input(0)), scale.dtype());
  const Value gradient = with_shape_check(given, {given, x, scale, node.input(3), node.input(4)},
                                          "[n, c, s...], [n, c, s...], [c], [c], [c]");
  const auto per_channel = [&](Value values) {
    return with_trailing_axes(values, 1, format.rank() - 2);
  };
  const Value inverse = 1 / (node.input(4) + node.property<double>("epsilon")).apply("sqrt");
  const Value normalized = (x - per_channel(node.input(3))) * per_channel(inverse);
  const Value of_scale = sum_over_all_but(gradient * normalized, 1);
  const Value of_offset = sum_over_all_but(gradient, 1);
  Value of_x = gradient;
  if (node.property<bool>("is_training")) {
    const Value count =
        cast_to(x.apply("size_of"), scale.dtype()) / cast_to(scale.apply("size_of"), scale.dtype());
    of_x = of_x - per_channel(of_offset / count) - (normalized * per_channel(of_scale / count));
  }
  of_x = format.from_channels_first(of_x * per_channel(scale * inverse));
  const Value unused = node.graph().constant(Tensor::zeros(scale.dtype(), {0}));
  return {cast_to(of_x, node.input(1).dtype()), of_scale, of_offset, unused, unused};
}

Value decompose_sum(const Decomposition& node) {
  Value sum = node.input(0);
  if (sum.dtype() != DType::sequence) {
    return node.add("add_n", node.inputs());
  }
  require(is_float(sum.type().item_dtype), ErrorCode::unsupported,
          "only lists of floats can be added, but these hold ", sum.type().item_dtype);
  for (std::size_t index = 1; index < node.input_count(); ++index) {
    sum = node.add("container_sum", {sum, node.input(index)});
  }
  return sum;
}

}  // namespace

OPDOCK_REGISTER(backward_ops, registry) {
  registry.op("tensorflow.AddN", "add_n, which also adds lists item by item")
      .inputs({"terms..."})
      .decompose(decompose_sum);
  registry
      .op("tensorflow.ActivationGrad",
          "The gradient of a function's input. x is that input for the rectifiers, softplus "
          "and softsign, and the function's result for the others")
      .inputs({"x", "gradient"})
      .property("function", "relu")
      .one_of({"relu", "relu6", "leaky_relu", "softplus", "softsign", "elu", "selu", "tanh",
               "sigmoid", "sqrt", "rsqrt", "reciprocal"})
      .property("alpha", 0.2)
      .decompose(decompose_activation_gradient);
  registry.op("tensorflow.BiasAddGrad", "The sum over all axes but the last or, for NCHW, axis 1")
      .property("data_format", "NHWC")
      .one_of({"NHWC", "NCHW"})
      .decompose(decompose_bias_gradient);
  registry
      .op("tensorflow.BroadcastGradientArgs",
          "The axes along which each of two shapes is broadcast")
      .inputs({"first", "second"})
      .outputs(2)
      .decompose(decompose_broadcast_axes);
  registry
      .op("tensorflow.ConcatOffset", "Where each part starts, if parts of these shapes are joined")
      .inputs({"axis", "shapes..."})
      .outputs(1, OpBuilder::any_number)
      .decompose(decompose_concat_offsets);
  registry.op("tensorflow.PoolGrad", "The gradient of the input of tensorflow.Pool")
      .inputs({"x", "gradient"})
      .required_property("ksize", PropertyKind::integers)
      .required_property("strides", PropertyKind::integers)
      .property("kind", "max")
      .property("padding", "VALID")
      .property("data_format", "NHWC")
      .decompose(decompose_pool_gradient);
  registry
      .op("tensorflow.FusedBatchNormGrad",
          "The gradients of x, the scale and the offset of tensorflow.FusedBatchNorm, from the "
          "statistics that it used")
      .inputs({"gradient", "x", "scale", "mean", "variance"})
      .outputs(1, 5)
      .property("epsilon", 1e-4)
      .property("is_training", true)
      .property("data_format", "NHWC")
      .one_of({"NHWC", "NCHW", "NDHWC", "NCDHW"})
      .decompose(decompose_batch_norm_gradient);
}

}  // namespace opdock::dialects
