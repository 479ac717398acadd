// Fuses GELU and SiLU, which exporters spell out as arithmetic.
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

/// x * gate / 2, with the half applied to either factor or to the product.
Pattern gated_by_half(const Pattern& x, const Pattern& gate) {
  return either(times(op("mul", {x, gate}), 0.5),
                either(op("mul", {times(x, 0.5), gate}), op("mul", {x, times(gate, 0.5)})));
}

Pattern exact_gelu(const Pattern& x) {
  const double slope = 1 / std::numbers::sqrt2;
  const Pattern mirrored = either(times(op("neg", {x}), slope), times(x, -slope));
  return gated_by_half(
      x, either(op("add", {op("erf", {times(x, slope)}), about(1)}), op("erfc", {mirrored})));
}

Pattern tanh_gelu(const Pattern& x) {
  const Pattern cube =
      either(op("power", {x, pattern::number(3)}), op("mul", {x, op("mul", {x, x})}));
  const Pattern polynomial = op("add", {x, op("mul", {cube, about(0.044715)})});
  const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return gated_by_half(x,
                       op("add", {op("tanh", {op("mul", {polynomial, about(slope)})}), about(1)}));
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
