// Arithmetic on two or more tensors.
#include <cmath>
#include <cstdint>
#include <opdock/compose/pullback.hpp>
#include <opdock/kernels/extrema.hpp>
#include <type_traits>

#include "definitions.hpp"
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
  const Value is_vertical = holds(node.input(1), "equal", 0);
  const Value turn = zeroed_where(holds(node.input(0), "equal", 0), -(of_angle / node.input(0)));
  return {zeroed_where(is_vertical, of_dividend), choice(is_vertical, turn, of_divisor)};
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
    const Value y_wins = holds(x, loses, y);
    return {zeroed_where(y_wins, node.grad(0)), kept_where(y_wins, node.grad(0))};
  }
  const Value share = choice(holds(x, "equal", y), node.grad(0) * 0.5, node.grad(0));
  return {zeroed_where(holds(x, loses, y), share), zeroed_where(holds(y, loses, x), share)};
}

Value combine_inputs(const Decomposition& node, const char* op) {
  Value result = node.input(0);
  for (std::size_t index = 1; index < node.input_count(); ++index) {
    result = node.add(op, {result, node.input(index)});
  }
  return result;
}

[[gnu::cold]] void define_variadic(Registry& registry) {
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

}  // namespace

void define_arithmetic(Registry& registry) {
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

  registry.op("onnx.Mod", "mod or fmod, as the property says")
      .inputs({"x", "y"})
      .property("fmod", false)
      .decompose([](const Decomposition& node) {
        return node.add(node.property<bool>("fmod") ? "fmod" : "mod", node.inputs());
      });
  define_variadic(registry);
}

}  // namespace opdock::ops
