// Cross entropy of scores [batch, classes], against each row's class index.
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

Values decompose_sparse_cross_entropy(const Decomposition& node) {
  const Value logits = node.input(0);
  const Value labels = label_column(logits, node.input(1));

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
  registry
      .op("sparse_softmax_cross_entropy",
          "-logsoftmax(logits) at each row's label, and its gradient for the logits")
      .inputs({"logits", "labels"})
      .outputs(2)
      .decompose(decompose_sparse_cross_entropy);
}

}  // namespace opdock::ops
