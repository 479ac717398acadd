// Decides which nodes run on the device.
#include "claims.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace opdock::gpu {
namespace {

constexpr GroupLimits group_limits{.inputs = 8, .nodes = 48};

bool moves_numbers(Node node) { return is_convertible(node.input(0).dtype()); }
bool takes_floats(Node node) { return node.input(0).dtype() == DType::float32; }
bool takes_indices(Node node) {
  return node.input(0).dtype() == DType::int32 || node.input(0).dtype() == DType::int64;
}
/// Kernels for windows have three spatial axes.
bool slides_on_floats(Node node) { return takes_floats(node) && node.output().rank() <= 5; }
bool scatters_numbers(Node node) {
  return node.property<std::string_view>("reduction") == "none" ? moves_numbers(node)
                                                                : takes_floats(node);
}
bool resizes_whole_floats(Node node) {
  return takes_floats(node) &&
         node.property<std::string_view>("coordinates") != "tf_crop_and_resize";
}

struct ClaimRule {
  std::string_view op;
  bool (*accepts)(Node);
  void (*lower)(Planner&);
  /// See DeviceNode.
  unsigned host_inputs = 0;
  std::optional<std::size_t> checked_input = std::nullopt;
};

constexpr auto claim_rules = std::to_array<ClaimRule>({
    {"arg_reduce", takes_floats, lower_arg_reduce},
    {"broadcast", moves_numbers, lower_broadcast, 0b10},
    {"check_not_negative", takes_indices, lower_check_not_negative},
    {"col2im", slides_on_floats, lower_col2im, 0b10},
    {"concat", moves_numbers, lower_concat},
    {"convolution_weight_gradient", slides_on_floats, lower_weight_gradient},
    {"gather", moves_numbers, lower_gather},
    {"gather_elements", moves_numbers, lower_gather_elements},
    {"gather_nd", moves_numbers, lower_gather_nd},
    {"layer_norm", takes_floats, lower_layer_norm},
    {"logsoftmax", takes_floats, lower_logsoftmax},
    {"max_pool_gradient", slides_on_floats, lower_max_pool_gradient},
    {"pad", moves_numbers, lower_pad, 0b1010},
    {"permute", moves_numbers, lower_permute},
    {"pool", slides_on_floats, lower_pool},
    {"reduce", takes_floats, lower_reduce},
    {"resize", resizes_whole_floats, lower_resize, 0b1110},
    {"scatter_elements", scatters_numbers, lower_scatter_elements, 0, 2},
    {"scatter_nd", scatters_numbers, lower_scatter_nd, 0, 2},
    {"slice", moves_numbers, lower_slice, 0b11110},
    {"softmax", takes_floats, lower_softmax},
    {"split", moves_numbers, lower_split, 0b10},
    {"tile", moves_numbers, lower_tile, 0b10},
    {"transposed_convolution", slides_on_floats, lower_transposed_convolution, 0b1000},
});

/// The nodes that are worth running on the device: those that touch float32 data or what is
/// there already, unless they only work on sizes, which the host evaluates while it plans.
class WantedNodes {
 public:
  WantedNodes(Session& session, Graph graph) {
    const std::vector<Node> nodes = graph.nodes();
    for (const Node node : nodes) {
      const Values inputs = node.inputs();
      const auto draws_to_device = [&](Value value) {
        return value && (value.type().dtype == DType::float32 || session.holds(value) ||
                         contains(value.producer()));
      };
      if (!session.holds(node.output()) && computes_sizes(node)) {
        sizes_.insert(node.raw());
      } else if (draws_to_device(node.output()) || std::ranges::any_of(inputs, draws_to_device)) {
        wanted_.insert(node.raw());
      }
    }
    // Integer arithmetic joins them if its result has to be uploaded anyway.
    for (const Node node : std::views::reverse(nodes)) {
      if (!sizes_.contains(node.raw()) &&
          (is_fusable(node, group_limits) || node.is("check_not_negative")) &&
          std::ranges::any_of(node.output().users(), [&](Node user) { return contains(user); })) {
        wanted_.insert(node.raw());
      }
    }
  }

  bool contains(Node node) const { return wanted_.contains(node.raw()); }

 private:
  bool computes_sizes(Node node) const {
    constexpr std::int64_t max_scales = 16;
    const auto is_size = [&](Value value) {
      return !value || value.is_constant() || sizes_.contains(value.producer().raw());
    };
    const auto is_short = [](Value value) {
      const Type type = value.type();
      return !is_float(type.dtype) ||
             (type.is_concrete() && element_count(type.shape) <= max_scales);
    };
    return node.is("shape_of") || node.is("size_of") ||
           (std::ranges::all_of(node.inputs(), is_size) &&
            std::ranges::all_of(node.outputs(), is_short));
  }

  std::unordered_set<const opdock_node*> sizes_;
  std::unordered_set<const opdock_node*> wanted_;
};

/// A reshape or other view. Where each of its sizes is a number or one of its input's, it drops its
/// other inputs, whose upload would cut a batch in two.
DeviceNode device_view(Node node) {
  DeviceNode view(node, nullptr);
  view.host_inputs = ~1U;
  const Type input = node.input(0).type();
  const Type output = node.output().type();
  const auto follows_input = [&](std::int64_t dim) {
    return is_known(dim) || (dim != unknown_dim && std::ranges::count(input.shape, dim) > 0);
  };
  if (input.ranked && output.ranked && std::ranges::all_of(output.shape, follows_input)) {
    view.inputs.resize(1);
    view.infer = [from = input.shape, to = output.shape](const Inference& inference) {
      Shape shape = to;
      for (std::int64_t& dim : shape) {
        if (!is_known(dim)) {
          dim = inference.shape(0)[std::ranges::find(from, dim) - from.begin()];
        }
      }
      inference.set_output(0, inference.dtype(0), shape);
    };
  }
  return view;
}

std::optional<DeviceNode> fused_with_neighbours(Node node) {
  if (node.is("convolution") && slides_on_floats(node)) {
    return fused_convolution(node);
  }
  if (node.is("matmul") && takes_floats(node)) {
    return fused_matmul(node);
  }
  if (node.is("attention") && takes_floats(node)) {
    return fused_attention(node);
  }
  return std::nullopt;
}

std::optional<DeviceNode> by_itself(Session& session, Node node) {
  if (node.has(Trait::view)) {
    return session.holds(node.input(0)) ? std::optional(device_view(node)) : std::nullopt;
  }
  // Elementwise groups leave out short integer results, which they take for sizes.
  if (!formula_of(node).empty()) {
    return fused_elementwise({{node}, group_inputs_with({}, node)});
  }
  const auto* rule = std::ranges::find(claim_rules, node.op(), &ClaimRule::op);
  if (rule == claim_rules.end() || !rule->accepts(node)) {
    return supplied_kernel(node);
  }
  DeviceNode claimed(node, rule->lower);
  claimed.host_inputs = rule->host_inputs;
  claimed.checked_input = rule->checked_input;
  return claimed;
}

}  // namespace

void claim_nodes(const std::shared_ptr<Session>& session, Graph graph) {
  const WantedNodes wanted(*session, graph);
  const auto claim_each = [&](const std::function<std::optional<DeviceNode>(Node)>& claim) {
    graph.for_each_node([&](Node node) {
      if (auto claimed = wanted.contains(node) ? claim(node) : std::nullopt) {
        claim_on_device(session, graph, std::move(*claimed));
      }
    });
  };
  claim_each(fused_with_neighbours);
  const auto has_formula = [&](Node node) {
    return wanted.contains(node) && !formula_of(node).empty();
  };
  for (const auto& group : elementwise_groups(graph, group_limits, has_formula)) {
    claim_on_device(session, graph, fused_elementwise(group));
  }
  claim_each([&](Node node) { return by_itself(*session, node); });
}

}  // namespace opdock::gpu
