// Exporters flatten the batch with another axis for ONNX's Gemm, or to transpose a stack of
// matrices, and then reshape the result. Neither needs the flattening, which hides the axes from
// other passes. The last reshape stays, so nothing need be known about its sizes.
#include <algorithm>
#include <ranges>

#include "passes.hpp"
#include "size_classes.hpp"

namespace opdock::passes {
namespace {

/// How many of its input's last axes the node works on, if it treats all others as a batch.
std::size_t inner_rank(Node node) {
  if (node.is("permute")) {
    return permutation_of(node) == Shape{0, 2, 1} ? 2 : 0;
  }
  const bool is_linear = node.is("matmul") && !node.property<bool>("transpose_a");
  const bool is_bias = node.is("add");
  return (is_linear || is_bias) && node.input(1).is_constant() &&
                 node.input(1).rank() == (is_linear ? 2 : 1)
             ? 1
             : 0;
}

/// What the reshape would give without merging the axes before its last `kept`; else nothing.
Value unflattened(Node reshape, std::size_t kept) {
  const auto requested = requested_sizes(reshape);
  const Value x = reshape.input(0);
  const Shape dims = x.shape();
  if (!requested || requested->front() != -1 || dims.size() <= kept + 1) {
    return {};
  }
  const auto is_same = [](std::int64_t element, std::int64_t dim) {
    return element != 0 && element == element_of_dim(dim);
  };
  if (std::equal(requested->begin() + 1, requested->end(), dims.end() - kept, is_same)) {
    return x;
  }
  // The heads of an attention may be joined by the same reshape.
  const std::int64_t width = element_count(dims.slice(dims.size() - 2, dims.size()));
  if (kept != 1 || dims.size() < 4 || width <= 0 || width != requested->back()) {
    return {};
  }
  Shape sizes = Shape::filled(dims.size() - 2, 0);
  sizes.push_back(width);
  return x.apply("reshape", {{"shape", sizes}, {"copy_zeros", true}});
}

void remove_flatten_before(Node restore) {
  const auto requested = requested_sizes(restore);
  if (!requested || std::ranges::count(*requested, 0) > 0 ||
      std::ranges::count(*requested, element_of_dim(unknown_dim)) > 0) {
    return;
  }
  std::vector<Node> chain;
  Value value = restore.input(0);
  while (value.only_user() && value.producer() && inner_rank(value.producer()) > 0) {
    value = chain.emplace_back(value.producer()).input(0);
  }
  const Node flatten = value.producer();
  const std::size_t kept = value.rank() - 1;
  if (chain.empty() || !flatten.is("reshape") ||
      !std::ranges::all_of(chain, [&](Node node) { return inner_rank(node) == kept; })) {
    return;
  }
  const Graph graph = value.graph();
  Value x = unflattened(flatten, kept);
  if (!x) {
    return;
  }
  for (const Node node : std::views::reverse(chain)) {
    x = node.is("permute")
            ? with_last_axes_swapped(x)
            : graph.add(std::string(node.op()), {x, node.input(1)}, node.properties().properties());
  }
  Graph::replace(restore.output(),
                 graph.add("reshape", {x, restore.input(1)}, restore.properties().properties()));
}

}  // namespace

void remove_flattens(Graph graph) {
  if (!contains_op(graph, "softmax") && !contains_op(graph, "attention")) {
    return;
  }
  graph.for_each_node([](Node node) {
    if (node.is("reshape")) {
      remove_flatten_before(node);
    }
  });
}

}  // namespace opdock::passes
