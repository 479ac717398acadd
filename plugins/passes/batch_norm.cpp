// Batch-norm folding: folds per-channel arithmetic with constants into the weights of the
// convolution or matmul before it. Batch normalisation decomposes into such arithmetic, and some
// exporters write it so themselves.
#include <algorithm>
#include <cmath>
#include <optional>

#include "passes.hpp"

namespace opdock::passes {
namespace {

/// A convolution, or a matmul with the bias that is added to it.
struct Layer {
  Node node;
  Value bias;  // one element for each channel, or nothing
  std::size_t channel_axis;
  std::size_t weight_axis;  // the axis of the weights that gives the channels

  Value weights() const { return node.input(1); }
  std::int64_t channels() const { return weights().shape()[weight_axis]; }
};

/// The constant as a vector over the layer's channels, if it varies along no other axis.
Value per_channel(const Layer& layer, Value constant) {
  const std::size_t rank = layer.node.output().rank();
  if (!constant.is_constant() || constant.rank() > rank) {
    return {};
  }
  const Shape dims = constant.shape();
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const bool is_channels = rank - dims.size() + axis == layer.channel_axis;
    if (dims[axis] != 1 && (!is_channels || dims[axis] != layer.channels())) {
      return {};
    }
  }
  std::vector<double> values = constant.constant().to_vector<double>();
  if (values.empty()) {
    return {};
  }
  values.resize(static_cast<std::size_t>(layer.channels()), values.front());
  return constant.graph().constant(Tensor::of(values).cast(constant.dtype()));
}

std::optional<Layer> layer_without_bias(Value value) {
  const Node node = value.producer();
  if (!value.only_user() || (!node.is("convolution") && !node.is("matmul")) ||
      !node.input(1).is_constant() || !Floats::contains(value.dtype())) {
    return std::nullopt;
  }
  if (node.is("convolution")) {
    const Value bias = node.input(2);
    return !bias || bias.is_constant() ? std::optional(Layer{node, bias, 1, 0}) : std::nullopt;
  }
  if (node.input(1).rank() != 2) {
    return std::nullopt;
  }
  return Layer{node, {}, value.rank() - 1, node.property<bool>("transpose_b") ? 0U : 1U};
}

std::optional<Layer> layer_before(Value value) {
  const Node sum = value.producer();
  if (!sum.is("add") || !value.only_user()) {
    return layer_without_bias(value);
  }
  for (const std::size_t side : {0, 1}) {
    std::optional<Layer> layer = layer_without_bias(sum.input(side));
    if (layer && layer->node.is("matmul")) {
      layer->bias = per_channel(*layer, sum.input(1 - side));
      return layer->bias ? layer : std::nullopt;
    }
  }
  return std::nullopt;
}

/// An infinite factor would turn a zero weight into NaN.
bool is_safe_factor(Value constant, bool divides) {
  const std::vector<float> values = constant.constant().to_vector<float>();
  return std::all_of(values.begin(), values.end(),
                     [&](float value) { return std::isfinite(divides ? 1 / value : value); });
}

void fold_into(const Layer& layer, Node node, Value operand) {
  const Graph graph = operand.graph();
  const std::string op(node.op());
  Value weights = layer.weights();
  Value bias = layer.bias ? folded(graph.add(op, {layer.bias, operand})) : Value();
  if (op == "mul" || op == "div") {
    Shape column = Shape::filled(weights.rank(), 1);
    column[layer.weight_axis] = layer.channels();
    const Value factor = graph.constant(operand.constant()).apply("reshape", {{"shape", column}});
    weights = graph.add(op, {weights, folded(factor)});
  } else if (!bias) {
    bias = op == "sub" ? folded(-operand) : operand;
  }
  const Node scaling = weights.producer();
  const bool takes_bias = layer.node.is("convolution");
  const Value result =
      graph.add(std::string(layer.node.op()),
                {layer.node.input(0), folded(weights), takes_bias ? bias : Value()},
                layer.node.properties().properties());
  Graph::replace(node.output(), bias && !takes_bias ? result + bias : result);
  if (scaling) {
    scaling.prune();  // It holds the old weights.
  }
}

}  // namespace

void fold_batch_norm(Graph graph) {
  graph.for_each_node([](Node node) {
    const bool scales = node.is("mul") || node.is("div");
    if (!scales && !node.is("add") && !node.is("sub")) {
      return;
    }
    const std::size_t side = node.has(Trait::commutative) && node.input(0).is_constant() ? 1 : 0;
    const std::optional<Layer> layer = layer_before(node.input(side));
    if (!layer || (node.is("add") && layer->node.is("matmul") && !layer->bias)) {
      return;  // The second is already a matmul with its bias.
    }
    const Value operand = per_channel(*layer, node.input(1 - side));
    if (operand && (!scales || is_safe_factor(operand, node.is("div")))) {
      fold_into(*layer, node, operand);
    }
  });
}

}  // namespace opdock::passes
