#include "graph_copy.hpp"

namespace opdock::core {

IrValue* GraphCopy::operator[](const IrValue* value) {
  if (value != nullptr && !has(value)) {
    bind(value, target_.add_constant(value->type.value()));
  }
  return value != nullptr ? counterparts_[value->id] : nullptr;
}

void GraphCopy::add(const IrNode& node) {
  IrValues inputs;
  inputs.reserve(node.inputs.size());
  for (const IrValue* input : node.inputs) {
    inputs.push_back((*this)[input]);
  }
  IrNode& copy = target_.add_node(node.operation, inputs, node.outputs.size());
  copy.is_for_gradients = node.is_for_gradients;
  copy.is_watch = node.is_watch;
  copy.expansion = node.expansion;
  copy.subgraphs = node.subgraphs;
  copy.refusal_code = node.refusal_code;
  copy.mapping_code = node.mapping_code;
  if (node.unsupported) {
    copy.unsupported = std::make_unique<UnsupportedOp>(*node.unsupported);
  }
  for (std::size_t index = 0; index < node.outputs.size(); ++index) {
    copy.outputs[index]->is_recomputed = node.outputs[index]->is_recomputed;
    bind(node.outputs[index], copy.outputs[index]);
  }
}

}  // namespace opdock::core
