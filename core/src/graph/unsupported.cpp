#include "unsupported.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace opdock::core {
namespace {

std::string title_of(const UnsupportedOp& op) { return qualified_name(op.domain, op.op); }

}  // namespace

std::vector<UnsupportedOp> find_unsupported(const std::vector<IrNode*>& nodes) {
  std::vector<UnsupportedOp> groups;
  NameMap<std::size_t> positions;
  std::vector<IrNode*> pending = nodes;
  std::unordered_set<const Ir*> visited;
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const IrNode& node = *pending[next];
    if (const UnsupportedOp* op = node.unsupported.get()) {
      const auto [entry, is_new] =
          positions.try_emplace(title_of(*op) + '\n' + op->reason, groups.size());
      if (is_new) {
        groups.push_back(*op);
      } else {
        groups[entry->second].nodes.push_back(op->nodes.front());
      }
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
  return groups;
}

void refuse_unsupported(const Context& context, const std::vector<IrNode*>& nodes) {
  const std::vector<UnsupportedOp> ops = find_unsupported(nodes);
  if (ops.empty()) {
    return;
  }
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
  fail(text, context.registry().plugin_failures());
}

}  // namespace opdock::core
