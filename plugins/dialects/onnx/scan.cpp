// ONNX's Scan of opset 8, which has a batch axis and sequence lengths.
#include <cstddef>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/subgraph.hpp>
#include <opdock/registration.hpp>

namespace opdock::dialects {
namespace {

/// x with zeros after it along axis 0.
Value extended_by_zeros(Value x, Value extra_length) {
  const Graph graph = x.graph();
  const Value shape = concat({extra_length, x.apply("shape_of", {{"start", 1}})});
  return concat({x, graph.add("broadcast", {x.like(0), shape})});
}

/// The scan of one entry of a batch. Its first input is the entry's length, if there are lengths.
void build_entry_scan(Graph graph, const Decomposition& node, const ScanLayout& layout) {
  const Value length = node.input(0) ? graph.add_input("length") : Value();
  Values inputs;
  while (inputs.size() + 1 < node.input_count()) {
    inputs.push_back(graph.add_input(message("input", inputs.size())));
  }
  Value unused_length;
  if (length) {
    const Value end = reshape(length, {1});
    unused_length = inputs[layout.states].apply("shape_of", {{"end", 1}}) - end;
    // Unlike a slice, the broadcast refuses a negative length, and the gather one that is too
    // large.
    const Value positions = graph.add("broadcast", {positions_below(length), end});
    for (std::size_t index = layout.states; index < layout.states + layout.scanned; ++index) {
      inputs[index] = gather(inputs[index], positions);
    }
  }
  const Values results = graph.add("scan", inputs, node.properties(), node.output_count());
  for (std::size_t index = 0; index < results.size(); ++index) {
    const bool is_short = length && index >= layout.states;
    graph.add_output(message("output", index),
                     is_short ? extended_by_zeros(results[index], unused_length) : results[index]);
  }
}

Values decompose_batched_scan(const Decomposition& node) {
  const auto captures = node.property<std::size_t>("captures");
  require(captures + 1 < node.input_count(), "it has no input to scan");
  const ScanLayout layout(node, node.input_count() - 1 - captures, node.output_count());
  const Tensor body =
      node.graph().subgraph([&](Graph graph) { build_entry_scan(graph, node, layout); });
  Values inputs = node.inputs();
  if (!inputs.front()) {
    inputs.erase(inputs.begin());
  }
  return node.graph().add(
      "scan", inputs,
      {{"body", body}, {"scanned", inputs.size() - captures}, {"captures", captures}},
      node.output_count());
}

}  // namespace

OPDOCK_REGISTER(scan, registry) {
  registry.op("onnx.Scan8", "A scan of each entry of a batch, up to its own length")
      .inputs({"lengths?", "states_and_scanned?..."})
      .outputs(1, OpBuilder::any_number)
      .required_property("body", PropertyKind::graph)
      .property("captures", 0)
      .at_least(0)
      .required_property("scanned", PropertyKind::integer)
      .at_least(1)
      .property("reverse_inputs", PropertyKind::integers)
      .decompose(decompose_batched_scan);
}

}  // namespace opdock::dialects
