#include "claims.hpp"

#include <algorithm>
#include <opdock/fusion/node_queries.hpp>

#include "../claims.hpp"
#include "layers.hpp"

namespace opdock::cpu::integer {
namespace {

void carry_coding(Node node, ChannelsLast& layout) {
  if (constant_coding(node) && is_channels_last_inside(node.input(0))) {
    Values inputs = node.inputs();
    inputs.front() = layout.enter(inputs.front(), inputs.front().rank());
    const Value result =
        node.output().graph().add(std::string(node.op()), inputs, node.properties().properties());
    Graph::replace(node.output(), layout.leave(result));
  }
}

/// Codes are exact in float32, so the float kernel finds their maximum.
void claim_code_pool(Node node, const Kernels& kernels, ChannelsLast& layout) {
  const Value input = node.input(0);
  if (!is_byte_code(input.dtype()) || node.property<std::string_view>("kind") != "max" ||
      !is_channels_last_inside(input)) {
    return;
  }
  const Graph graph = input.graph();
  const Value one = graph.constant(Tensor::of(1.0F));
  const Value reals = graph.add("dequantize", {layout.enter(input, input.rank()), one});
  const Value pooled = graph.add("pool", {layout.leave(reals)}, node.properties().properties());
  const Value codes = graph.add("quantize", {pooled, one}, {{"to", to_string(input.dtype())}});
  Graph::replace(node.output(), codes);
  claim_pool(pooled.producer(), kernels, layout);
  carry_coding(codes.producer(), layout);
}

}  // namespace

Target::Target(const Kernels& kernels)
    : floats(&kernels),
      codes(*std::ranges::find_if(supported_kernels(), [&](const CodeKernels* candidate) {
        return candidate == supported_kernels().back() ||
               kernels_for(candidate->family) == &kernels;
      })) {}

bool is_channels_last_inside(Value value) {
  const Node producer = value.producer();
  return producer.is("permute") && value.rank() > 2 &&
         order_of(producer) == channels_first_order(value.rank());
}

void claim_layer(Node node, const Kernels& kernels, ChannelsLast& layout) {
  if (is_checked(node, "integer_matmul")) {
    claim_code_matmul(node, Target(kernels));
  } else if (is_checked(node, "integer_convolution")) {
    claim_code_convolution(node, Target(kernels), layout);
  } else if (is_checked(node, "microsoft.MatMulNBits")) {
    claim_nibble_matmul(node, Target(kernels));
  } else if (node.is("dynamic_quantize")) {
    claim_dynamic_quantize(node, Target(kernels), layout);
  } else if (node.is("pool")) {
    claim_code_pool(node, kernels, layout);
  } else {
    carry_coding(node, layout);
  }
}

}  // namespace opdock::cpu::integer
