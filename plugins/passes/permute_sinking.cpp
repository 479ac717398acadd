// Convolutions and pools are NCHW, so an NHWC model has a permute on both sides of each. Moving the
// one that follows a layer past the arithmetic after it puts that arithmetic next to the layer, and
// lets the permute cancel with the one before the next layer.
#include <algorithm>
#include <unordered_set>

#include "passes.hpp"

namespace opdock::passes {
namespace {

/// The order that moves the axis `from` to the place `to`.
Shape moving_axis(std::size_t rank, std::size_t from, std::size_t to) {
  Shape order = axis_range(0, rank);
  order.erase(from);
  order.insert(to, static_cast<std::int64_t>(from));
  return order;
}

Shape to_channels_last(std::size_t rank) { return moving_axis(rank, 1, rank - 1); }
Shape to_channels_first(std::size_t rank) { return moving_axis(rank, rank - 1, 1); }

Value constant_with_channels_first(Value constant, std::size_t rank) {
  if (constant.constant().size() == 1) {
    return constant;
  }
  Shape dims = Shape::filled(rank - constant.rank(), 1);
  dims.append(constant.shape());
  const Value full = folded(constant.apply("reshape", {{"shape", dims}}));
  return folded(full.apply("permute", {{"order", to_channels_first(rank)}}));
}

class PermuteSinker {
 public:
  void visit(Node node) {
    if (node.is("convolution") || node.is("transposed_convolution") || node.is("pool")) {
      feature_maps_.insert(node.output().raw());
    } else if (node.is("permute")) {
      cancel(node);
    } else if (node.is("concat") || (node.is_elementwise() && !node.has(Trait::random))) {
      if (std::ranges::any_of(node.inputs(), [&](Value input) { return is_feature_map(input); })) {
        feature_maps_.insert(node.output().raw());
      } else {
        sink_past(node);
      }
    }
  }

 private:
  bool is_feature_map(Value value) const { return feature_maps_.contains(value.raw()); }

  /// The NCHW feature map of which this is the NHWC form, or nothing.
  Value source_of(Value value) const {
    const Node node = value ? value.producer() : Node();
    const bool is_exit = node.is("permute") && is_feature_map(node.input(0)) && value.rank() > 2 &&
                         permutation_of(node) == to_channels_last(value.rank());
    return is_exit ? node.input(0) : Value();
  }

  void cancel(Node permute) const {
    const Value source = source_of(permute.input(0));
    if (source && permutation_of(permute) == to_channels_first(source.rank())) {
      Graph::replace(permute.output(), source);
    }
  }

  /// Only if that takes no new permute at run time.
  void sink_past(Node node) {
    Values inputs = node.inputs();
    if (std::ranges::none_of(inputs, [&](Value input) { return bool(source_of(input)); })) {
      return;
    }
    const std::size_t rank = node.output().rank();
    if (!std::ranges::all_of(inputs, [&](Value input) {
          return input.is_constant() || (source_of(input) && input.rank() == rank);
        })) {
      return;
    }
    Properties properties = node.properties().properties();
    if (node.is("concat")) {
      const std::size_t axis = normalize_axis(node.property<std::int64_t>("axis"), rank);
      properties.push_back({"axis", to_channels_last(rank)[axis]});
    }
    for (Value& input : inputs) {
      input = input.is_constant() ? constant_with_channels_first(input, rank) : source_of(input);
    }
    const Value result = node.output().graph().add(std::string(node.op()), inputs, properties);
    feature_maps_.insert(result.raw());
    Graph::replace(node.output(), result.apply("permute", {{"order", to_channels_last(rank)}}));
  }

  /// The results of layers, and what is computed from them with the axes as they are.
  std::unordered_set<opdock_value*> feature_maps_;
};

}  // namespace

void sink_permutes(Graph graph) {
  PermuteSinker sinker;
  graph.for_each_node([&](Node node) { sinker.visit(node); });
}

}  // namespace opdock::passes
