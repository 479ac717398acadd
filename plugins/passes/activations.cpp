// Fuses GELU, SiLU and hard swish, which exporters spell out as arithmetic.
#include <numbers>
#include <opdock/pattern.hpp>

#include "passes.hpp"

namespace opdock::passes {
namespace {

using pattern::any;
using pattern::either;
using pattern::op;
using pattern::Pattern;

/// Exporters round constants to float32, some after printing them with seven digits.
Pattern about(double value) { return pattern::number(value, 1e-6); }

Pattern times(const Pattern& x, double factor) {
  return either(op("mul", {x, about(factor)}), op("div", {x, about(1 / factor)}));
}

/// x * gate * scale, with the scale applied to either factor or to the product.
Pattern gated(const Pattern& x, const Pattern& gate, double scale) {
  return either(times(op("mul", {x, gate}), scale),
                either(op("mul", {times(x, scale), gate}), op("mul", {x, times(gate, scale)})));
}

Pattern exact_gelu(const Pattern& x) {
  const double slope = 1 / std::numbers::sqrt2;
  const Pattern mirrored = either(times(op("neg", {x}), slope), times(x, -slope));
  return gated(
      x, either(op("add", {op("erf", {times(x, slope)}), about(1)}), op("erfc", {mirrored})), 0.5);
}

/// a * b * c, whichever two are multiplied first.
Pattern product_of(const Pattern& a, const Pattern& b, const Pattern& c) {
  return either(op("mul", {op("mul", {a, b}), c}),
                either(op("mul", {op("mul", {a, c}), b}), op("mul", {op("mul", {b, c}), a})));
}

/// The cubic is either multiplied out, or has x as a factor.
Pattern tanh_gelu(const Pattern& x) {
  const Pattern weight = about(0.044715);
  const Pattern slope = about(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  const Pattern square_term = product_of(x, x, weight);
  const Pattern cube =
      either(op("power", {x, pattern::number(3)}), op("mul", {x, op("mul", {x, x})}));
  const Pattern cube_term = either(op("mul", {cube, weight}), op("mul", {square_term, x}));
  const Pattern cubic = either(op("mul", {op("add", {x, cube_term}), slope}),
                               product_of(x, op("add", {square_term, about(1)}), slope));
  return gated(x, op("add", {op("tanh", {cubic}), about(1)}), 0.5);
}

/// x * relu6(x + 3) / 6, as PaddlePaddle and Keras write it.
Pattern hard_swish(const Pattern& x) {
  const auto at_least_zero = [](const Pattern& y) {
    return either(op("maximum", {y, pattern::number(0)}),
                  op("relu", {y}, [](Node relu) { return relu.property<double>("cutoff") == 0; }));
  };
  const auto at_most_six = [](const Pattern& y) { return op("minimum", {y, pattern::number(6)}); };
  const Pattern shifted = op("add", {x, pattern::number(3)});
  return gated(x, either(at_most_six(at_least_zero(shifted)), at_least_zero(at_most_six(shifted))),
               1.0 / 6);
}

}  // namespace

void recover_activations(Graph graph) {
  Value x;
  std::vector<std::pair<const char*, Pattern>> forms;
  if (contains_op(graph, "erf") || contains_op(graph, "erfc")) {
    forms.emplace_back("gelu", exact_gelu(any(x)));
  }
  if (contains_op(graph, "tanh")) {
    forms.emplace_back("gelu_tanh", tanh_gelu(any(x)));
  }
  if (contains_op(graph, "minimum")) {
    forms.emplace_back("hardswish", hard_swish(any(x)));
  }
  forms.emplace_back("silu", op("mul", {any(x), op("sigmoid", {any(x)})}));
  graph.for_each_node([&](Node node) {
    if ((!node.is("mul") && !node.is("div")) || !is_float(node.output().dtype())) {
      return;
    }
    for (const auto& [name, form] : forms) {
      x = {};
      // A one-element constant of higher rank would have added axes.
      if (pattern::match(node.output(), form) && x.rank() == node.output().rank()) {
        Graph::replace(node.output(), x.apply(name));
        return;
      }
    }
  });
}

}  // namespace opdock::passes
