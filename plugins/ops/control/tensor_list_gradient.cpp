#include "tensor_list_gradient.hpp"

#include <opdock/compose/builders.hpp>
#include <opdock/shapes/sizes.hpp>

#include "typed_gradient.hpp"

namespace opdock::ops {
namespace {

Value length_of_list(const Backward& node) { return node.input(0).apply("list_length"); }

Value zero_list(const Backward& node) { return node.input(0).apply("gradient_zero"); }

/// With the length of the node's list.
Value resized(const Backward& node, Value gradient) {
  return node.add("list_resize", {gradient, length_of_list(node)});
}

/// The gradient of a list whose items at these indices the node replaces.
Value without_items(const Backward& node, Value indices) {
  return resized(node, node.add("list_clear", {node.grad(0), indices}));
}

Value row_count(Value x) { return reshape(x.apply("shape_of", {{"end", 1}}), {}); }

Value row_numbers(Value x) { return positions_below(row_count(x)); }

/// Of the rows that go to one index, only the last counts.
Value only_last_rows(const Backward& node, Value gradient, Value indices) {
  const Value rows = row_numbers(node.input(1));
  const Value empty = node.add("list_new", {}, {{"dtype", DType::int64}, {"grows", true}});
  const Value written = node.add("list_scatter", {empty, rows, indices});
  const Value last = node.add("list_stack", {written, indices}, {{"dtype", DType::int64}});
  const Value counts =
      unsqueeze(node.add("equal", {last, rows}), axis_range(1, node.input(1).rank()));
  return node.add("where", {counts, gradient, gradient.like(0)});
}

}  // namespace

Values list_set_gradient(const Backward& node) {
  const Value item = node.input(1);
  const Value index = node.input(2) ? node.input(2) : length_of_list(node);
  const Value own = node.add("list_get", {node.grad(0), index, item.apply("shape_of")},
                             {{"dtype", item.dtype()}});
  return {without_items(node, index), typed_like(own, item)};
}

Values list_scatter_gradient(const Backward& node) {
  const Value x = node.input(1);
  const Value indices = node.input(2) ? node.input(2) : row_numbers(x);
  Value rows = node.add("list_stack", {node.grad(0), indices, x.apply("shape_of", {{"start", 1}})},
                        {{"dtype", x.dtype()}});
  if (node.property<bool>("adds")) {
    return {resized(node, node.grad(0)), typed_like(rows, x)};
  }
  if (node.input(2)) {
    rows = only_last_rows(node, rows, indices);
  }
  return {without_items(node, indices), typed_like(rows, x)};
}

Values list_split_gradient(const Backward& node) {
  const Value x = node.input(1);
  const Value lengths = node.input(2);
  if (lengths.dim(0) == 0) {
    return {node.grad(0), Value()};
  }
  const Properties dtype{{"dtype", x.dtype()}};
  // These give their shapes to the items of the gradient that are not set.
  const Value zeros =
      node.add("list_split", {node.add("list_new", {}, dtype), x.apply("gradient_zero"), lengths});
  const Value own = node.add("list_resize", {node.grad(0), row_count(lengths)});
  return {without_items(node, row_numbers(lengths)),
          typed_like(node.add("gradient_sum", {zeros, own}).apply("list_concat", dtype), x)};
}

Value list_resize_gradient(const Backward& node) { return resized(node, node.grad(0)); }

Value list_clear_gradient(const Backward& node) {
  return node.add("list_clear", {node.grad(0), node.input(1)});
}

Value list_get_gradient(const Backward& node) {
  const Value others = node.grad(1) ? resized(node, node.grad(1)) : zero_list(node);
  const Value index = node.input(1) ? node.input(1) : length_of_list(node) - 1;
  return node.grad(0) ? node.add("list_set", {others, node.grad(0), index}) : others;
}

Value list_stack_gradient(const Backward& node) {
  return node.add("list_scatter", {zero_list(node), node.grad(0), node.input(1)}, {{"adds", true}});
}

Value list_concat_gradient(const Backward& node) {
  return node.add("list_split", {zero_list(node), node.grad(0), node.output(1)});
}

}  // namespace opdock::ops
