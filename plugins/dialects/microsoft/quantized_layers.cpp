// Quantised forms of larger ops: they dequantise their inputs and apply the float op.
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/registration.hpp>

namespace opdock::dialects {
namespace {

/// The arguments are positions of inputs. Returns nothing if the quantised one is absent.
Value dequantized_input(const Decomposition& node, std::size_t quantized, std::size_t scale,
                        std::size_t zero_point) {
  return node.input(quantized) ? node.add("dequantize", {node.input(quantized), node.input(scale),
                                                         node.input(zero_point)})
                               : Value();
}

/// The float op of this domain, with the node's properties as its attributes.
Values add_float_op(const Decomposition& node, const char* op, const Values& inputs) {
  return node.graph().add_foreign({"onnx", "com.microsoft", op, 1, ""}, inputs, node.properties(),
                                  node.output_count());
}

Value decompose_quantized_gemm(const Decomposition& node) {
  const auto matrix = [&](std::size_t index, const char* flag) {
    const Value x = node.input(index);
    require(x.rank() == 2, "expected a matrix, but got shape ", x.shape());
    return node.property<bool>(flag) ? x.apply("transpose") : x;
  };
  for (const std::size_t index : {1, 2, 4, 5, 7, 8}) {
    const Value parameter = node.input(index);
    require(!parameter || parameter.type().shape.size() <= 1,
            "a scale or zero point must be a scalar or a vector");
  }
  return node.add("quantized_matmul",
                  {matrix(0, "transA"), matrix(3, "transB"), node.input(1), node.input(4),
                   node.input(2), node.input(5), node.input(7), node.input(8), node.input(6)},
                  {{"alpha", node.property<double>("alpha")}});
}

Value decompose_quantized_concat(const Decomposition& node) {
  require(node.input_count() % 3 == 2, "each part must come with its scale and zero point");
  Values parts;
  for (std::size_t first = 2; first < node.input_count(); first += 3) {
    parts.push_back(dequantized_input(node, first, first + 1, first + 2));
  }
  return node.add("quantize",
                  {node.add("concat", parts, node.properties()), node.input(0), node.input(1)});
}

Value decompose_quantized_softmax(const Decomposition& node) {
  const Value shares =
      node.graph()
          .add_foreign({"onnx", "", "Softmax", node.property<std::int64_t>("opset"), ""},
                       {dequantized_input(node, 0, 1, 2)},
                       {{"axis", node.property<std::int64_t>("axis")}}, 1)
          .front();
  // ONNX Runtime multiplies by floor(1 / scale), and does not divide by the scale.
  const Value steps = (1 / node.input(3)).apply("floor");
  return node.add("quantize", {shares * steps, shares.like(1), node.input(4)});
}

Values decompose_quantized_attention(const Decomposition& node) {
  return add_float_op(node, "Attention",
                      {dequantized_input(node, 0, 3, 6), dequantized_input(node, 1, 4, 7),
                       node.input(2), node.input(5), node.input(8)});
}

/// Inputs 2 to 6 are quantised, with their scales from 8 on and their zero points from 13 on.
Values decompose_quantized_embedding(const Decomposition& node) {
  Values inputs{node.input(0), node.input(1)};
  for (std::size_t quantized = 2; quantized <= 6; ++quantized) {
    inputs.push_back(dequantized_input(node, quantized, quantized + 6, quantized + 11));
  }
  inputs.push_back(node.input(7));
  return add_float_op(node, "EmbedLayerNormalization", inputs);
}

/// The int8 weights are [directions, in, out], with parameters [directions] or [directions, out].
Value decompose_recurrent_weights(const Decomposition& node) {
  const Value quantized = permute(node.input(0), {0, 2, 1});
  if (node.input(1).rank() == 1) {
    return node.add("dequantize", {quantized, node.input(1), node.input(2)}, {{"axis", 0}});
  }
  const auto per_row = [](Value x) { return unsqueeze(x, {2}); };
  return node.add("dequantize", {quantized, per_row(node.input(1)), per_row(node.input(2))},
                  {{"axis", 2}, {"block_size", quantized.dim(2)}});
}

}  // namespace

OPDOCK_REGISTER(quantized_layers, registry) {
  registry.op("microsoft.QGemm", "quantized_matmul of two matrices that may be transposed")
      .inputs({"a", "a_scale", "a_zero_point", "b", "b_scale", "b_zero_point", "c?", "y_scale?",
               "y_zero_point?"})
      .property("alpha", 1.0)
      .property("transA", false)
      .property("transB", false)
      .decompose(decompose_quantized_gemm);
  registry
      .op("microsoft.QLinearConcat", "concat of parts that each come with a scale and zero point")
      .inputs({"y_scale", "y_zero_point", "parts..."})
      .required_property("axis", PropertyKind::integer)
      .decompose(decompose_quantized_concat);
  registry.op("microsoft.QLinearSoftmax", "The Softmax of an ONNX opset, on int8 or uint8")
      .inputs({"x", "x_scale", "x_zero_point?", "y_scale?", "y_zero_point?"})
      .property("axis", -1)
      .required_property("opset", PropertyKind::integer)
      .decompose(decompose_quantized_softmax);
  registry.op("microsoft.QAttention", "ONNX Runtime's Attention, of quantised input and weights")
      .inputs({"x", "weights", "bias", "x_scale", "weight_scale", "mask?", "x_zero_point?",
               "weight_zero_point?", "past?"})
      .outputs(1, 2)
      .required_property("num_heads", PropertyKind::integer)
      .property("unidirectional", PropertyKind::integer)
      .property("do_rotary", PropertyKind::integer)
      .property("past_present_share_buffer", PropertyKind::integer)
      .property("scale", PropertyKind::real)
      .property("mask_filter_value", PropertyKind::real)
      .decompose(decompose_quantized_attention);
  registry.op("microsoft.QEmbedLayerNormalization", "EmbedLayerNormalization with quantised tables")
      .inputs({"ids", "rest?..."})
      .outputs(1, 2)
      .property("epsilon", PropertyKind::real)
      .decompose(decompose_quantized_embedding);
  registry
      .op("microsoft.RecurrentWeights",
          "The weights of DynamicQuantizeLSTM as lstm_layer takes them")
      .internal()
      .inputs({"codes", "scale", "zero_point"})
      .decompose(decompose_recurrent_weights);
}

}  // namespace opdock::dialects
