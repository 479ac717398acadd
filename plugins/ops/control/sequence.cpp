// Sequences: lists of tensors of one dtype and any shapes. Their items are shared, not copied.
#include <algorithm>
#include <numeric>
#include <opdock/compose/subgraph.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>

#include "sequence_gradient.hpp"
#include "split_and_join.hpp"
#include "subgraph.hpp"

namespace opdock::ops {
namespace {

/// Input 0, which must be a sequence, with its length as its shape.
Type sequence_input(const Inference& node) {
  const Type type = node.input(0);
  require(type.dtype == DType::sequence, "expected a sequence, but got ", type);
  return sequence_type(type.item_dtype, type.ranked ? type.shape[0] : unknown_dim);
}

DType item_input(const Inference& node, std::size_t index) {
  const DType dtype = node.dtype(index);
  require(!is_container(dtype), "expected a tensor, but got a ", dtype);
  return dtype;
}

std::vector<Tensor> items_of(TensorView sequence) {
  std::vector<Tensor> items;
  items.reserve(static_cast<std::size_t>(sequence.size()) + 1);
  for (std::int64_t index = 0; index < sequence.size(); ++index) {
    items.emplace_back(sequence.item(index));
  }
  return items;
}

/// The place in input 0, at most `last`, that an input names; `last` if it is absent.
std::int64_t position_in_sequence(const Call& call, std::size_t input, std::int64_t last) {
  const std::int64_t length = call.input(0).size();
  std::int64_t given = last;
  if (call.has_input(input)) {
    const TensorView position = call.input(input);
    require(is_integer(position.dtype()), "a position is an integer, but got ", position.dtype());
    given = position.scalar<std::int64_t>();
  }
  require(given >= -length && given <= last, "position ", given,
          " is out of range for a sequence of ", length);
  return given < 0 ? given + length : given;
}

void infer_sequence_insert(const Inference& node) {
  const Type sequence = sequence_input(node);
  const DType dtype = item_input(node, 1);
  require(sequence.item_dtype == DType::unknown || sequence.item_dtype == dtype, "cannot insert ",
          dtype, " into a sequence of ", sequence.item_dtype);
  node.set_output(0, sequence_type(dtype, add_dims(sequence.shape[0], 1)));
}

void run_sequence_insert(const Call& call) {
  std::vector<Tensor> items = items_of(call.input(0));
  items.emplace(items.begin() + position_in_sequence(call, 2, std::ssize(items)), call.input(1));
  give_sequence(call, items);
}

void infer_sequence_erase(const Inference& node) {
  const Type sequence = sequence_input(node);
  const std::int64_t length = sequence.shape[0];
  node.set_output(0, sequence_type(sequence.item_dtype, length > 0 ? length - 1 : unknown_dim));
}

void run_sequence_erase(const Call& call) {
  std::vector<Tensor> items = items_of(call.input(0));
  items.erase(items.begin() + position_in_sequence(call, 1, std::ssize(items) - 1));
  give_sequence(call, items);
}

void infer_item_dtype(const Inference& node) {
  node.set_output(0, sequence_input(node).item_dtype);
}

void run_sequence_at(const Call& call) {
  const TensorView sequence = call.input(0);
  call.set_output(0, sequence.item(position_in_sequence(call, 1, sequence.size() - 1)));
}

void infer_sequence_length(const Inference& node) {
  Type length(DType::int64, {});
  length.elements = {element_of_dim(sequence_input(node).shape[0])};
  node.set_output(0, length);
}

void run_sequence_concat(const Call& call) {
  require(call.input(0).size() > 0, "the sequence is empty");
  join_into_output(call, 0, items_of(call.input(0)), call.property<std::int64_t>("axis"),
                   call.property<bool>("new_axis"));
}

/// The sizes that add up to `extent`: those listed, or one size as often as it fits and the rest.
Buffer<std::int64_t> piece_sizes(TensorView given, std::int64_t extent) {
  require(is_integer(given.dtype()) && given.rank() <= 1,
          "the sizes must be an integer or a list of them, but are ", given.dtype(), given.shape());
  Buffer<std::int64_t> sizes = buffer_of<std::int64_t>(given);
  if (given.rank() == 0) {
    const std::int64_t size = sizes.front();
    require(size > 0, "the size of a piece must be positive, but is ", size);
    check_room_for_tensors(extent / size);
    sizes.assign(extent / size, size);
    if (extent % size != 0) {
      sizes.push_back(extent % size);
    }
  }
  std::int64_t total = 0;
  for (const std::int64_t size : sizes) {
    require(size >= 0, "a piece cannot have size ", size);
    total = add_dims(total, size);
  }
  require(total == extent, "the sizes add up to ", total, ", but the axis has ", extent);
  return sizes;
}

void run_sequence_split(const Call& call) {
  const TensorView x = call.input(0);
  const std::size_t axis = normalize_axis(call.property<std::int64_t>("axis"), x.rank());
  const bool keeps_axis = call.has_input(1) || call.property<bool>("keep_dims");
  const Tensor sizes = call.has_input(1) ? Tensor(call.input(1)) : Tensor::of(1);
  std::vector<Tensor> pieces;
  std::int64_t start = 0;
  for (const std::int64_t size : piece_sizes(sizes, x.dims()[axis])) {
    check_stop();
    pieces.push_back(keeps_axis ? piece_of(x, axis, start, size) : layer_of(x, axis, start));
    start += size;
  }
  give_sequence(call, pieces);
}

/// A scan, which takes the sequences before the other inputs.
Values decompose_sequence_map(const Decomposition& node) {
  const std::size_t own = own_input_count(node, node.input_count());
  const auto is_mapped = [&](std::size_t index) {
    return index < own && node.input(index).dtype() == DType::sequence;
  };
  require(is_mapped(0), "expected a sequence, but got ", node.input(0).type());
  std::vector<std::size_t> order(node.input_count());
  std::iota(order.begin(), order.end(), 0);
  const auto mapped = std::stable_partition(order.begin(), order.end(), is_mapped) - order.begin();
  const Tensor body =
      subgraph_of(node.graph(), order.size(), [&](Graph graph, const Values& given) {
        Values arguments(given.size());
        for (std::size_t index = 0; index < given.size(); ++index) {
          arguments[order[index]] = given[index];
        }
        return graph.add_subgraph(node.property<TensorView>("body"), arguments,
                                  node.output_count());
      });
  Values inputs(order.size());
  std::ranges::transform(order, inputs.begin(), [&](std::size_t at) { return node.input(at); });
  return node.graph().add("scan", inputs,
                          {{"body", body},
                           {"scanned", mapped},
                           {"captures", std::ssize(inputs) - mapped},
                           {"sequence_outputs", Shape::filled(node.output_count(), 1)}},
                          node.output_count());
}

}  // namespace

OPDOCK_REGISTER(sequence, registry) {
  registry.op("sequence_of", "A sequence of these tensors; `dtype` is that of an empty one")
      .inputs({"items?..."})
      .property("dtype", DType::float32)
      .infer([](const Inference& node) {
        const auto length = static_cast<std::int64_t>(node.input_count());
        const DType dtype = length > 0 ? node.common_dtype() : node.property<DType>("dtype");
        require(!is_container(dtype), "expected tensors, but got a ", dtype);
        node.set_output(0, sequence_type(dtype, length));
      })
      .kernel([](const Call& call) {
        for (std::size_t index = 0; index < call.input_count(); ++index) {
          call.output(0).set_item(static_cast<std::int64_t>(index), call.input(index));
        }
      })
      .gradient(sequence_of_gradient);
  registry.op("sequence_insert", "The sequence with one more item, by default at its end")
      .inputs({"sequence", "item", "position?"})
      .infer(infer_sequence_insert)
      .kernel(run_sequence_insert)
      .gradient(sequence_insert_gradient);
  registry.op("sequence_erase", "The sequence without one item, by default its last")
      .inputs({"sequence", "position?"})
      .infer(infer_sequence_erase)
      .kernel(run_sequence_erase)
      .gradient(sequence_erase_gradient);
  registry.op("sequence_at", "One item of a sequence; a negative position counts from the end")
      .inputs({"sequence", "position"})
      .infer(infer_item_dtype)
      .kernel(run_sequence_at)
      .gradient(sequence_at_gradient);
  registry.op("sequence_length", "The number of items of a sequence, as int64")
      .inputs({"sequence"})
      .trait(Trait::infers_contents)
      .infer(infer_sequence_length)
      .kernel([](const Call& call) { *call.output(0).data<std::int64_t>() = call.input(0).size(); })
      .zero_gradient();
  registry.op("sequence_concat", "Joins the items of a sequence along an axis, or a new one")
      .inputs({"sequence"})
      .required_property("axis", PropertyKind::integer)
      .property("new_axis", false)
      .infer(infer_item_dtype)
      .kernel(run_sequence_concat)
      .gradient(sequence_concat_gradient);
  registry
      .op("sequence_split",
          "Cuts x along an axis into a sequence of pieces of one size (by default 1), or of "
          "listed sizes")
      .inputs({"x", "sizes?"})
      .property("axis", 0)
      .property("keep_dims", true)
      .infer([](const Inference& node) {
        node.set_output(0, sequence_type(item_input(node, 0), unknown_dim));
      })
      .kernel(run_sequence_split)
      .gradient(sequence_split_gradient);
  with_body(registry.op("sequence_map",
                        "Runs the body on each item of the sequences; tensors are passed whole"))
      .inputs({"sequence", "others?..."})
      .decompose(decompose_sequence_map);
}

}  // namespace opdock::ops
