// Cross entropy and top-k accuracy of scores [batch, classes], against each row's class index.
#include <limits>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

/// The labels of input 1, as an int64 column.
Value label_column(const Decomposition& node) {
  const Shape scores = node.input(0).shape();
  const Shape labels = node.input(1).shape();
  require(scores.size() == 2 && labels.size() == 1 && may_equal(scores[0], labels[0]),
          "expected [batch, classes] and [batch], but got shapes ", scores, " and ", labels);
  require_dtype(node.input(1).dtype(), is_integer);
  return with_trailing_axes(cast_to(node.input(1), DType::int64), 1, 1);
}

Value decompose_in_top_k(const Decomposition& node) {
  const Value scores = node.input(0);
  const Value labels = label_column(node);
  const Value is_target = node.add("equal", {positions_along(scores, 1), labels});
  const Value target =
      reduce_along("sum", node.add("where", {is_target, scores, scores.like(0)}), {1}, true);
  const Value better =
      reduce_along("sum", cast_to(node.add("greater", {scores, target}), DType::int64), {1});
  const Value infinity = scores.like(std::numeric_limits<double>::infinity());
  const Value is_finite =
      reduce_along("all", node.add("less", {scores.apply("abs"), infinity}), {1});
  const Value can_say = node.add("logical_and", {is_finite, reduce_along("any", is_target, {1})});
  return node.add("logical_and",
                  {can_say, node.add("less", {better, cast_to(node.input(2), DType::int64)})});
}

Values decompose_sparse_cross_entropy(const Decomposition& node) {
  const Value logits = node.input(0);
  const Value labels = label_column(node);

  const Value logarithms = logits.apply("logsoftmax");
  const Value chosen =
      node.add("gather_elements", {logarithms, checked_non_negative(labels, "a label's index")},
               {{"axis", 1}});
  const Value is_target = node.add("equal", {positions_along(logits, 1), labels});
  return {-chosen.apply("squeeze", {{"axes", Shape{1}}}),
          logits.apply("softmax") - cast_to(is_target, logits.dtype())};
}

}  // namespace

OPDOCK_REGISTER(sparse_labels, registry) {
  registry.op("in_top_k", "Whether a row is finite, and fewer than k classes beat its target")
      .inputs({"scores", "targets", "k"})
      .decompose(decompose_in_top_k);
  registry
      .op("sparse_softmax_cross_entropy",
          "-logsoftmax(logits) at each row's label, and its gradient for the logits")
      .inputs({"logits", "labels"})
      .outputs(2)
      .decompose(decompose_sparse_cross_entropy);
}

}  // namespace opdock::ops
