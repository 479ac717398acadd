// Sequence packing: runs a transformer's layers on only the tokens that its outputs depend on. The
// layers stay as they are, on a smaller batch in which a mask keeps the sequences of a row apart.
// The graph proves that tokens meet only in attention, and each run reads the masks' values.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <opdock/compose/builders.hpp>
#include <optional>
#include <ranges>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "axis_flow.hpp"
#include "passes.hpp"
#include "region_sizes.hpp"
#include "score_bound.hpp"
#include "token_region.hpp"

namespace opdock::passes {
namespace {

/// Whether the mask is made with the lowest float or -infinity, so that no bound on the scores is
/// worth its time.
bool has_lowest_penalty(Value mask) {
  constexpr std::size_t most_searched = 256;
  Values found{mask};
  for (std::size_t next = 0; next < std::min(found.size(), most_searched); ++next) {
    const Value value = found[next];
    if (!value || value.type().dtype != DType::float32) {
      continue;
    }
    if (value.is_constant() && value.constant().size() == 1 &&
        value.constant().scalar<double>() < -2 * widest_mask_margin) {
      return true;
    }
    if (const Node node = value.producer()) {
      std::ranges::copy(node.inputs(), std::back_inserter(found));
    }
  }
  return false;
}

/// Casts and broadcasts keep zeros, and what they read is often far smaller.
Value before_expansion(Value weights) {
  while (weights.producer().is("broadcast") || weights.producer().is("cast")) {
    const Value input = weights.producer().input(0);
    if (!input.type().ranked || !is_convertible(input.type().dtype)) {
      break;
    }
    weights = input;
  }
  return weights;
}

std::optional<double> constant_number(Value value) {
  return value.is_constant() && value.constant().size() == 1
             ? std::optional(value.constant().scalar<double>())
             : std::nullopt;
}

/// Whether it is a norm's divisor, or its square: a mean or a sum, plus an epsilon.
bool has_epsilon(Value value) {
  const Node node =
      value.producer().is("sqrt") ? value.producer().input(0).producer() : value.producer();
  return node.is("add") && node.input(0).producer().is("reduce") &&
         constant_number(node.input(1)).value_or(0) > 0;
}

/// Whether the node may make a NaN or an infinity of ordinary numbers. That would pass through the
/// mask to the other sequences of a shared row.
bool has_singularities(Node node) {
  constexpr std::array regular{
      "abs",       "add",       "cast",    "elu",      "erf",  "gelu", "gelu_tanh",
      "hardswish", "leakyrelu", "maximum", "minimum",  "mish", "mul",  "neg",
      "relu",      "sigmoid",   "silu",    "softplus", "sub",  "tanh", "where"};
  if (node.is("div")) {
    return !node.input(1).is_constant() && !has_epsilon(node.input(1));
  }
  if (node.is("sqrt") || node.is("reciprocal")) {
    return !has_epsilon(node.input(0));
  }
  if (node.is("power")) {
    const double exponent = constant_number(node.input(1)).value_or(-1);
    return (exponent < 0 || exponent != std::floor(exponent)) && !has_epsilon(node.input(0));
  }
  if (node.is("layer_norm")) {
    return node.property<double>("epsilon") <= 0;
  }
  // Any other function may, a plugin's included.
  return node.is_elementwise() && is_float(node.output().type().dtype) &&
         std::ranges::none_of(regular, [&](const char* op) { return node.is(op); });
}

/// The inputs and properties of a `token_layout`.
class LayoutOperands {
 public:
  /// Returns x, with leading axes of size 1 up to this rank.
  Value add(const char* kind, Value x, std::size_t rank, std::size_t axis, double margin = 0,
            bool drops_nans = false) {
    const auto [found, is_new] =
        positions_.try_emplace({kind, x.raw(), rank, axis, drops_nans}, values_.size());
    if (is_new) {
      values_.push_back(x.rank() < rank ? unsqueeze(x, axis_range(0, rank - x.rank())) : x);
      kinds_.emplace_back(kind);
      axes_.push_back(static_cast<std::int64_t>(axis));
      margins_.push_back(margin);
      drop_nans_.push_back(drops_nans ? 1 : 0);
    }
    margins_[found->second] = std::max(margins_[found->second], margin);
    return values_[found->second];
  }

  Value add_mask(const char* kind, Node attention, const SizeClasses& classes) {
    const Value mask = attention.input(3);
    const std::size_t rank = attention.output().rank();
    return add(kind, mask, rank, rank - 1,
               has_lowest_penalty(mask) ? widest_mask_margin : mask_margin(attention, classes),
               attention.property<bool>("drop_nans"));
  }

  Values layout(bool keeps_unmasked, bool shares_rows) const {
    return values_.front().graph().add("token_layout", values_,
                                       {{"kinds", kinds_},
                                        {"axes", axes_},
                                        {"margins", margins_},
                                        {"drop_nans", drop_nans_},
                                        {"keep_unmasked", keeps_unmasked},
                                        {"share_rows", shares_rows}},
                                       2);
  }

 private:
  std::map<std::tuple<std::string, const opdock_value*, std::size_t, std::size_t, bool>,
           std::size_t>
      positions_;
  Values values_;
  std::vector<std::string> kinds_;
  Shape axes_;
  std::vector<double> margins_;
  Shape drop_nans_;
};

std::vector<Node> nodes_of(const TokenRegion& region) {
  std::vector<Node> nodes(region.nodes.size());
  std::ranges::transform(region.nodes, nodes.begin(), &TokenNode::node);
  return nodes;
}

class TokenPacking {
 public:
  TokenPacking(const TokenRegion& region, const SizeClasses& classes)
      : region_(region), classes_(classes), sizes_(nodes_of(region), classes) {
    for (const TokenNode& member : region.nodes) {
      for (const Value output : member.node.outputs()) {
        axes_.emplace(output.raw(), member.axis);
      }
    }
  }

  void rewrite() {
    for (const TokenNode& member : region_.nodes) {
      note_entries(member);
    }
    for (const TokenReader& reader : region_.readers) {
      note_reader(reader);
    }
    lay_out();
    Replacements replacements = sizes_.forwarded_shapes();
    for (const TokenNode& member : without_last_views()) {
      const auto axis = static_cast<std::int64_t>(member.axis);
      const Values outputs = copy_on(member.node, packed_inputs(member), {0, axis}, classes_);
      for (std::size_t index = 0; index < outputs.size(); ++index) {
        // Only those that the rest of the graph reads are left in the end.
        const Value old = member.node.output(index);
        packed_[old.raw()] = outputs[index];
        replacements.emplace_back(old, take_tokens(outputs[index], places_, member.axis));
      }
    }
    replace_all(replacements);
  }

 private:
  /// An input of a node of the region that comes from outside, and differs between tokens.
  struct Entry {
    Value value;
    std::size_t axis;
  };

  static Value take_tokens(Value x, Value places, std::size_t axis) {
    return x.graph().add("take_tokens", {x, places}, {{"axis", axis}});
  }

  void note_entries(const TokenNode& member) {
    const Node node = member.node;
    if (node.is("attention")) {
      entries_[{node.raw(), 3}] = {operands_.add_mask("mask", node, classes_), 0};
      return;
    }
    const Shape batch_axes = input_axes(node, 0, classes_).value_or(Shape());
    for (std::size_t port = 0; port < batch_axes.size(); ++port) {
      const Value input = node.input(port);
      const std::int64_t own = member.input_axes[port];
      if (own == no_axis || axes_.contains(input.raw())) {
        continue;
      }
      const bool has_batch = batch_axes[port] != no_axis;
      if (input.shape()[own] != 1 || (has_batch && input.shape()[0] != 1)) {
        const std::size_t rank = has_batch ? input.rank() : node.output().rank();
        const std::size_t axis = own + rank - input.rank();
        entries_[{node.raw(), port}] = {operands_.add("features", input, rank, axis), axis};
      }
    }
  }

  void note_reader(const TokenReader& reader) {
    if (reader.kind == TokenReader::Kind::keys) {
      operands_.add_mask("outer_mask", reader.node, classes_);
    } else if (reader.kind == TokenReader::Kind::weighted) {
      operands_.add("weights", before_expansion(reader.weights), reader.read.rank(), reader.axis);
    } else {
      const Value length = sizes_.size(reader.read, axes_.at(reader.read.raw()));
      operands_.add("positions", selected_positions(reader.node, length), 1, 0);
    }
  }

  void lay_out() {
    const Values layout =
        operands_.layout(region_.is_fetched,
                         std::ranges::none_of(region_.nodes, has_singularities, &TokenNode::node));
    const Graph graph = layout[0].graph();
    const Value batch = layout[1].apply("shape_of", {{"end", 1}});
    const Value length = layout[1].apply("shape_of", {{"start", 1}, {"end", 2}});
    std::unordered_set<const opdock_value*> read;
    for (const TokenReader& reader : region_.readers) {
      for (const Value input : reader.node.inputs()) {
        read.insert(input.raw());
      }
    }
    for (const TokenNode& member : region_.nodes) {
      for (const Value output : member.node.outputs()) {
        if (output.is_output() || read.contains(output.raw())) {
          sizes_.check_equal(sizes_.size(output, 0), batch);
          sizes_.check_equal(sizes_.size(output, member.axis), length);
        }
      }
    }
    places_ = sizes_.checked(layout[1]);
    const Value unpacked = concat({batch, length, graph.integers({0})});
    packed_sizes_ = graph.add("planned_sizes", {layout[0], unpacked});
    sources_ = graph.add("token_sources", {places_, packed_sizes_});
  }

  /// A backend may fuse the views at the region's end with their readers, so they stay outside.
  std::vector<TokenNode> without_last_views() const {
    std::vector<TokenNode> kept;
    std::unordered_set<const opdock_node*> read;
    for (const TokenNode& member : std::views::reverse(region_.nodes)) {
      const Node node = member.node;
      if (read.contains(node.raw()) || !(node.has(Trait::view) || node.is("permute"))) {
        kept.push_back(member);
        for (const Value input : node.inputs()) {
          read.insert(input ? input.producer().raw() : nullptr);
        }
      }
    }
    std::ranges::reverse(kept);
    return kept;
  }

  Values packed_inputs(const TokenNode& member) {
    Values inputs = member.node.inputs();
    for (std::size_t port = 0; port < inputs.size(); ++port) {
      if (const auto entry = entries_.find({member.node.raw(), port}); entry != entries_.end()) {
        const auto [value, axis] = entry->second;
        Value& packed = packed_entries_[{value.raw(), axis}];
        if (!packed) {
          packed = axis > 0 ? take_tokens(value, sources_, axis)
                            : value.graph().add("packed_mask", {value, sources_, packed_sizes_});
        }
        inputs[port] = packed;
      } else if (const auto inner = packed_.find(inputs[port].raw()); inner != packed_.end()) {
        inputs[port] = inner->second;
      }
    }
    return inputs;
  }

  const TokenRegion& region_;
  const SizeClasses& classes_;
  RegionSizes sizes_;
  LayoutOperands operands_;
  /// By value of the region: the axis of its tokens, and its packed form.
  std::unordered_map<const opdock_value*, std::size_t> axes_;
  std::unordered_map<const opdock_value*, Value> packed_;
  /// By node and input. A mask has the axis 0.
  std::map<std::pair<const opdock_node*, std::size_t>, Entry> entries_;
  std::map<std::pair<const opdock_value*, std::size_t>, Value> packed_entries_;
  /// For each padded token its packed place, and the reverse.
  Value places_;
  Value sources_;
  Value packed_sizes_;
};

}  // namespace

void pack_tokens(Graph graph, bool zeroes_outputs) {
  if (!contains_op(graph, "attention") || contains_op(graph, "planned_sizes")) {
    return;
  }
  const SizeClasses classes(graph);
  try {
    const std::optional<TokenRegion> region = find_token_region(graph, classes);
    if (!region || region->is_fetched != zeroes_outputs) {
      return;
    }
    TokenPacking(*region, classes).rewrite();
  } catch (const Deferred&) {
    graph.log(LogLevel::info, "padding is not skipped, since a rank is not known");
  }
  remove_dead_code(graph);
}

}  // namespace opdock::passes
