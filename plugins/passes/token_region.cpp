#include "token_region.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "axis_flow.hpp"
#include "passes.hpp"

namespace opdock::passes {
namespace {

using ValueSet = std::unordered_set<const opdock_value*>;

/// Adds the node's outputs to the set if it reads the elements of one that is there.
void spread(ValueSet& set, Node node) {
  const auto is_there = [&](Value input) { return set.contains(input.raw()); };
  if (!node.is("shape_of") && std::ranges::any_of(node.inputs(), is_there)) {
    for (const Value output : node.outputs()) {
      set.insert(output.raw());
    }
  }
}

/// Whether the node weights or chooses tokens only for reductions, as pooling does. No zero's sign
/// can show then.
bool is_pooling(Node node) {
  return (node.is("mul") || node.is("where")) && !node.output().is_output() &&
         std::ranges::all_of(node.output().users(),
                             [](Node user) { return user.is("reduce") || user.is("shape_of"); });
}

class RegionSearch {
 public:
  RegionSearch(Graph graph, const SizeClasses& classes) : nodes_(graph.nodes()), classes_(classes) {
    for (const Node node : nodes_) {
      for (const Value input : node.inputs()) {
        if (input && !input.producer() && !input.is_constant()) {
          fed_.insert(input.raw());
        }
      }
      spread(fed_, node);
    }
  }

  std::optional<TokenRegion> run() {
    const auto first = std::ranges::find_if(
        nodes_, [&](Node node) { return node.is("attention") && is_fed(node.input(3)); });
    if (first == nodes_.end()) {
      return std::nullopt;
    }
    find_projections(*first);
    for (const Node node : nodes_) {
      if (!join(node) && !note_reads(node)) {
        return std::nullopt;
      }
      spread(downstream_, node);
      // Only the sizes of the region's own values can be had without running it.
      if (node.is("shape_of") && !is_upstream(node.input(0)) && !is_inside(node.input(0))) {
        downstream_.insert(node.output().raw());
      }
    }
    if (!is_inside(first->output()) || (region_.is_fetched && may_be_cross_attention(*first))) {
      return std::nullopt;
    }
    return std::move(region_);
  }

 private:
  bool is_fed(Value value) const { return fed_.contains(value.raw()); }
  bool is_inside(Value value) const { return axes_.contains(value.raw()); }
  /// Whether it can be computed before the region.
  bool is_upstream(Value value) const { return !downstream_.contains(value.raw()); }

  /// The region begins at the linear layers that make the first queries, keys and values. So the
  /// embeddings are looked up, and their ids checked, for every position.
  void find_projections(Node attention) {
    std::vector<std::pair<Value, std::int64_t>> pending(3);
    for (std::size_t port = 0; port < pending.size(); ++port) {
      pending[port] = {attention.input(port), attention.input(port).rank() - 2};
    }
    for (ValueSet seen; !pending.empty();) {
      const auto [value, axis] = pending.back();
      pending.pop_back();
      const Node node = value ? value.producer() : Node();
      if (axis == no_axis || !node || !is_fed(value) || !seen.insert(value.raw()).second) {
        continue;
      }
      if (is_gemm(node)) {
        projections_.emplace(node.raw(), axis);
        continue;
      }
      const Shape axes = input_axes(node, axis, classes_).value_or(Shape());
      for (std::size_t port = 0; port < axes.size(); ++port) {
        pending.emplace_back(node.input(port), axes[port]);
      }
    }
  }

  bool is_self_attention(Node node, std::size_t axis) const {
    const auto holds_tokens = [&](Value operand) {
      return is_inside(operand) && operand.rank() == axis + 2 && axes_.at(operand.raw()) == axis &&
             classes_.of(operand)[axis] == classes_.of(node.input(0))[axis];
    };
    const Value mask = node.input(3);
    return holds_tokens(node.input(0)) && holds_tokens(node.input(1)) &&
           holds_tokens(node.input(2)) && mask && is_upstream(mask) && mask.rank() <= axis + 2 &&
           mask.dtype() == DType::float32;
  }

  /// Two sequences whose fixed lengths are equal pass for one, but the mask of the keys does not
  /// say which queries are padding.
  bool may_be_cross_attention(Node attention) const {
    ValueSet sources;
    for (const TokenNode& member : region_.nodes) {
      if (projections_.contains(member.node.raw())) {
        sources.insert(member.node.input(0).raw());
      }
    }
    const Value output = attention.output();
    return sources.size() > 1 && is_known(classes_.of(output)[axes_.at(output.raw())]);
  }

  /// Whether an input from outside can be packed, or else is the same for every token.
  bool can_enter(Value input, std::int64_t batch_axis, std::int64_t axis) const {
    if (!input || !is_upstream(input)) {
      return !input;
    }
    const bool has_batch = batch_axis != no_axis && input.shape()[batch_axis] != 1;
    const bool has_tokens = axis != no_axis && input.shape()[axis] != 1;
    // `token_layout` looks for NaN only in float32.
    const bool is_checked = input.dtype() == DType::float32 || !is_float(input.dtype());
    return (!has_batch && !has_tokens) || (axis != no_axis && batch_axis <= 0 && is_checked);
  }

  std::optional<Shape> token_axes(Node node, std::size_t axis) const {
    std::optional<Shape> axes = input_axes(node, axis, classes_);
    const std::optional<Shape> batch_axes = input_axes(node, 0, classes_);
    if (!axes || !batch_axes || axis == 0 || classes_.of(node.output())[axis] == 1) {
      return std::nullopt;
    }
    if (node.is("attention")) {
      (*axes)[1] = (*axes)[2] = (*axes)[0];
      return is_self_attention(node, axis) ? axes : std::nullopt;
    }
    for (std::size_t port = 0; port < axes->size(); ++port) {
      const Value input = node.input(port);
      const bool fits = is_inside(input) ? (*batch_axes)[port] == 0 &&
                                               std::cmp_equal((*axes)[port], axes_.at(input.raw()))
                                         : can_enter(input, (*batch_axes)[port], (*axes)[port]);
      if (!fits) {
        return std::nullopt;
      }
    }
    return axes;
  }

  /// Adds the node to the region, if it belongs there.
  bool join(Node node) {
    const auto projection = projections_.find(node.raw());
    const bool begins = projection != projections_.end();
    const auto inside = [&](Value input) { return is_inside(input); };
    if ((!begins && std::ranges::none_of(node.inputs(), inside)) || node.is("shape_of") ||
        (is_pooling(node) && weighted_reader(node))) {
      return false;
    }
    for (std::size_t axis = 1; axis < node.output().rank(); ++axis) {
      const bool is_possible = !begins || std::cmp_equal(projection->second, axis);
      const std::optional<Shape> axes = is_possible ? token_axes(node, axis) : std::nullopt;
      if (axes && may_skip_positions(node, classes_) &&
          may_equal(batch_, node.output().shape()[0])) {
        batch_ = better_known(batch_, node.output().shape()[0]);
        region_.nodes.push_back({node, axis, *axes});
        for (const Value output : node.outputs()) {
          axes_.emplace(output.raw(), axis);
          downstream_.insert(output.raw());
          region_.is_fetched |= output.is_output();
        }
        return true;
      }
    }
    return false;
  }

  std::optional<TokenReader> weighted_reader(Node node) const {
    const std::size_t port = node.is("mul") && is_inside(node.input(0)) ? 0 : 1;
    const Value read = node.input(port);
    const Value weights = node.input(1 - port);
    if (!is_inside(read) || !is_upstream(weights) || !is_fed(weights) || is_inside(node.input(2)) ||
        weights.rank() > read.rank()) {
      return std::nullopt;
    }
    std::size_t axis = axes_.at(read.raw());
    if (node.is("matmul")) {
      if (weights.rank() < 2 || node.property<bool>("transpose_b") || axis + 2 != read.rank()) {
        return std::nullopt;
      }
      axis += node.property<bool>("transpose_a") ? 0 : 1;
    }
    return TokenReader{TokenReader::Kind::weighted, node, read, weights, axis};
  }

  std::optional<TokenReader> reader_of(Node node, std::size_t port) const {
    const Value read = node.input(port);
    const std::size_t axis = axes_.at(read.raw());
    const auto upstream = [&](Value input) { return input == read || is_upstream(input); };
    if (port == 0 && selected_axis(node) == axis && std::ranges::all_of(node.inputs(), upstream)) {
      return TokenReader{TokenReader::Kind::selection, node, read};
    }
    if (node.is("attention")) {
      const Value mask = node.input(3);
      const bool is_masked = (port == 1 || port == 2) && axis + 2 == read.rank() && mask &&
                             is_upstream(mask) && mask.dtype() == DType::float32 &&
                             node.output().rank() == read.rank();
      return is_masked ? std::optional(TokenReader{TokenReader::Kind::keys, node, read})
                       : std::nullopt;
    }
    return node.is("matmul") || is_pooling(node) ? weighted_reader(node) : std::nullopt;
  }

  /// False if the node may read every token.
  bool note_reads(Node node) {
    const Values inputs = node.inputs();
    for (std::size_t port = 0; port < inputs.size() && !node.is("shape_of"); ++port) {
      if (is_inside(inputs[port])) {
        const std::optional<TokenReader> reader = reader_of(node, port);
        if (!reader) {
          return false;
        }
        if (region_.readers.empty() || region_.readers.back().node != node) {
          region_.readers.push_back(*reader);
        }
      }
    }
    return true;
  }

  std::vector<Node> nodes_;
  const SizeClasses& classes_;
  /// The values that depend on the contents of an input, and on those of the region.
  ValueSet fed_;
  ValueSet downstream_;
  /// The axis of the tokens, for the nodes that begin the region and for each of its values.
  std::unordered_map<const opdock_node*, std::int64_t> projections_;
  std::unordered_map<const opdock_value*, std::size_t> axes_;
  std::int64_t batch_ = unknown_dim;
  TokenRegion region_;
};

}  // namespace

std::optional<TokenRegion> find_token_region(Graph graph, const SizeClasses& classes) {
  return RegionSearch(graph, classes).run();
}

}  // namespace opdock::passes
