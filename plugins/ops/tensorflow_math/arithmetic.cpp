// Rounded division, and the functions of elements that ONNX lacks.
#include <cmath>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/compose/pullback.hpp>
#include <string>
#include <string_view>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

/// An integer quotient needs lowering exactly where the two kinds of remainder differ.
Value decompose_floor_div(const Decomposition& node) {
  const Value quotient = node.add("div", node.inputs());
  const DType dtype = node.input(0).dtype();
  if (is_float(dtype)) {
    return quotient.apply("floor");
  }
  const Value is_too_high =
      node.add("not_equal", {node.add("mod", node.inputs()), node.add("fmod", node.inputs())});
  return quotient - cast_to(is_too_high, dtype);
}

Value decompose_truncate_div(const Decomposition& node) {
  const Value quotient = node.add("div", node.inputs());
  if (!is_float(node.input(0).dtype())) {
    return quotient;
  }
  const Value is_negative = node.add("less", {quotient, quotient.like(0)});
  return node.add("where", {is_negative, quotient.apply("ceil"), quotient.apply("floor")});
}

Value decompose_mean(const Decomposition& node) {
  const Value x = node.input(0);
  Properties properties = node.properties();
  properties.push_back({"kind", is_float(x.dtype()) ? "mean" : "sum"});
  if (is_float(x.dtype())) {
    return x.apply("reduce", properties);
  }
  const DType wide =
      is_signed_integer(supported(x.dtype(), is_number)) ? DType::int64 : DType::uint64;
  const auto nonzero_size = [&](Value tensor) {
    const Value size = cast_to(tensor.apply("size_of"), wide);
    return node.add("maximum", {size, size.like(1)});
  };
  const Value sums = cast_to(x, wide).apply("reduce", properties);
  const Value terms = node.add("maximum", {nonzero_size(x) / nonzero_size(sums), sums.like(1)});
  return cast_to(sums / terms, x.dtype());
}

Value decompose_cross(const Decomposition& node) {
  for (const Value operand : node.inputs()) {
    require(operand.dim(-1) == 3, "the last axis must have size 3, but the shape is ",
            operand.shape());
  }
  const auto rotated = [&](std::size_t input, std::int64_t by) {
    const Value order = node.graph().integers({by, (by + 1) % 3, (by + 2) % 3});
    return node.add("gather", {node.input(input), order}, {{"axis", -1}});
  };
  return (rotated(0, 1) * rotated(1, 2)) - (rotated(0, 2) * rotated(1, 1));
}

/// The ends are `start` and `stop` themselves, which the sum of the steps may miss.
Value decompose_linspace(const Decomposition& node) {
  const auto count = node.property<std::int64_t>("count");
  const Graph graph = node.graph();
  const Value start = node.input(0);
  const Value stop = node.input(1);
  if (count == 1) {
    return reshape_to(start, {1});
  }
  const Value last = graph.constant(Tensor::of(count - 1));
  const DType dtype = supported(start.dtype(), is_float);
  const Value positions = cast_to(node.add("range", {last.like(1), last, last.like(1)}), dtype);
  const Value step = (stop - start) / cast_to(last, dtype);
  return node.add("concat",
                  {reshape_to(start, {1}), start + (positions * step), reshape_to(stop, {1})},
                  {{"axis", 0}});
}

/// Only the axes under an ellipsis broadcast: "ab,...b->a" needs the shapes "[a, b], [..., b]".
Value decompose_tensorflow_einsum(const Decomposition& node) {
  const Value result = node.add("einsum", node.inputs(), node.properties());
  const auto equation = node.property<std::string_view>("equation");
  std::string patterns = "[";
  char previous = ',';
  for (const char letter : equation.substr(0, equation.find("->"))) {
    if (letter == ',') {
      patterns += "], [";
    } else if (letter != ' ') {
      patterns += previous == ',' || (previous == '.' && letter == '.') ? "" : ", ";
      patterns += letter;
    }
    previous = letter == ' ' ? previous : letter;
  }
  return if_shapes_fit(result, node.inputs(), patterns + "]");
}

Value decompose_tensorflow_power(const Decomposition& node) {
  const Value power = node.add("power", node.inputs(), {{"tensorflow_gradient", true}});
  const Value exponent = node.input(1);
  if (!is_signed_integer(exponent.dtype())) {
    return power;
  }
  return if_all_hold(power, holds(exponent, "greater_equal", 0),
                     "an integer cannot be raised to a negative power");
}

/// Both are 0 at the origin.
Values atan2_gradient(const Pullback& at) {
  const Value rise = at.input(0);
  const Value run = at.input(1);
  const Value squares = (rise * rise) + (run * run);
  const Value scale = at.g / one_where(holds(squares, "equal", 0), squares);
  return {scale * run, -(scale * rise)};
}

}  // namespace

void define_arithmetic(Registry& registry) {
  registry.op("floor_div", "x / y, rounded toward -infinity")
      .inputs({"x", "y"})
      .decompose(decompose_floor_div);
  registry.op("truncate_div", "x / y, rounded toward 0")
      .inputs({"x", "y"})
      .decompose(decompose_truncate_div);
  registry.op("expm1", "e^x - 1, accurate near 0")
      .elementwise([](auto x) { return std::expm1(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.x.apply("exp"); }));
  registry.op("log1p", "log(1 + x), accurate near 0")
      .elementwise([](auto x) { return std::log1p(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g / (1 + at.x); }));
  registry.op("atan2", "The angle of the point (x, y), in radians")
      .inputs({"y", "x"})
      .elementwise([](auto y, auto x) { return std::atan2(y, x); })
      .gradient(by_formulas(atan2_gradient));
  registry.op("next_after", "The neighbour of x in the direction of y, in float32 or float64")
      .trait(Trait::exact_dtypes)
      .elementwise([](auto x, auto y) { return std::nextafter(x, y); })
      .infer([](const Inference& node) {
        infer_broadcast(node, supported(node.common_dtype(), Floats::contains));
      })
      .gradient([](const Backward& node) { return Values{node.grad(0), Value()}; });
  registry.op("cross", "The cross product of vectors along the last axis")
      .inputs({"a", "b"})
      .decompose(decompose_cross);
  registry.op("linspace", "Evenly spaced numbers from start to stop, both included")
      .inputs({"start", "stop"})
      .required_property("count", PropertyKind::integer)
      .at_least(1)
      .decompose(decompose_linspace);
  registry.op("tensorflow.Einsum", "einsum, in which a letter has one size in all operands")
      .inputs({"operands..."})
      .required_property("equation", PropertyKind::string)
      .decompose(decompose_tensorflow_einsum);
  registry.op("tensorflow.Pow", "power, for which an integer exponent cannot be negative")
      .inputs({"x", "y"})
      .decompose(decompose_tensorflow_power);
  registry.op("tensorflow.Mean", "The mean along axes; that of no integers is 0")
      .required_property("axes", PropertyKind::integers)
      .property("keep_dims", false)
      .decompose(decompose_mean);
}

}  // namespace opdock::ops
