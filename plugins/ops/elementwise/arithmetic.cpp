// The arithmetic operators, remainders, maxima and minima.
#include <cmath>
#include <cstdint>
#include <opdock/compose/pullback.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/registration.hpp>
#include <type_traits>

#include "singular_points.hpp"

namespace opdock::ops {
namespace {

/// Dividing the lowest integer by -1 traps, so that divisor never reaches the processor.
template <class T>
bool is_minus_one(T divisor) {
  return std::is_signed_v<T> && divisor == static_cast<T>(-1);
}

template <class T>
T quotient(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    require(y != 0, "integer division by zero");
    if (is_minus_one(y)) {
      return static_cast<T>(-x);
    }
  }
  return static_cast<T>(x / y);
}

template <class T>
T truncated_remainder(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    require(y != 0, "integer modulo by zero");
    return is_minus_one(y) ? T{0} : static_cast<T>(x % y);
  } else {
    return std::fmod(x, y);
  }
}

template <class T>
T floored_remainder(T x, T y) {
  const T rest = truncated_remainder(x, y);
  if constexpr (std::is_floating_point_v<T>) {
    if (rest == 0) {
      return std::copysign(T{0}, y);
    }
  }
  if constexpr (std::is_signed_v<T>) {
    if (rest != 0 && (rest < 0) != (y < 0)) {
      return static_cast<T>(rest + y);
    }
  }
  return rest;
}

using SignedNumbers = Types<std::int8_t, std::int16_t, std::int32_t, std::int64_t, float, double>;

/// Integers compare negated magnitudes, which cannot overflow.
template <class T>
T nearest_remainder(T x, T y) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::remainder(x, y);
  } else {
    const auto negated_magnitude = [](T value) {
      return static_cast<T>(value < 0 ? value : -value);
    };
    const T rest = truncated_remainder(x, y);
    const auto other = static_cast<T>((rest < 0) == (y < 0) ? rest - y : rest + y);
    if (negated_magnitude(rest) == negated_magnitude(other)) {
      return quotient(x, y) % 2 == 0 ? rest : other;
    }
    return negated_magnitude(rest) > negated_magnitude(other) ? rest : other;
  }
}

/// atan(y / x) is smooth at x = 0, where the quotient is not. At the origin it has atan2's 0.
Values quotient_gradient(const Backward& node) {
  const Value of_dividend = node.grad(0) / node.input(1);
  const Value of_divisor = -(of_dividend * node.output(0));
  const Value of_angle = arctangent_gradient_behind(node.grad(0), node.output(0));
  if (!of_angle) {
    return {of_dividend, of_divisor};
  }
  const Value is_vertical = compare(node.input(1), "equal", 0);
  const Value turn = zeroed_where(compare(node.input(0), "equal", 0), -(of_angle / node.input(0)));
  return {zeroed_where(is_vertical, of_dividend), where(is_vertical, turn, of_divisor)};
}

/// Every kind of remainder is x - n * y for a whole n.
Values remainder_gradient(const Pullback& at) {
  return {at.g, at.g * ((at.y - at.x) / at.input(1)).apply("round")};
}

/// Equal inputs get half each, but TensorFlow gives all to x.
Values winner_gradient(const Backward& node, const char* loses) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  if (node.property<bool>("tensorflow_gradient")) {
    const Value y_wins = compare(x, loses, y);
    return {zeroed_where(y_wins, node.grad(0)), kept_where(y_wins, node.grad(0))};
  }
  const Value share = where(compare(x, "equal", y), node.grad(0) * 0.5, node.grad(0));
  return {zeroed_where(compare(x, loses, y), share), zeroed_where(compare(y, loses, x), share)};
}

Value combine_inputs(const Decomposition& node, const char* op) {
  Value result = node.input(0);
  for (std::size_t index = 1; index < node.input_count(); ++index) {
    result = node.add(op, {result, node.input(index)});
  }
  return result;
}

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

}  // namespace

OPDOCK_REGISTER(variadic, registry) {
  registry.op("add_n", "The sum of any number of tensors")
      .inputs({"terms..."})
      .decompose([](const Decomposition& node) { return combine_inputs(node, "add"); });
  registry.op("mean_n", "The elementwise mean of any number of tensors")
      .inputs({"terms..."})
      .decompose([](const Decomposition& node) {
        return combine_inputs(node, "add") / static_cast<double>(node.input_count());
      });
  registry.op("maximum_n", "The elementwise maximum of any number of tensors")
      .inputs({"candidates..."})
      .decompose([](const Decomposition& node) { return combine_inputs(node, "maximum"); });
  registry.op("minimum_n", "The elementwise minimum of any number of tensors")
      .inputs({"candidates..."})
      .decompose([](const Decomposition& node) { return combine_inputs(node, "minimum"); });
}

OPDOCK_REGISTER(arithmetic, registry) {
  registry.op("add", "x + y")
      .family(Family::transform)
      .number(0)
      .trait(Trait::commutative)
      .elementwise<Numbers>([](auto x, auto y) { return x + y; })
      .gradient([](const Backward& node) { return Values{node.grad(0), node.grad(0)}; });
  registry.op("sub", "x - y")
      .alias("subtract")
      .family(Family::transform)
      .number(9)
      .elementwise<Numbers>([](auto x, auto y) { return x - y; })
      .gradient([](const Backward& node) { return Values{node.grad(0), -node.grad(0)}; });
  registry.op("mul", "x * y")
      .alias("multiply")
      .family(Family::transform)
      .number(6)
      .trait(Trait::commutative)
      .elementwise<Numbers>([](auto x, auto y) { return x * y; })
      .gradient([](const Backward& node) {
        return Values{node.grad(0) * node.input(1), node.grad(0) * node.input(0)};
      });
  registry.op("div", "x / y; integers truncate, and fail on a zero divisor")
      .alias("divide")
      .family(Family::transform)
      .number(2)
      .elementwise<Numbers>([](auto x, auto y) { return quotient(x, y); })
      .gradient(quotient_gradient);
  registry.op("mod", "The remainder of floored division, which has the sign of y")
      .elementwise<Numbers>([](auto x, auto y) { return floored_remainder(x, y); })
      .gradient(by_formulas(remainder_gradient));
  registry.op("fmod", "The remainder of truncated division, which has the sign of x")
      .elementwise<Numbers>([](auto x, auto y) { return truncated_remainder(x, y); })
      .gradient(by_formulas(remainder_gradient));
  registry.op("ieee_remainder", "x - n * y, where n is the integer nearest x / y, ties to even")
      .elementwise<SignedNumbers>([](auto x, auto y) { return nearest_remainder(x, y); })
      .gradient(by_formulas(remainder_gradient));
  registry.op("maximum", "The larger of x and y, NaN if either is")
      .inputs({"x", "y"})
      .property("tensorflow_gradient", false)
      .trait(Trait::commutative)
      .elementwise<Numbers>([](auto x, auto y) { return larger(x, y); })
      .gradient([](const Backward& node) { return winner_gradient(node, "less"); });
  registry.op("minimum", "The smaller of x and y, NaN if either is")
      .inputs({"x", "y"})
      .property("tensorflow_gradient", false)
      .trait(Trait::commutative)
      .elementwise<Numbers>([](auto x, auto y) { return smaller(x, y); })
      .gradient([](const Backward& node) { return winner_gradient(node, "greater"); });

  registry.op("reciprocal", "1 / x")
      .elementwise([](auto x) { return 1 / x; })
      .gradient(by_formula([](const Pullback& at) { return -(at.g * at.y * at.y); }));
  registry.op("floor_div", "x / y, rounded toward -infinity")
      .inputs({"x", "y"})
      .decompose(decompose_floor_div);
  registry.op("truncate_div", "x / y, rounded toward 0")
      .inputs({"x", "y"})
      .decompose(decompose_truncate_div);
  registry.op("next_after", "The neighbour of x in the direction of y, in float32 or float64")
      .trait(Trait::exact_dtypes)
      .elementwise([](auto x, auto y) { return std::nextafter(x, y); })
      .infer([](const Inference& node) {
        infer_broadcast(node, require_dtype(node.common_dtype(), Floats::contains));
      })
      .gradient([](const Backward& node) { return Values{node.grad(0), Value()}; });
}

}  // namespace opdock::ops
