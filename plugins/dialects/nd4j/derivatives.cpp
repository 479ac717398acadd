// Derivatives of activation functions. x is the input of the function, never its output.
#include <opdock/compose/checks.hpp>
#include <opdock/registration.hpp>
#include <string>

#include "exact_numbers.hpp"

namespace opdock::dialects {
namespace {

/// sigmoid(-x) is 1 - sigmoid(x) without the cancellation for large x.
Value sigmoid_slope(Value x) { return x.apply("sigmoid") * (-x).apply("sigmoid"); }

Value tanh_slope(Value x) { return 4 * sigmoid_slope(x + x); }

Value softmax_slope(Value x) { return x.apply("softmax").apply("timesoneminus"); }

template <Value (*Slope)(Value)>
Value slope_times(Value x, Value gradient) {
  return gradient * Slope(x);
}

Value softmax_gradient(Value x, Value gradient) {
  const Shape row_axes = x.rank() == 0 ? Shape{} : Shape{-1};
  const Value s = x.apply("softmax");
  return s * (gradient - reduce_along("sum", s * gradient, row_axes, true));
}

/// `height` where |x| is at most `limit`, else 0.
Value plateau(Value x, double limit, double height) {
  const Value inside = x.graph().add("logical_and", {compare_exactly(x, "greater_equal", -limit),
                                                     compare_exactly(x, "less_equal", limit)});
  return x.graph().add("where", {inside, exact_like(x, height), x.like(0)});
}

Value decompose_leakyrelu_derivative(const Decomposition& node) {
  const Value x = node.input(0);
  return node.add("where", {compare_exactly(x, "greater_equal", 0), x.like(1),
                            exact_like(x, exact_property(node, "alpha"))});
}

struct Derivative {
  const char* function;
  std::int64_t number;  ///< of the one-input form
  const char* slope_formula;
  const char* gradient_formula;
  Value (*slope)(Value x);
  Value (*gradient)(Value x, Value incoming);
};

[[gnu::cold]] void define_both_forms(Registry& registry, const Derivative& derivative) {
  const std::string name = message(derivative.function, "derivative");
  registry.op("_" + name, derivative.slope_formula)
      .family(Family::transform)
      .number(derivative.number)
      .decompose(
          [derivative](const Decomposition& node) { return derivative.slope(node.input(0)); });
  registry.op(name, message(derivative.gradient_formula, "; with no y, _", name))
      .family(Family::transform)
      .family(Family::gradient)
      .number(0)
      .inputs({"x", "y?"})
      .decompose([derivative](const Decomposition& node) {
        if (!node.input(1)) {
          return derivative.slope(node.input(0));
        }
        require_same_type(node.input(0), node.input(1));
        return derivative.gradient(node.input(0), node.input(1));
      });
}

}  // namespace

OPDOCK_REGISTER(derivatives, registry) {
  define_both_forms(registry, {"tanh", 23, "1 - tanh(x)^2", "y * (1 - tanh(x)^2)", tanh_slope,
                               slope_times<tanh_slope>});
  define_both_forms(
      registry, {"sigmoid", 29, "sigmoid(x) * (1 - sigmoid(x))",
                 "y * sigmoid(x) * (1 - sigmoid(x))", sigmoid_slope, slope_times<sigmoid_slope>});
  define_both_forms(registry,
                    {"softmax", 39, "s * (1 - s) with s = softmax(x): the diagonal of its Jacobian",
                     "s * (y - sum(s * y)) with s = softmax(x)", softmax_slope, softmax_gradient});
  registry.op("hardtanhderivative", "1 where |x| is at most 1, else 0")
      .family(Family::transform)
      .number(25)
      .decompose([](const Decomposition& node) { return plateau(node.input(0), 1, 1); });
  registry.op("hard_sigmoidderivative", "0.2 where |x| is at most 2.5, else 0")
      .family(Family::transform)
      .number(52)
      .decompose([](const Decomposition& node) { return plateau(node.input(0), 2.5, 0.2); });
  registry.op("leakyreluderivative", "1 where x is at least 0, else alpha")
      .family(Family::transform)
      .number(32)
      .property("alpha", 0.01)
      .annotate("exact_integers", true)
      .decompose(decompose_leakyrelu_derivative);
  registry.op("gradientbackwards", "Marks where a backward pass begins, and changes nothing")
      .family(Family::transform)
      .family(Family::gradient)
      .number(0)
      .inputs({"x", "y?", "previous?"})
      .decompose([](const Decomposition& node) {
        return (node.input(2) ? node.input(2) : node.input(0)).apply("identity");
      });
}

}  // namespace opdock::dialects
