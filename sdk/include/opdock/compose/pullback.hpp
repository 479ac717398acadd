// Gradient rules of elementwise ops, written as the formula of their pullback (vector-Jacobian
// product): `.gradient(by_formula([](const Pullback& at) { return at.g * at.x.apply("cos"); }))`.
#pragma once

#include <cstddef>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/rewrite.hpp>

namespace opdock {

/// A node y = f(x, ...) and the incoming gradient g of y. 16-bit floats are widened to float32.
struct Pullback {
  explicit Pullback(const Backward& given)
      : node(given), x(input(0)), y(widened(given.output(0))), g(widened(given.grad(0))) {}

  /// An input of the node, widened as x is.
  Value input(std::size_t index) const { return widened(node.input(index)); }
  /// The value of a numeric property.
  double number(const char* property) const { return node.property<double>(property); }

  const Backward& node;
  Value x;
  Value y;
  Value g;
};

/// Makes a gradient rule from a formula for the gradient of x, and casts that to the dtype of x.
inline auto by_formula(Value (*formula)(const Pullback&)) {
  return [formula](const Backward& node) {
    return cast_to(formula(Pullback(node)), node.input(0).dtype());
  };
}

/// The same for a formula that returns one gradient for each input. The host undoes broadcasting.
inline auto by_formulas(Values (*formulas)(const Pullback&)) {
  return [formulas](const Backward& node) {
    Values gradients = formulas(Pullback(node));
    for (std::size_t index = 0; index < gradients.size(); ++index) {
      if (gradients[index] && node.needs(index)) {
        gradients[index] = cast_to(gradients[index], node.input(index).dtype());
      }
    }
    return gradients;
  };
}

}  // namespace opdock
