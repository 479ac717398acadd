// Keeps assertions from preventing fusions. It ties them all to one output of the graph, and lets
// them find sizes without reading the inner tensors that a fusion would remove.
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

#include "passes.hpp"

namespace opdock::passes {
namespace {

/// For each symbol, a list of one int64 that gives it from as early in the graph as can be.
class SymbolSizes {
 public:
  explicit SymbolSizes(Graph graph) : graph_(graph) {
    for (const Node node : graph.nodes()) {
      for (const Value input : node.inputs()) {
        note(input);
      }
    }
  }

  /// Nothing if a size has no symbol.
  Value list_of(const Shape& shape) const {
    Values parts{graph_.integers({})};
    for (const std::int64_t dim : shape) {
      parts.push_back(size_of(dim));
    }
    return std::ranges::count(parts, Value()) > 0 ? Value()
                                                  : graph_.add("concat", parts, {{"axis", 0}});
  }

 private:
  Value size_of(std::int64_t dim) const {
    if (is_known(dim)) {
      return graph_.integers({dim});
    }
    const auto found = sizes_.find(dim);
    return found != sizes_.end() ? found->second : Value();
  }

  void note(Value value) {
    const Type type = value ? value.type() : Type();
    for (std::size_t axis = 0; axis < type.shape.size() && !is_container(type.dtype); ++axis) {
      if (type.shape[axis] < unknown_dim && !sizes_.contains(type.shape[axis])) {
        const Value size = broadcast_size(value.producer(), type.shape.size() - axis);
        sizes_[type.shape[axis]] =
            size ? size : value.apply("shape_of", {{"start", axis}, {"end", axis + 1}});
      }
    }
  }

  /// Of the axis that is `back` from the end of a result, if the node broadcasts along it.
  Value broadcast_size(Node node, std::size_t back) const {
    if (!node || !(node.is_elementwise() || (node.is("matmul") && back > 2))) {
      return {};
    }
    const Value one = graph_.integers({1});
    Value size = one;
    for (const Value input : node.inputs()) {
      const Type type = input ? input.type() : Type(DType::boolean, {});
      const std::size_t rank = type.shape.size();
      const Value own = rank >= back ? size_of(type.shape[rank - back]) : one;
      if (!own || !type.ranked || (node.is("matmul") && rank < 2)) {
        return {};
      }
      size = graph_.add("where", {graph_.add("equal", {own, one}), size, own});
    }
    return size;
  }

  Graph graph_;
  std::unordered_map<std::int64_t, Value> sizes_;
};

void forward_asserted_sizes(Graph graph) {
  const std::vector<Node> nodes = graph.nodes();
  const SymbolSizes sizes(graph);
  std::vector<std::pair<Value, Value>> replacements;
  for (const Node node : nodes) {
    const Node reader = node.is("shape_of") ? node.output().only_user() : Node();
    if (reader.is("assert_shapes") && node.input(0).type().ranked) {
      replacements.emplace_back(node.output(), sizes.list_of(node.input(0).shape()));
    }
  }
  for (const auto& [list, forwarded] : replacements) {
    if (forwarded) {
      Graph::replace(list, forwarded);
    }
  }
}

void prune_all(Graph graph) {
  for (const Node node : graph.nodes()) {
    node.prune();
  }
}

/// An output that nothing reads, and so one on which no assertion depends.
Value last_output(const std::vector<Node>& nodes) {
  for (const Node node : std::views::reverse(nodes)) {
    for (const Value value : node.outputs()) {
      if (value.is_output() && value.users().empty()) {
        return value;
      }
    }
  }
  return {};
}

}  // namespace

void sink_guards(Graph graph) {
  if (!contains_op(graph, "guarded")) {
    return;
  }
  prune_all(graph);
  std::vector<Node> guards = graph.nodes();
  const Value output = last_output(guards);
  if (!output || output.type().dtype == DType::unknown) {
    return;
  }
  std::erase_if(guards, [](Node node) { return !node.is("guarded"); });
  Values inputs{output};
  for (const Node guard : guards) {
    for (const Value token : guard.inputs() | std::views::drop(1)) {
      if (!token.is_constant()) {
        inputs.push_back(token);
      }
    }
  }
  if (inputs.size() > 1) {
    Graph::replace(output, graph.add("guarded", inputs));
  }
  for (const Node guard : guards) {
    Graph::replace(guard.output(), guard.input(0));
  }
  if (contains_op(graph, "assert_shapes")) {
    forward_asserted_sizes(graph);
    prune_all(graph);
  }
}

}  // namespace opdock::passes
