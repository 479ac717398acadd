// Elementwise fusion: finds the groups of elementwise nodes, of any plugin, that a backend can run
// as one kernel.
#pragma once

#include <algorithm>
#include <functional>
#include <opdock/elementwise.hpp>
#include <opdock/graph.hpp>
#include <unordered_map>
#include <vector>

namespace opdock {

/// Whether the two are likely to have one shape in a run. A symbolic size may still turn out to be
/// 1, so a kernel must be ready to broadcast.
inline bool likely_same_shape(const Type& left, const Type& right) {
  return left.ranked && right.ranked &&
         std::ranges::equal(left.shape, right.shape, [](std::int64_t a, std::int64_t b) {
           return a == b || (may_equal(a, b) && a != 1 && b != 1);
         });
}

/// Elementwise nodes with one result. Nothing outside the group reads its other values.
struct ElementwiseGroup {
  Value result() const { return nodes.back().output(); }

  /// The broadcasting inference of a node that takes `inputs` and gives the result. A kernel with
  /// `map` inherits none, so it needs this.
  InferFunction inference() const {
    return [dtype = result().dtype(), rank = result().rank()](const Inference& node) {
      node.set_output(0, dtype);
      Shape shape = Shape::filled(rank, 1);
      for (std::size_t index = 0; index < node.input_count(); ++index) {
        shape = broadcast_shapes(shape, node.shape(index));
      }
      node.set_output(0, dtype, shape);
    };
  }

  /// Producers first.
  std::vector<Node> nodes;
  /// What the nodes read from outside the group, except for scalar constants.
  Values inputs;
};

/// The most inputs and nodes that one group may have.
struct GroupLimits {
  std::size_t inputs;
  std::size_t nodes;
};

/// Whether the value is a constant of one element, at any rank.
inline bool is_scalar_constant(Value value) {
  return value.is_constant() && value.constant().size() == 1;
}

/// Whether the node can be in a group: it is open, elementwise and not random, and has a known
/// rank. A short integer or bool result is left out, since it usually holds sizes, which the host
/// computes while it plans.
inline bool is_fusable(Node node, GroupLimits limits) {
  constexpr std::int64_t max_sizes = 64;
  if (!node.is_open() || !node.is_elementwise() || node.has(Trait::random)) {
    return false;
  }
  const Values inputs = node.inputs();
  const Type type = node.output().type();
  const auto is_plain = [](Value value) { return value && is_convertible(value.type().dtype); };
  return type.ranked && is_plain(node.output()) && inputs.size() <= limits.inputs &&
         std::ranges::all_of(inputs, is_plain) &&
         !std::ranges::all_of(inputs, is_scalar_constant) &&
         (is_float(type.dtype) || !type.is_concrete() || element_count(type.shape) > max_sizes);
}

/// The inputs of a group that reads `inputs`, once `node` has joined it.
inline Values group_inputs_with(Values inputs, Node node) {
  std::erase(inputs, node.output());
  for (const Value input : node.inputs()) {
    if (!is_scalar_constant(input) && std::ranges::count(inputs, input) == 0) {
      inputs.push_back(input);
    }
  }
  return inputs;
}

/// Puts each fusable node that `accepts` agrees to in one group, perhaps alone. Later groups come
/// first, so replacing one leaves the inputs of the others in place. A value that is broadcast ends
/// its group, since it would otherwise be computed for each copy.
inline std::vector<ElementwiseGroup> elementwise_groups(Graph graph, GroupLimits limits,
                                                        const std::function<bool(Node)>& accepts) {
  std::vector<ElementwiseGroup> groups;
  std::unordered_map<const opdock_node*, std::size_t> group_of;
  const auto group_of_readers = [&](Value value) -> ElementwiseGroup* {
    const std::vector<Node> users = value.users();
    const auto first = users.empty() ? group_of.end() : group_of.find(users.front().raw());
    const bool agree = first != group_of.end() && std::ranges::all_of(users, [&](Node user) {
                         const auto found = group_of.find(user.raw());
                         return found != group_of.end() && found->second == first->second;
                       });
    return agree && !value.is_output() ? &groups[first->second] : nullptr;
  };
  std::vector<Node> nodes = graph.nodes();
  std::ranges::reverse(nodes);
  for (const Node node : nodes) {
    const Value value = node.output();
    if (!is_fusable(node, limits) || !accepts(node) ||
        (value.users().empty() && !value.is_output())) {
      continue;
    }
    ElementwiseGroup* group = group_of_readers(value);
    if (group == nullptr || group->nodes.size() == limits.nodes ||
        !likely_same_shape(value.type(), group->result().type()) ||
        group_inputs_with(group->inputs, node).size() > limits.inputs) {
      group = &groups.emplace_back();
    }
    group->inputs = group_inputs_with(group->inputs, node);
    group->nodes.insert(group->nodes.begin(), node);
    group_of[node.raw()] = static_cast<std::size_t>(group - groups.data());
  }
  return groups;
}

}  // namespace opdock
