// The loop over the positions of an axis.
//   inputs:  states..., scanned..., captures...
//   body:    (states..., one layer of each scanned input, captures...) -> (states..., items...)
//   outputs: the last states, then each item stacked over the positions, or as a sequence
// The layers of a scanned sequence are its items. A `sparse_body` runs in place of the body, which
// it must equal, except that for a float state it may give terms to add: see sparse_gradients.hpp.
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/sizes.hpp>

#include "definitions.hpp"
#include "iteration_gradient.hpp"
#include "pieces.hpp"
#include "subgraph.hpp"

namespace opdock::ops {
namespace {

Shape reversals(const PropertyReader& node, const char* name, std::size_t count) {
  Shape flags = entry_for_each(node, name, count);
  for (const std::int64_t flag : flags) {
    require(flag == 0 || flag == 1, "a direction is 0 or 1, but got ", flag);
  }
  return flags;
}

struct ScanLayout {
  ScanLayout(const PropertyReader& node, std::size_t own_inputs, std::size_t outputs)
      : scanned(node.property<std::int64_t>("scanned")), states(own_inputs - scanned) {
    require(scanned <= own_inputs, "it scans ", scanned, " inputs, but has ", own_inputs);
    require(states <= outputs, "it has ", states, " states, but ", outputs, " outputs");
    stacked = outputs - states;
  }

  std::size_t scanned;
  std::size_t states;
  std::size_t stacked = 0;
};

std::vector<Collection> scan_collections(const PropertyReader& node, const ScanLayout& layout) {
  const Shape axes = entry_for_each(node, "output_axes", layout.stacked);
  const Shape backwards = reversals(node, "reverse_outputs", layout.stacked);
  const Shape sequences = entry_for_each(node, "sequence_outputs", layout.stacked);
  std::vector<Collection> collections(layout.stacked);
  for (std::size_t index = 0; index < layout.stacked; ++index) {
    collections[index] = {axes[index], backwards[index] != 0, sequences[index] != 0};
  }
  return collections;
}

std::int64_t scan_length(const Inference& node, const ScanLayout& layout, const Shape& axes) {
  std::int64_t length = unknown_dim;
  for (std::size_t index = 0; index < layout.scanned; ++index) {
    if (const Type type = node.input(layout.states + index); type.ranked) {
      const std::int64_t extent = type.shape[normalize_axis(axes[index], type.shape.size())];
      require(may_equal(length, extent), "the scanned inputs have lengths ", length, " and ",
              extent);
      length = better_known(length, extent);
    }
  }
  return length;
}

void infer_scan(const Inference& node) {
  const ScanLayout layout(node, own_input_count(node, node.input_count()), node.output_count());
  const Shape input_axes = entry_for_each(node, "input_axes", layout.scanned);
  const std::vector<Collection> collections = scan_collections(node, layout);
  const std::int64_t length = scan_length(node, layout, input_axes);
  TypeList inputs = input_types_from(node, 0, length == 0);
  for (std::size_t index = 0; index < layout.scanned; ++index) {
    Type& layer = inputs[layout.states + index];
    layer.value = {};
    if (layer.dtype == DType::sequence) {
      layer = Type(layer.item_dtype);
    } else if (layer.ranked) {
      layer.shape.erase(normalize_axis(input_axes[index], layer.shape.size()));
    }
  }
  const TypeList results = infer_iterations(node, inputs, 0, layout.states, node.output_count());
  for (std::size_t index = 0; index < layout.states; ++index) {
    node.set_output(index, results[index]);
  }
  for (std::size_t index = 0; index < layout.stacked; ++index) {
    const std::size_t output = layout.states + index;
    node.set_output(output, collected_type(node, results[output], collections[index], length));
  }
}

void run_scan(const Call& call) {
  const ScanLayout layout(call, own_input_count(call, call.input_count()), call.output_count());
  const Shape input_axes = entry_for_each(call, "input_axes", layout.scanned);
  const std::vector<Collection> collections = scan_collections(call, layout);
  const Shape reads_backwards = reversals(call, "reverse_inputs", layout.scanned);
  const std::int64_t length = call.input(layout.states).dim(input_axes[0]);

  check_room_for_tensors(layout.stacked > 0 ? length : 0);
  Iterations scan(call, inputs_from(call, 0), 0, layout.states, layout.stacked);
  if (call.has("sparse_body")) {
    scan.use_sparse_body(call.property<TensorView>("sparse_body"));
  }
  std::vector<Tensor> layers(layout.scanned);
  for (std::int64_t step = 0; step < length; ++step) {
    for (std::size_t index = 0; index < layout.scanned; ++index) {
      const TensorView x = call.input(layout.states + index);
      const std::int64_t position = reads_backwards[index] != 0 ? length - 1 - step : step;
      layers[index] = x.dtype() == DType::sequence
                          ? Tensor(x.item(position))
                          : layer_of(x, normalize_axis(input_axes[index], x.rank()), position);
      scan.set_argument(layout.states + index, layers[index]);
    }
    scan.run();
  }
  for (std::size_t index = 0; index < layout.states; ++index) {
    call.set_output(index, scan.carried(index));
  }
  for (std::size_t index = 0; index < layout.stacked; ++index) {
    scan.give(index, layout.states + index, collections[index]);
  }
}

Values scan_gradient(const Backward& node) {
  const ScanLayout layout(node, own_input_count(node, node.input_count()), node.output_count());
  const Shape axes = entry_for_each(node, "input_axes", layout.scanned);
  const Shape backwards = reversals(node, "reverse_inputs", layout.scanned);
  const StateLayout states{layout.states, 0, 0};
  std::vector<Stream> arguments = record_arguments(
      node, "scan",
      {{"scanned", layout.scanned}, {"input_axes", axes}, {"reverse_inputs", backwards}}, states);
  for (std::size_t index = 0; index < layout.scanned; ++index) {
    const Value x = node.input(layout.states + index);
    // With no iteration, nothing would show the shape of a stack of gradients.
    if (x.dtype() != DType::sequence && x.dim(axes[index]) == 0) {
      Values gradients(node.input_count());
      for (std::size_t state = 0; state < layout.states; ++state) {
        gradients[state] = node.grad(state);
      }
      return gradients;
    }
    arguments.push_back({x, axes[index], backwards[index] != 0});
  }
  std::vector<Stream> item_gradients;
  for (const Collection& collection : scan_collections(node, layout)) {
    item_gradients.push_back(
        {node.grad(layout.states + item_gradients.size()), collection.axis, collection.reversed});
  }
  return iterate_backwards(node, states, arguments, item_gradients);
}

/// x with zeros after it along axis 0.
Value extended_by_zeros(Value x, Value extra_length) {
  const Graph graph = x.graph();
  const Value shape =
      graph.add("concat", {extra_length, x.apply("shape_of", {{"start", 1}})}, {{"axis", 0}});
  return graph.add("concat", {x, graph.add("broadcast", {x.like(0), shape})}, {{"axis", 0}});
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
    const Value end = length.apply("reshape", {{"shape", Shape{1}}});
    unused_length = inputs[layout.states].apply("shape_of", {{"end", 1}}) - end;
    // Unlike a slice, the broadcast refuses a negative length, and the gather one that is too
    // large.
    const Value steps = graph.add("range", {length.like(0), length, length.like(1)});
    const Value positions = graph.add("broadcast", {steps, end});
    for (std::size_t index = layout.states; index < layout.states + layout.scanned; ++index) {
      inputs[index] = graph.add("gather", {inputs[index], positions});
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
  const std::size_t own = own_input_count(node, node.input_count());
  require(own > 1, "it has no input to scan");
  const ScanLayout layout(node, own - 1, node.output_count());
  const Tensor body =
      node.graph().subgraph([&](Graph graph) { build_entry_scan(graph, node, layout); });
  Values inputs = node.inputs();
  if (!inputs.front()) {
    inputs.erase(inputs.begin());
  }
  const auto captures = node.property<std::int64_t>("captures");
  return node.graph().add(
      "scan", inputs,
      {{"body", body}, {"scanned", std::ssize(inputs) - captures}, {"captures", captures}},
      node.output_count());
}

OpBuilder& with_scanned_inputs(OpBuilder& op) {
  return with_body(op)
      .required_property("scanned", PropertyKind::integer)
      .at_least(1)
      .property("reverse_inputs", PropertyKind::integers);
}

}  // namespace

void define_scan(Registry& registry) {
  with_scanned_inputs(
      registry.op("scan",
                  "Runs body(states, layers) -> (states, items) along an axis of the "
                  "`scanned` inputs; gives the last states and the stacked items"))
      .inputs({"states_and_scanned..."})
      .property("input_axes", PropertyKind::integers)
      .property("output_axes", PropertyKind::integers)
      .property("reverse_outputs", PropertyKind::integers)
      .property("sequence_outputs", PropertyKind::integers)
      .property("sparse_body", PropertyKind::graph)
      .infer(infer_scan)
      .kernel(run_scan)
      .gradient(scan_gradient);
  with_scanned_inputs(
      registry.op("onnx.Scan8", "A scan of each entry of a batch, up to its own length"))
      .inputs({"lengths?", "states_and_scanned?..."})
      .decompose(decompose_batched_scan);
}

}  // namespace opdock::ops
