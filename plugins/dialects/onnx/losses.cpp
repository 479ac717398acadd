// ONNX's losses for scores [batch, classes, size...] and integer labels [batch, size...].
#include <algorithm>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <string_view>

namespace opdock::dialects {
namespace {

Value negative_log_likelihood(const Decomposition& node, Value log_probabilities) {
  Value labels = cast_to(node.input(1), DType::int64);
  Shape expected = log_probabilities.shape();
  require(expected.size() >= 2, "expected scores [batch, classes, ...], but got shape ", expected);
  expected.erase(1);
  require(std::ranges::equal(labels.shape(), expected, may_equal), "the labels must have shape ",
          expected, ", not ", labels.shape());
  std::vector<AxisSize> sizes;
  sizes.reserve(expected.size());
  for (std::size_t axis = 0; axis < expected.size(); ++axis) {
    sizes.emplace_back(log_probabilities, axis == 0 ? 0 : axis + 1);
  }
  labels = reshape_to(labels, sizes);  // The same check, for sizes that only the run knows.
  Value counts;
  const auto unless_ignored = [&](Value x) {
    return counts ? node.add("where", {counts, x, x.like(0)}) : x;
  };
  if (node.has("ignore_index")) {
    const Value ignored = node.graph().constant(node.property<TensorView>("ignore_index"));
    counts = node.add("not_equal", {labels, ignored});
  }
  labels = unless_ignored(labels);
  const Properties class_axis{{"axes", Shape{1}}};
  const Value picked =
      node.add("gather_elements", {log_probabilities, labels.apply("unsqueeze", class_axis)},
               {{"axis", 1}})
          .apply("squeeze", class_axis);
  const Value weights = node.input(2) ? gather(widened(node.input(2)), labels)
                                      : broadcast_like(picked.like(1), labels);
  Value loss = unless_ignored(-picked * weights);
  const auto reduction = node.property<std::string_view>("reduction");
  if (reduction != "none") {
    loss = loss.apply("reduce");
  }
  if (reduction == "mean") {
    loss = loss / unless_ignored(weights).apply("reduce");
  }
  return cast_to(loss, node.input(0).dtype());
}

Value decompose_likelihood_loss(const Decomposition& node) {
  return negative_log_likelihood(node, widened(node.input(0)));
}

Values decompose_cross_entropy_loss(const Decomposition& node) {
  const Value log_probabilities = widened(node.input(0)).apply("logsoftmax", {{"axis", 1}});
  return {negative_log_likelihood(node, log_probabilities),
          cast_to(log_probabilities, node.input(0).dtype())};
}

OpBuilder& with_labels(OpBuilder& op) {
  return op.inputs({"scores", "labels", "weights?"})
      .property("ignore_index", PropertyKind::integer)
      .property("reduction", "mean")
      .one_of({"none", "sum", "mean"});
}

}  // namespace

OPDOCK_REGISTER(losses, registry) {
  with_labels(registry.op("onnx.NegativeLogLikelihoodLoss",
                          "Minus the score of each label, times the weight of its class"))
      .decompose(decompose_likelihood_loss);
  with_labels(registry.op("onnx.SoftmaxCrossEntropyLoss",
                          "The likelihood loss of logsoftmax(scores), and on request the latter"))
      .outputs(1, 2)
      .decompose(decompose_cross_entropy_loss);
}

}  // namespace opdock::dialects
