// Scaled dot-product attention (SDPA). It has its own inference so that a backend can claim it
// whole.
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/matmul.hpp>

namespace opdock::ops {
namespace {

void infer_attention(const Inference& node) {
  const DType dtype = require_dtype(node.common_dtype(), is_float);
  node.set_output(0, dtype);
  const Shape q = node.shape(0);
  const Shape k = node.shape(1);
  const Shape v = node.shape(2);
  require(q.size() >= 2 && k.size() >= 2 && v.size() >= 2,
          "q, k and v must have rank 2 or more, but their shapes are ", q, ", ", k, " and ", v);
  Shape scores = matmul_shape(q, false, k, true);
  if (node.has_input(3)) {
    scores = broadcast_shapes(scores, node.shape(3));
  }
  node.set_output(0, dtype, matmul_shape(scores, false, v, false));
}

Value decompose_attention(const Decomposition& node) {
  Value scores = node.add("matmul", {node.input(0), node.input(1)}, {{"transpose_b", true}});
  if (const auto scale = node.property<double>("scale"); scale != 1) {
    scores = scores * scale;
  }
  if (const Value mask = node.input(3)) {
    scores = scores + mask;
  }
  Value weights = scores.apply("softmax");
  if (node.property<bool>("drop_nans")) {
    weights =
        node.add("where", {node.add("not_equal", {weights, weights}), weights.like(0), weights});
  }
  return node.add("matmul", {weights, node.input(2)});
}

}  // namespace

OPDOCK_REGISTER(attention, registry) {
  registry
      .op("attention",
          "softmax(scale * q k^T + mask) v, broadcast over the leading axes; with drop_nans a "
          "softmax of NaN counts as 0")
      .inputs({"q", "k", "v", "mask?"})
      .property("scale", 1.0)
      .property("drop_nans", false)
      .infer(infer_attention)
      .decompose(decompose_attention);
}

}  // namespace opdock::ops
