#include "unsupported.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace opdock::core {
namespace {

std::string title_of(const UnsupportedOp& op) { return qualified_name(op.domain, op.op); }

/// Among these nodes and their subgraphs.
std::vector<const IrNode*> nodes_that_cannot_run(const std::vector<IrNode*>& nodes) {
  std::vector<const IrNode*> found;
  std::vector<IrNode*> pending = nodes;
  std::unordered_set<const Ir*> visited;
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const IrNode& node = *pending[next];
    if (node.unsupported) {
      found.push_back(&node);
    }
    for (const Tensor& holder : node.subgraphs) {
      const Ir& subgraph = subgraph_in(holder);
      if (!visited.insert(&subgraph).second) {
        continue;
      }
      const std::vector<IrNode*> inner = subgraph.nodes_for(subgraph.output_values());
      pending.insert(pending.end(), inner.begin(), inner.end());
    }
  }
  return found;
}

std::vector<UnsupportedOp> grouped(const std::vector<const IrNode*>& nodes) {
  std::vector<UnsupportedOp> groups;
  NameMap<std::size_t> positions;
  for (const IrNode* node : nodes) {
    if (node->refusal_code != ErrorCode::unsupported) {
      continue;
    }
    const UnsupportedOp& op = *node->unsupported;
    const auto [entry, is_new] =
        positions.try_emplace(title_of(op) + '\n' + op.reason, groups.size());
    if (is_new) {
      groups.push_back(op);
    } else {
      groups[entry->second].nodes.push_back(op.nodes.front());
    }
  }
  return groups;
}

}  // namespace

IrNode& add_unsupported(Ir& graph, const ForeignOp& op, const IrValues& inputs,
                        const Properties& attributes, std::size_t output_count,
                        const std::string& reason) {
  IrNode& node = graph.add_node({}, inputs, output_count);
  node.unsupported = std::make_unique<UnsupportedOp>(UnsupportedOp{op.framework,
                                                                   op.domain,
                                                                   op.op,
                                                                   op.version,
                                                                   reason,
                                                                   {op.node_name},
                                                                   inputs.size(),
                                                                   output_count,
                                                                   attributes});
  return node;
}

std::vector<UnsupportedOp> find_unsupported(const std::vector<IrNode*>& nodes) {
  return grouped(nodes_that_cannot_run(nodes));
}

void refuse_unsupported(const Context& context, const std::vector<IrNode*>& nodes) {
  const std::vector<const IrNode*> refused = nodes_that_cannot_run(nodes);
  if (refused.empty()) {
    return;
  }
  const std::vector<UnsupportedOp> ops = grouped(refused);
  require(!ops.empty(), refused.front()->refusal_code, refused.front()->unsupported->reason);
  std::size_t width = 0;
  for (const UnsupportedOp& op : ops) {
    width = std::max(width, title_of(op).size());
  }
  std::string text = message(ops.size(), ops.size() == 1 ? " op is" : " ops are", " not supported");
  for (const UnsupportedOp& op : ops) {
    text += fmt::format("\n  {:<{}}   {} {} {}{}{}", title_of(op), width, op.nodes.size(),
                        op.nodes.size() == 1 ? "node, " : "nodes, first",
                        op.nodes.front().empty() ? "(unnamed)" : op.nodes.front(),
                        op.reason.empty() ? "" : ": ", op.reason);
  }
  if (std::any_of(ops.begin(), ops.end(), [](const auto& op) { return op.reason.empty(); })) {
    text +=
        "\nAdd a mapping or a plugin: `opdock inspect` on the model prints a mapping to start "
        "from.";
  }
  // No plugin would help a malformed node, so its code wins.
  const auto malformed = std::ranges::find_if(
      refused, [](const IrNode* node) { return node->mapping_code != ErrorCode::unsupported; });
  fail(malformed != refused.end() ? (*malformed)->mapping_code : ErrorCode::unsupported, text,
       context.registry().plugin_failures());
}

}  // namespace opdock::core
