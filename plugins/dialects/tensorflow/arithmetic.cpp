// Arithmetic for which TensorFlow's rules differ from those of the primitive.
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/registration.hpp>
#include <string>
#include <string_view>

namespace opdock::dialects {
namespace {

Value decompose_mean(const Decomposition& node) {
  const Value x = node.input(0);
  Properties properties = node.properties();
  properties.push_back({"kind", is_float(x.dtype()) ? "mean" : "sum"});
  if (is_float(x.dtype())) {
    return x.apply("reduce", properties);
  }
  const DType wide =
      is_signed_integer(require_dtype(x.dtype(), is_number)) ? DType::int64 : DType::uint64;
  const auto nonzero_size = [&](Value tensor) {
    const Value size = cast_to(tensor.apply("size_of"), wide);
    return node.add("maximum", {size, size.like(1)});
  };
  const Value sums = cast_to(x, wide).apply("reduce", properties);
  const Value terms = node.add("maximum", {nonzero_size(x) / nonzero_size(sums), sums.like(1)});
  return cast_to(sums / terms, x.dtype());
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
  return with_shape_check(result, node.inputs(), patterns + "]");
}

Value decompose_tensorflow_power(const Decomposition& node) {
  const Value power = node.add("power", node.inputs(), {{"tensorflow_gradient", true}});
  const Value exponent = node.input(1);
  if (!is_signed_integer(exponent.dtype())) {
    return power;
  }
  return with_assertion(power, compare(exponent, "greater_equal", 0),
                        "an integer cannot be raised to a negative power");
}

Value decompose_shift(const Decomposition& node) {
  const Value count = node.input(1);
  const Value limited = clip(count, 0, bit_width(count.dtype()) - 1);
  return node.add(message("shift_", node.property<std::string_view>("direction")),
                  {node.input(0), limited});
}

}  // namespace

OPDOCK_REGISTER(arithmetic, registry) {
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
  registry.op("tensorflow.Shift", "shift_left or shift_right by a count limited to [0, bits - 1]")
      .inputs({"x", "count"})
      .required_property("direction", PropertyKind::string)
      .one_of({"left", "right"})
      .decompose(decompose_shift);
}

}  // namespace opdock::dialects
