// Gradient rules of elementwise ops, written as formulas.
#pragma once

#include <cstddef>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/rewrite.hpp>

namespace opdock {

/// A node y = f(x, ...) and the gradient g of y, in float32 if they are halves.
struct Pullback {
  explicit Pullback(const Backward& given)
      : node(given), x(input(0)), y(widened(given.output(0))), g(widened(given.grad(0))) {}

  Value input(std::size_t index) const { return widened(node.input(index)); }
  double number(const char* property) const { return node.property<double>(property); }

  const Backward& node;
  Value x;
  Value y;
  Value g;
};

/// The rule for a formula that gives the gradient of x.
inline auto by_formula(Value (*formula)(const Pullback&)) {
  return [formula](const Backward& node) {
    return cast_to(formula(Pullback(node)), node.input(0).dtype());
  };
}

/// The rule for a formula that gives the gradients of all inputs.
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
