// Fuses the arithmetic of layer normalisation into `layer_norm`, with the scale and bias that
// follow.
#include <algorithm>
#include <opdock/pattern.hpp>
#include <optional>

#include "passes.hpp"

namespace opdock::passes {
namespace {

/// The first of the trailing axes that a node averages over, keeping them.
std::optional<std::size_t> trailing_mean_axis(Node node) {
  if (node.property<std::string_view>("kind") != "mean" || !node.property<bool>("keep_dims") ||
      !node.properties().has("axes")) {
    return std::nullopt;
  }
  const std::size_t rank = node.input(0).rank();
  const auto axes = node.property<Dims>("axes");
  const bool trailing = std::all_of(axes.begin(), axes.end(), [&](std::int64_t axis) {
    return normalize_axis(axis, rank) + axes.size() >= rank;
  });
  return trailing && !axes.empty() ? std::optional(rank - axes.size()) : std::nullopt;
}

using pattern::any;
using pattern::capture;
using pattern::either;
using pattern::op;
using pattern::Pattern;

/// The parts of a normalisation. The patterns fill them in, and leave empty those that it lacks.
struct NormParts {
  Pattern average() { return capture(mean, op("reduce", {any(x)})); }
  Pattern deviation() { return op("sub", {any(x), average()}); }

  /// The mean square of the deviations. Keras subtracts their squared mean from that, or does so
  /// with x itself, and may then keep rounding from making the result negative.
  Pattern variance() {
    const auto mean_square_of = [&](const Pattern& term) {
      return capture(mean_square, op("reduce", {op("mul", {term, term})}));
    };
    const auto difference_for = [&](const Pattern& term) {
      const Pattern first_moment = capture(term_mean, op("reduce", {term}));
      return op("sub", {mean_square_of(term), op("mul", {first_moment, first_moment})});
    };
    const Pattern difference = either(difference_for(deviation()), difference_for(any(x)));
    return either(
        mean_square_of(deviation()),
        either(difference, op("maximum", {difference, capture(floor, pattern::number(0))})));
  }

  Pattern whole() {
    const Pattern spread = op("sqrt", {op("add", {variance(), pattern::constant(epsilon)})});
    const Pattern inverse = op("reciprocal", {spread});
    const Pattern factor =
        capture(gain, either(inverse, op("mul", {inverse, pattern::constant(scale)})));
    const Pattern lowered = op("mul", {op("neg", {average()}), factor});
    const Pattern shift =
        either(op("sub", {pattern::constant(bias), op("mul", {average(), factor})}),
               either(lowered, op("add", {lowered, pattern::constant(bias)})));
    return either(either(op("div", {deviation(), spread}), op("mul", {deviation(), factor})),
                  op("add", {op("mul", {any(x), factor}), shift}));
  }

  Value x;
  Value mean;
  Value mean_square;
  Value term_mean;
  Value floor;
  Value epsilon;
  Value gain;
  Value scale;
  Value bias;
};

void replace_with_norm(Value result, const NormParts& parts) {
  const Value x = parts.x;
  if (!is_float(x.dtype()) || parts.epsilon.constant().size() != 1 ||
      parts.epsilon.rank() > x.rank() || (parts.floor && parts.floor.rank() > x.rank())) {
    return;
  }
  const std::optional<std::size_t> axis = trailing_mean_axis(parts.mean.producer());
  const auto epsilon = parts.epsilon.constant().scalar<double>();
  if (axis && axis == trailing_mean_axis(parts.mean_square.producer()) &&
      (!parts.term_mean || axis == trailing_mean_axis(parts.term_mean.producer())) &&
      epsilon >= 0) {
    const Value normalized = x.apply("layer_norm", {{"axis", *axis}, {"epsilon", epsilon}});
    const Value scaled = parts.scale ? normalized * parts.scale : normalized;
    Graph::replace(result, parts.bias ? scaled + parts.bias : scaled);
  }
}

/// Whether the parameter has one element for each that is normalised, which is what backends take.
bool has_normalized_shape(Node norm, Value parameter) {
  const Shape dims = norm.output().shape();
  const std::size_t axis = normalize_axis(norm.property<std::int64_t>("axis"), dims.size());
  Shape row = Shape::filled(axis, 1);
  row.append(dims.slice(axis, dims.size()));
  const std::size_t rank = parameter.rank();
  return rank <= dims.size() && rank + axis >= dims.size() &&
         parameter.shape() == row.slice(dims.size() - rank, dims.size());
}

/// `slot` is the input of layer_norm that the node's constant becomes.
void absorb_affine(Node node, std::size_t slot) {
  for (const std::size_t side : {0, 1}) {
    const Value normalized = node.input(side);
    const Value parameter = node.input(1 - side);
    const Node norm = normalized.producer();
    if (norm.is("layer_norm") && normalized.only_user() && norm.inputs().size() <= slot &&
        parameter.is_constant() && has_normalized_shape(norm, parameter)) {
      Values inputs = norm.inputs();
      inputs.resize(slot);
      inputs.push_back(parameter);
      Graph::replace(node.output(),
                     normalized.graph().add("layer_norm", inputs, norm.properties().properties()));
      return;
    }
  }
}

}  // namespace

void recover_layer_norm(Graph graph) {
  if (contains_op(graph, "sqrt")) {
    NormParts parts;
    const Pattern norm = parts.whole();
    graph.for_each_node([&](Node node) {
      parts = {};
      if (pattern::match(node.output(), norm)) {
        replace_with_norm(node.output(), parts);
      }
    });
  }
  graph.for_each_node([](Node node) {
    if (node.is("mul") || node.is("add")) {
      absorb_affine(node, node.is("mul") ? 1 : 2);
    }
  });
}

}  // namespace opdock::passes
