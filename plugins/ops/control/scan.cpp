// The loop over the positions of an axis.
//   inputs:  states..., scanned..., captures...
//   body:    (states..., one layer of each scanned input, captures...) -> (states..., items...)
//   outputs: the last states, then each item stacked over the positions, or as a sequence
// The layers of a scanned sequence are its items. A `sparse_body` runs in place of the body, which
// it must equal, except that for a float state it may give terms to add: see sparse_gradients.hpp.
#include <opdock/compose/subgraph.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>

#include "iteration_gradient.hpp"
#include "split_and_join.hpp"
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

}  // namespace

OPDOCK_REGISTER(scan, registry) {
  with_body(registry.op("scan",
                        "Runs body(states, layers) -> (states, items) along an axis of the "
                        "`scanned` inputs; gives the last states and the stacked items"))
      .inputs({"states_and_scanned..."})
      .required_property("scanned", PropertyKind::integer)
      .at_least(1)
      .property("reverse_inputs", PropertyKind::integers)
      .property("input_axes", PropertyKind::integers)
      .property("output_axes", PropertyKind::integers)
      .property("reverse_outputs", PropertyKind::integers)
      .property("sequence_outputs", PropertyKind::integers)
      .property("sparse_body", PropertyKind::graph)
      .infer(infer_scan)
      .kernel(run_scan)
      .gradient(scan_gradient);
}

}  // namespace opdock::ops
