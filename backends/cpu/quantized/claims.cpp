// Finds the quantised nodes, and keeps int8 activations in NHWC through those between the layers.
#include "claims.hpp"

#include <algorithm>
#include <opdock/fusion/node_queries.hpp>

#include "layers.hpp"

namespace opdock::cpu::quantized {
namespace {

void propagate_nhwc(Node node, NhwcLayout& layout) {
  if (constant_quant_params(node) && is_stored_as_nhwc(node.input(0))) {
    Values inputs = node.inputs();
    inputs.front() = layout.to_nhwc(inputs.front(), inputs.front().rank());
    const Value result =
        node.output().graph().add(std::string(node.op()), inputs, node.properties().properties());
    Graph::replace(node.output(), layout.to_nchw(result));
  }
}

/// 8-bit integers are exact in float32, so the float kernel finds their maximum.
void claim_int8_pool(Node node, const Kernels& kernels, NhwcLayout& layout) {
  const Value input = node.input(0);
  if (!is_8_bit(input.dtype()) || node.property<std::string_view>("kind") != "max" ||
      !is_stored_as_nhwc(input)) {
    return;
  }
  const Graph graph = input.graph();
  const Value one = graph.constant(Tensor::of(1.0F));
  const Value floats = graph.add("dequantize", {layout.to_nhwc(input, input.rank()), one});
  const Value pooled = graph.add("pool", {layout.to_nchw(floats)}, node.properties().properties());
  const Value requantized =
      graph.add("quantize", {pooled, one}, {{"to", to_string(input.dtype())}});
  Graph::replace(node.output(), requantized);
  claim_pool(pooled.producer(), kernels, layout);
  propagate_nhwc(requantized.producer(), layout);
}

}  // namespace

Target::Target(const Kernels& kernels)
    : floats(&kernels),
      integers(*std::ranges::find_if(supported_kernels(), [&](const QuantizedKernels* candidate) {
        return candidate == supported_kernels().back() ||
               kernels_for(candidate->family) == &kernels;
      })) {}

bool is_stored_as_nhwc(Value value) {
  const Node producer = value.producer();
  return producer.is("permute") && value.rank() > 2 &&
         order_of(producer) == nhwc_to_nchw_order(value.rank());
}

void claim_layer(Node node, const Kernels& kernels, NhwcLayout& layout) {
  if (node.is("integer_matmul")) {
    claim_int8_matmul(node, Target(kernels));
  } else if (node.is("integer_convolution")) {
    claim_int8_convolution(node, Target(kernels), layout);
  } else if (node.is("microsoft.MatMulNBits")) {
    claim_int4_matmul(node, Target(kernels));
  } else if (node.is("dynamic_quantize")) {
    claim_dynamic_quantize(node, Target(kernels), layout);
  } else if (node.is("pool")) {
    claim_int8_pool(node, kernels, layout);
  } else {
    propagate_nhwc(node, layout);
  }
}

}  // namespace opdock::cpu::quantized
