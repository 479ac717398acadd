// ND4J's matmul and tensordot, which the factory's `accumulation` creates.
#include <opdock/registration.hpp>
#include <utility>

#include "axes.hpp"

namespace opdock::dialects {
namespace {

Value decompose_mmul(const Decomposition& node) {
  const Value product = node.add("matmul", node.inputs(),
                                 {{"transpose_a", node.property<bool>("transposeA")},
                                  {"transpose_b", node.property<bool>("transposeB")}});
  if (!node.property<bool>("transposeResult") || node.input(0).rank() < 2 ||
      node.input(1).rank() < 2) {
    return product;
  }
  Shape order = axis_range(0, product.rank());
  std::swap(order[order.size() - 2], order.back());
  return permute(product, order);
}

Value decompose_tensor_product(const Decomposition& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  const auto x_summed = node.property<Shape>("axesX");
  const auto y_summed = node.property<Shape>("axesY");
  require(sizes_along(x, x_summed) == sizes_along(y, y_summed), "axes ", list_text(x_summed),
          " of shape ", x.shape(), " do not agree with axes ", list_text(y_summed), " of shape ",
          y.shape());
  const Shape x_kept = other_axes(x_summed, x.rank());
  const Shape y_kept = other_axes(y_summed, y.rank());
  Shape shape = sizes_along(x, x_kept);
  shape.append(sizes_along(y, y_kept));
  return reshape(
      node.add("matmul", {as_matrix(x, x_kept, x_summed), as_matrix(y, y_summed, y_kept)}), shape);
}

}  // namespace

OPDOCK_REGISTER(matmul, registry) {
  registry.op("mmul", "The matrix product; the flags transpose x, y and the result")
      .family(Family::accumulation)
      .inputs({"x", "y"})
      .property("transposeA", false)
      .property("transposeB", false)
      .property("transposeResult", false)
      .decompose(decompose_mmul);
  registry.op("tensorMmul", "Sums x * y over the paired axes, as numpy.tensordot")
      .alias("tensormmul")
      .alias("tensordot")
      .family(Family::accumulation)
      .inputs({"x", "y"})
      .required_property("axesX", PropertyKind::integers)
      .required_property("axesY", PropertyKind::integers)
      .decompose(decompose_tensor_product);
}

}  // namespace opdock::dialects
