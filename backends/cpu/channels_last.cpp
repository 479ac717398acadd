#include "channels_last.hpp"

#include <algorithm>
#include <opdock/fusion/node_queries.hpp>
#include <opdock/shapes/sizes.hpp>

#include "claims.hpp"

namespace opdock::cpu {
namespace {

/// Adds op(value), computed now if the value is constant.
Value apply_or_fold(Value value, const char* op, const Properties& properties) {
  const Value result = value.apply(op, properties);
  if (!value.is_constant() || result.is_constant()) {
    return result;
  }
  const Value folded = value.graph().constant(result.producer().evaluate().front());
  result.producer().prune();
  return folded;
}

}  // namespace

Shape inverse_order(const Shape& order) {
  Shape inverse = order;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    inverse[order[axis]] = static_cast<std::int64_t>(axis);
  }
  return inverse;
}

Shape reordered(const Shape& values, const Shape& order) {
  require(values.size() == order.size(), "expected rank ", order.size(), ", but got shape ",
          values);
  Shape result = order;
  for (std::int64_t& entry : result) {
    entry = values[entry];
  }
  return result;
}

Shape channels_first_order(std::size_t rank) {
  Shape order = axis_range(0, rank - 1);
  order.insert(1, static_cast<std::int64_t>(rank) - 1);
  return order;
}

Value ChannelsLast::enter(Value value, std::size_t rank) {
  const Node producer = value.producer();
  // A permute of something of unknown rank must stay, since it is what checks that rank.
  if (producer.is("permute") && order_of(producer) == channels_first_order(rank) &&
      producer.input(0).type().ranked) {
    return producer.input(0);
  }
  const Shape dims = value.shape();
  // The gradient of a mean over each image begins as a broadcast, whose source is the smaller.
  if (producer.is("broadcast") && dims.size() == rank && is_known(dims) &&
      producer.input(0).type().ranked && !producer.input(0).producer().is("broadcast")) {
    const Shape moved = reordered(dims, inverse_order(channels_first_order(rank)));
    return enter(producer.input(0), rank).apply("broadcast", {{"shape", moved}});
  }
  if (std::all_of(dims.begin(), dims.end(), [](std::int64_t dim) { return dim == 1; }) &&
      dims.size() < rank) {
    return value;
  }
  const Properties to_last{{"order", inverse_order(channels_first_order(rank))}};
  if (dims.size() < rank) {
    const Properties leading{{"axes", axis_range(0, rank - dims.size())}};
    return apply_or_fold(apply_or_fold(value, "unsqueeze", leading), "permute", to_last);
  }
  Value& entry = entries_[value.raw()];
  if (!entry || (!entry.is_constant() && !entry.producer().is("permute"))) {
    entry = apply_or_fold(value, "permute", to_last);
  }
  return entry;
}

Value ChannelsLast::leave(Value value) {
  const Value exit = value.apply("permute", {{"order", channels_first_order(value.rank())}});
  if (!exit.is_constant()) {
    exits_.insert(exit.raw());
  }
  return exit;
}

void ChannelsLast::carry_through_reduce(Node node) {
  const std::size_t rank = node.input(0).rank();
  const Shape to_first = channels_first_order(rank);
  const Shape mask =
      axis_mask(node.properties().property_or<Shape>("axes", axis_range(0, rank)), rank);
  Shape axes;
  Shape kept;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    (mask[axis] != 0 ? axes : kept).push_back(to_first[axis]);
  }
  const bool keeps_dims = node.property<bool>("keep_dims");
  if (keeps_dims || std::is_sorted(kept.begin(), kept.end())) {
    Properties properties = node.properties().properties();
    properties.push_back({"axes", axes});
    const Value reduced = enter(node.input(0), rank).apply("reduce", properties);
    Graph::replace(node.output(), keeps_dims ? leave(reduced) : reduced);
  }
}

void ChannelsLast::carry_through_axes(Node node) {
  constexpr std::size_t axes_input = 3;
  const std::size_t rank = node.input(0).rank();
  Values inputs = node.inputs();
  Properties properties = node.properties().properties();
  Shape axes = axis_range(0, rank);
  if (node.is("resize")) {
    axes = node.properties().property_or<Shape>("axes", axes);
  } else if (node.input(axes_input)) {
    axes = node.input(axes_input).constant().to_vector<std::int64_t>();
  } else if (node.is("slice")) {
    axes = axes.slice(0, element_count(node.input(1).known_shape()));
  }
  for (std::int64_t& axis : axes) {
    axis = channels_first_order(rank)[normalize_axis(axis, rank)];
  }
  const Graph graph = node.output().graph();
  if (node.is("resize")) {
    properties.push_back({"axes", axes});
  } else {
    inputs.resize(std::max(inputs.size(), axes_input + 1));
    inputs[axes_input] = graph.integers(axes);
  }
  inputs.front() = enter(inputs.front(), rank);
  Graph::replace(node.output(), leave(graph.add(std::string(node.op()), inputs, properties)));
}

void ChannelsLast::carry_through_split(Node node) {
  const std::size_t rank = node.input(0).rank();
  const std::size_t axis = normalize_axis(node.property<std::int64_t>("axis"), rank);
  Properties properties = node.properties().properties();
  properties.push_back({"axis", channels_first_order(rank)[axis]});
  const Values outputs = node.outputs();
  const Values parts = node.output().graph().add(
      "split", {enter(node.input(0), rank), node.input(1)}, properties, outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index].is_output() || !outputs[index].users().empty()) {
      Graph::replace(outputs[index], leave(parts[index]));
    }
  }
}

void ChannelsLast::carry_through(Node node) {
  Values inputs = node.inputs();
  if (std::none_of(inputs.begin(), inputs.end(), [&](Value input) { return has_left(input); })) {
    return;
  }
  if (node.is("reduce")) {
    carry_through_reduce(node);
    return;
  }
  if ((node.is("resize") || node.is("pad") || node.is("slice")) && has_left(inputs.front())) {
    carry_through_axes(node);
    return;
  }
  if (node.is("split")) {
    carry_through_split(node);
    return;
  }
  const std::size_t rank = node.output().rank();
  if ((!node.is("concat") && (!node.is_elementwise() || node.has(Trait::random))) ||
      std::any_of(inputs.begin(), inputs.end(), [&](Value input) {
        return !input || !input.type().ranked || (has_left(input) && input.rank() != rank);
      })) {
    return;
  }
  Properties properties = node.properties().properties();
  if (node.is("concat")) {
    const std::size_t axis = normalize_axis(node.property<std::int64_t>("axis"), rank);
    properties.push_back({"axis", channels_first_order(rank)[axis]});
  }
  for (Value& input : inputs) {
    input = enter(input, rank);
  }
  const Graph graph = node.output().graph();
  Graph::replace(node.output(), leave(graph.add(std::string(node.op()), inputs, properties)));
}

void cancel_permute(Node node) {
  const Node inner = node.input(0).producer();
  if (inner.is("permute") && inverse_order(order_of(inner)) == order_of(node) &&
      inner.input(0).type().ranked) {
    Graph::replace(node.output(), inner.input(0));
  }
}

void claim_permute_as_view(Node node) {
  const Shape dims = node.input(0).shape();
  const Shape order = order_of(node);
  Shape moved;
  std::copy_if(order.begin(), order.end(), std::back_inserter(moved),
               [&](std::int64_t axis) { return dims[axis] != 1; });
  if (!std::is_sorted(moved.begin(), moved.end())) {
    return;
  }
  Kernel kernel;
  kernel.add(Trait::view);
  kernel.infer = [order](const Inference& inference) {
    inference.set_output(0, inference.dtype(0), reordered(inference.shape(0), order));
  };
  replace_with(node, "view", std::move(kernel), {node.input(0)});
}

}  // namespace opdock::cpu
