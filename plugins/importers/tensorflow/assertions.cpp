#include "assertions.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace opdock::tensorflow_import {
namespace {

/// These must stay constants, so the nodes that read them wait in their place.
bool is_literal(const FlatNode& node) {
  return node.op == "Const" || node.op == "_Value" || is_variable(node);
}

bool has_token(const FlatNode& node) { return asserts(node) || node.op == "_Cause"; }

NodeIndices awaited_by(const FlatGraph& flat, const FlatNode& node) {
  NodeIndices nodes = node.controls;
  for (const Port input : node.inputs) {
    if (const FlatNode& source = flat.nodes[input.node];
        is_literal(source) && !source.controls.empty()) {
      nodes.push_back(input.node);
    }
  }
  return nodes;
}

}  // namespace

AssertionTokens::AssertionTokens(const FlatGraph& flat, Graph graph, const NodeIndices& order)
    : flat_(flat), graph_(graph) {
  if (std::ranges::none_of(order,
                           [&](std::size_t index) { return has_token(flat.nodes[index]); })) {
    return;
  }
  is_awaited_.resize(flat.nodes.size());
  tokens_.resize(flat.nodes.size());
  for (const std::size_t index : std::views::reverse(order)) {
    const FlatNode& node = flat.nodes[index];
    is_awaited_[index] = is_awaited_[index] || has_token(node);
    for (const std::size_t earlier :
         is_awaited_[index] ? ordered_before(flat, node) : awaited_by(flat, node)) {
      is_awaited_[earlier] = true;
    }
  }
}

Values AssertionTokens::attach(std::size_t index, Values computed) {
  if (tokens_.empty()) {
    return computed;
  }
  const FlatNode& node = flat_.nodes[index];
  const bool has_own_token = has_token(node) && !computed.empty();
  if (has_own_token) {
    asserting_.push_back(index);
  }
  if (is_awaited_[index]) {
    tokens_[index] =
        token_of(ordered_before(flat_, node), has_own_token ? computed.front() : Value());
  }
  // A node with no name passes a call its arguments, which may be weights. The call itself waits.
  if (is_literal(node) || node.name.empty() || node.output_count == 0) {
    return computed;
  }
  return after(std::move(computed), token_of(awaited_by(flat_, node)));
}

Values AssertionTokens::after_all(Values values) const {
  return after(std::move(values), token_of(asserting_));
}

Value AssertionTokens::token_of(const NodeIndices& nodes, Value own) const {
  Values distinct;
  std::unordered_set<const opdock_value*> seen;
  for (const std::size_t node : nodes) {
    if (tokens_[node] && seen.insert(tokens_[node].raw()).second) {
      distinct.push_back(tokens_[node]);
    }
  }
  if (own) {
    distinct.push_back(own);
  }
  if (distinct.size() <= 1) {
    return distinct.empty() ? Value() : distinct.front();
  }
  distinct.insert(distinct.begin(), graph_.constant(Tensor::of(true)));
  return graph_.add("tensorflow.After", distinct);
}

Values AssertionTokens::after(Values values, Value token) const {
  if (token) {
    for (Value& value : values) {
      value = graph_.add("tensorflow.After", {value, token});
    }
  }
  return values;
}

std::string assertion_text(const FlatGraph& flat, const FlatNode& assertion) {
  constexpr std::size_t longest = 500;
  std::string text;
  for (const Port input : assertion.inputs) {
    const proto::TensorValue& tensor =
        attribute_of(flat.nodes[input.node].attributes, "value").tensor();
    if (tensor.string_val_size() == 1 && text.size() < longest) {
      text += (text.empty() ? "" : " ") + tensor.string_val(0).substr(0, longest);
    }
  }
  return text;
}

}  // namespace opdock::tensorflow_import
