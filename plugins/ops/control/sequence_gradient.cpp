#include "sequence_gradient.hpp"

#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/subgraph.hpp>

#include "typed_gradient.hpp"

namespace opdock::ops {
namespace {

/// A position in input 0 counted from its start, so that it holds in a sequence of another length.
/// If it is absent, `from_end` is added to the length.
Value absolute_position(const Backward& node, std::size_t input, double from_end) {
  const Value length = node.input(0).apply("sequence_length");
  if (!node.input(input)) {
    return length + from_end;
  }
  const Value position = cast_to(node.input(input), DType::int64);
  return node.add("where",
                  {node.add("less", {position, position.like(0)}), position + length, position});
}

}  // namespace

Values sequence_of_gradient(const Backward& node) {
  Values gradients(node.input_count());
  for (std::size_t index = 0; index < gradients.size(); ++index) {
    const Value position = node.graph().constant(Property(index));
    gradients[index] =
        typed_like(node.add("sequence_at", {node.grad(0), position}), node.input(index));
  }
  return gradients;
}

Values sequence_insert_gradient(const Backward& node) {
  const Values place{node.grad(0), absolute_position(node, 2, 0)};
  return {node.add("sequence_erase", place),
          typed_like(node.add("sequence_at", place), node.input(1))};
}

Value sequence_erase_gradient(const Backward& node) {
  const Value position = absolute_position(node, 1, -1);
  const Value erased = node.add("sequence_at", {node.input(0), position});
  return node.add("sequence_insert", {node.grad(0), erased.apply("gradient_zero"), position});
}

Value sequence_at_gradient(const Backward& node) {
  const Value position = absolute_position(node, 1, -1);
  const Value others = node.add("sequence_erase", {node.input(0).apply("gradient_zero"), position});
  return node.add("sequence_insert", {others, node.grad(0), position});
}

Value sequence_concat_gradient(const Backward& node) {
  const auto axis = node.property<std::int64_t>("axis");
  if (node.property<bool>("new_axis")) {
    return node.grad(0).apply("sequence_split", {{"axis", axis}, {"keep_dims", false}});
  }
  const Tensor extent_of = subgraph_of(node.graph(), 1, [axis](Graph graph, const Values& item) {
    return Values{graph.add("gather", {item[0].apply("shape_of"), graph.integers({axis})})};
  });
  const Value sizes = node.input(0)
                          .apply("sequence_map", {{"body", extent_of}})
                          .apply("sequence_concat", {{"axis", 0}});
  return node.add("sequence_split", {node.grad(0), sizes}, {{"axis", axis}});
}

Value sequence_split_gradient(const Backward& node) {
  const auto axis = node.property<std::int64_t>("axis");
  if (node.input(0).dim(axis) == 0) {
    return {};
  }
  const bool keeps_axis = node.input(1) || node.property<bool>("keep_dims");
  return typed_like(
      node.grad(0).apply("sequence_concat", {{"axis", axis}, {"new_axis", !keeps_axis}}),
      node.input(0));
}

}  // namespace opdock::ops
