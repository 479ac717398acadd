// Rewrites of the `quantize` and `dequantize` nodes between layers, which keep tensors in 8 bits.
// None changes a value.
#include <algorithm>
#include <array>

#include "byte_functions.hpp"
#include "layers.hpp"

namespace opdock::cpu::quantized {
namespace {

bool is_constant_op(Node node, const char* op) {
  return node.is(op) && constant_quant_params(node);
}

Value add_like(Node node, const Values& inputs) {
  return node.output().graph().add(std::string(node.op()), inputs, node.properties().properties());
}

/// The zero point that gives the same numbers when the tensor has the other signedness.
Value flipped_zero_point(Value tensor, Value zero_point) {
  const int zero = zero_point ? zero_point.constant().scalar<int>() : 0;
  const bool is_signed = tensor.dtype() == DType::int8;
  return tensor.graph().constant(is_signed ? Tensor::of(static_cast<std::uint8_t>(zero + 128))
                                           : Tensor::of(static_cast<std::int8_t>(zero - 128)));
}

/// Whether the node reads `tensor` as its first input only, with one constant zero point as its
/// third.
bool takes_either_signedness(Node node, Value tensor) {
  if (!node.is("integer_convolution") && !node.is("integer_matmul")) {
    return is_constant_op(node, "dequantize");
  }
  const Value zero_point = node.input(2);
  return std::ranges::count(node.inputs(), tensor) == 1 && node.input(0) == tensor &&
         (!zero_point ||
          (zero_point.is_constant() && zero_point.constant().size() == 1 && zero_point.rank() < 2));
}

/// Gives a tensor the signedness that the microkernels read, so that no layer has to flip it.
void flip_signedness(Node quantize) {
  const Value tensor = quantize.output();
  const std::vector<Node> users = tensor.users();
  if (tensor.is_output() || !std::ranges::all_of(users, [&](Node user) {
        return takes_either_signedness(user, tensor);
      })) {
    return;
  }
  const Value flipped = tensor.graph().add(
      "quantize",
      {quantize.input(0), quantize.input(1), flipped_zero_point(tensor, quantize.input(2))});
  for (const Node user : users) {
    Values inputs = user.inputs();
    inputs.resize(std::max<std::size_t>(inputs.size(), 3));
    inputs[2] = flipped_zero_point(tensor, inputs[2]);
    inputs[0] = flipped;
    Graph::replace(user.output(), add_like(user, inputs));
  }
}

/// Whether each element of the node's results is one of its first input.
bool only_moves_elements(Node node) {
  constexpr std::array ops{"reshape", "flatten", "squeeze", "unsqueeze", "permute",  "transpose",
                           "slice",   "split",   "gather",  "tile",      "broadcast"};
  return std::ranges::any_of(ops, [&](const char* op) { return node.is(op); }) ||
         (node.is("resize") && node.property<std::string_view>("mode") == "nearest" &&
          node.property<std::string_view>("coordinates") != "tf_crop_and_resize");
}

/// Whether a result of the node is quantised, at once or after a few more moves.
bool is_quantized_soon(Node node, int moves = 3) {
  return std::ranges::any_of(node.outputs(), [&](Value output) {
    const Node next = output.only_user();
    return is_constant_op(next, "quantize") ||
           (moves > 0 && only_moves_elements(next) && is_quantized_soon(next, moves - 1));
  });
}

void sink_dequantize(Node dequantize, Node move) {
  Values inputs = move.inputs();
  inputs.front() = dequantize.input(0);
  const Values outputs = move.outputs();
  const Graph graph = inputs.front().graph();
  const Values moved =
      graph.add(std::string(move.op()), inputs, move.properties().properties(), outputs.size());
  inputs = dequantize.inputs();
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index].is_output() || !outputs[index].users().empty()) {
      inputs.front() = moved[index];
      Graph::replace(outputs[index], add_like(dequantize, inputs));
    }
  }
}

/// Whether `dequantize` is one, and the `quantize` gives back its input.
bool are_inverse(Node dequantize, Node quantize) {
  if (!is_constant_op(dequantize, "dequantize")) {
    return false;
  }
  const std::optional<QuantParams> params = constant_quant_params(quantize);
  return params && constant_quant_params(dequantize) == params && has_ordinary_scale(*params);
}

/// Quantises the parts of a concatenation, or drops the floats around a max pool or around nothing.
void hoist_quantize(Node quantize) {
  const Node producer = quantize.input(0).producer();
  if (are_inverse(producer, quantize)) {
    Graph::replace(quantize.output(), producer.input(0));
    return;
  }
  if (!quantize.input(0).only_user()) {
    return;
  }
  const auto is_dequantized = [](Value part) {
    return is_constant_op(part.producer(), "dequantize");
  };
  if (producer.is("pool") && producer.property<std::string_view>("kind") == "max" &&
      are_inverse(producer.input(0).producer(), quantize)) {
    Graph::replace(quantize.output(), add_like(producer, {producer.input(0).producer().input(0)}));
  } else if (producer.is("concat") && std::ranges::any_of(producer.inputs(), is_dequantized)) {
    Values parts = producer.inputs();
    Values inputs = quantize.inputs();
    for (Value& part : parts) {
      inputs.front() = part;
      part = are_inverse(part.producer(), quantize) ? part.producer().input(0)
                                                    : add_like(quantize, inputs);
    }
    Graph::replace(quantize.output(), add_like(producer, parts));
  }
}

}  // namespace

void propagate_qdq(Graph graph, const Kernels& kernels) {
  const std::vector<Node> nodes = graph.nodes();
  if (std::ranges::none_of(nodes, [](Node node) { return node.is("quantize"); })) {
    return;
  }
  const DType unwanted = Target(kernels).integers->reads_signed ? DType::uint8 : DType::int8;
  graph.for_each_node([&](Node node) {
    if (is_constant_op(node, "quantize") && node.output().dtype() == unwanted) {
      flip_signedness(node);
    }
  });
  graph.for_each_node([](Node node) {
    if (is_constant_op(node, "quantize")) {
      hoist_quantize(node);
    } else if (only_moves_elements(node) &&
               is_constant_op(node.input(0).producer(), "dequantize") && is_quantized_soon(node)) {
      sink_dequantize(node.input(0).producer(), node);
    }
  });
}

}  // namespace opdock::cpu::quantized
