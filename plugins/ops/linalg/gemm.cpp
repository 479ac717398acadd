// GEMM as BLAS and ONNX define it, built from matmul.
#include <cmath>
#include <opdock/compose/checks.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

Value scaled(Value x, double factor) {
  require(is_float(x.dtype()) || factor == std::trunc(factor), "cannot scale ", x.dtype(), " by ",
          factor);
  return factor == 1 ? x : x * factor;
}

Value decompose_gemm(const Decomposition& node) {
  for (const Value operand : {node.input(0), node.input(1)}) {
    const Type type = operand.type();
    require(!type.ranked || type.shape.size() == 2, "expected a matrix, but got ", type);
  }
  const Value product = node.add("matmul", {node.input(0), node.input(1)},
                                 {{"transpose_a", node.property<bool>("transpose_a")},
                                  {"transpose_b", node.property<bool>("transpose_b")}});
  const Value result = scaled(product, node.property<double>("alpha"));
  const Value addend = node.input(2);
  const auto beta = node.property<double>("beta");
  if (!addend) {
    return result;
  }
  const Type wanted = product.type();
  require(!wanted.ranked || may_broadcast_to(addend.type().shape, wanted.shape), "c of shape ",
          addend.type().shape, " does not broadcast to ", wanted.shape);
  if (beta == 0) {
    return result;
  }
  // A bias with one known row cannot add rows, and the check would keep it from being fused.
  const Type given = addend.type();
  const bool is_row = given.ranked && (given.shape.size() < 2 || given.shape[0] == 1);
  const Value sum = result + scaled(addend, beta);
  return is_row && wanted.ranked && is_known(wanted.shape.back()) && is_known(given.shape)
             ? sum
             : no_larger_than(sum, product);
}

}  // namespace

OPDOCK_REGISTER(gemm, registry) {
  registry.op("gemm", "alpha * matmul(a, b) + beta * c, for two matrices")
      .inputs({"a", "b", "c?"})
      .property("alpha", 1.0)
      .property("beta", 1.0)
      .property("transpose_a", false)
      .property("transpose_b", false)
      .decompose(decompose_gemm);
}

}  // namespace opdock::ops
