// Fuses matmul, scale, mask, softmax and matmul into one `attention` op.
#include <cmath>
#include <opdock/pattern.hpp>

#include "passes.hpp"

namespace opdock::passes {
namespace {

/// The value before its one-element factors and divisors, which go into `scale`.
Value without_scaling(Value value, double& scale) {
  for (;;) {
    const Node node = value.producer();
    if ((!node.is("mul") && !node.is("div")) || !value.only_user()) {
      return value;
    }
    const std::size_t side = node.is("mul") && node.input(0).is_constant() ? 1 : 0;
    const Value factor = node.input(1 - side);
    if (!factor.is_constant() || factor.constant().size() != 1 ||
        factor.rank() > node.input(side).rank()) {
      return value;
    }
    const auto number = factor.constant().scalar<double>();
    scale = node.is("mul") ? scale * number : scale / number;
    value = node.input(side);
  }
}

bool is_plain_matmul(Value value) {
  const Node node = value.producer();
  return node.is("matmul") && !node.property<bool>("transpose_a") && node.input(0).rank() >= 2 &&
         node.input(1).rank() >= 2;
}

/// An einsum that names the keys first multiplies them by the queries, and transposes the result.
bool is_transpose(Value value) {
  const Node node = value.producer();
  return node.is("permute") && value.only_user() && value.rank() >= 2 &&
         permutation_of(node) == swapping_last_axes(value.rank());
}

/// True if `scores` is a scaled matmul, and `result` has been replaced.
bool replace_with_attention(Node result, Value scores, Value mask, bool drops_nans) {
  double scale = 1;
  const Value unscaled = without_scaling(scores, scale);
  const bool keys_first = is_transpose(unscaled);
  const Value matmul = keys_first ? unscaled.producer().input(0) : unscaled;
  if (!matmul.only_user() || !is_plain_matmul(matmul)) {
    return false;
  }
  const Node node = matmul.producer();
  const Value left = without_scaling(node.input(0), scale);
  const Value columns = without_scaling(node.input(1), scale);
  if (!std::isnormal(static_cast<float>(scale))) {
    return false;
  }
  const Value right =
      node.property<bool>("transpose_b") ? columns : with_last_axes_swapped(columns);
  const Value q = keys_first ? right : left;
  const Value k = keys_first ? left : right;
  Graph::replace(result.output(), q.graph().add("attention", {q, k, result.input(1), mask},
                                                {{"scale", scale}, {"drop_nans", drops_nans}}));
  return true;
}

/// The weights before their NaNs became 0, which is how PyTorch spares a row that is wholly masked.
Value without_nan_guard(Value weights) {
  using namespace pattern;
  Value inner;
  Value zero;
  const bool is_guarded = match(weights, op("where", {op("not_equal", {any(inner), any(inner)}),
                                                      capture(zero, number(0)), any(inner)})) &&
                          keeps_shape(inner, zero) && inner.users().size() == 3 &&
                          !inner.is_output() && weights.producer().input(0).only_user();
  return is_guarded ? inner : weights;
}

}  // namespace

void recover_attention(Graph graph) {
  graph.for_each_node([](Node node) {
    if (!node.is("matmul") || !node.input(0).only_user() || !is_plain_matmul(node.output()) ||
        node.property<bool>("transpose_b")) {
      return;
    }
    const Value weights = without_nan_guard(node.input(0));
    const Node softmax = weights.producer();
    const bool drops_nans = weights != node.input(0);
    if (!softmax.is("softmax") || !Floats::contains(node.output().dtype())) {
      return;
    }
    const Value logits = softmax.input(0);
    if (normalize_axis(softmax.property<std::int64_t>("axis"), logits.rank()) + 1 !=
            logits.rank() ||
        !logits.only_user()) {
      return;
    }
    const Node sum = logits.producer();
    if (!sum.is("add")) {
      replace_with_attention(node, logits, {}, drops_nans);
    } else if (!replace_with_attention(node, sum.input(0), sum.input(1), drops_nans)) {
      replace_with_attention(node, sum.input(1), sum.input(0), drops_nans);
    }
  });
}

}  // namespace opdock::passes
