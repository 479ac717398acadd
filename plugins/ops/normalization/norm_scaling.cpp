// Dividing by a norm: RMSNorm and Lp normalisation.
#include <cstddef>
#include <cstdint>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/norms.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

Value decompose_lp_normalize(const Decomposition& node) {
  const Value x = widened(node.input(0));
  const Value norm = cast_to(lp_norm_along(node.input(0), node.property<double>("p"),
                                           {node.property<std::int64_t>("axis")}),
                             x.dtype());
  const Value divisor =
      node.add("where", {node.add("equal", {norm, norm.like(0)}), norm.like(1), norm});
  return cast_to(x / divisor, node.input(0).dtype());
}

Values decompose_rms_norm(const Decomposition& node) {
  const Value x = widened(node.input(0));
  const Value scale = node.input(1);
  require(may_broadcast_to(scale.shape(), x.shape()), "a scale of shape ", scale.shape(),
          " does not broadcast to ", x.shape());
  const std::size_t axis = normalize_axis(node.property<std::int64_t>("axis"), x.rank());
  const Value mean_square = reduce_along("mean", x * x, axis_range(axis, x.rank()), true);
  const Value factor =
      (mean_square + node.property<double>("epsilon")).apply("sqrt").apply("reciprocal");
  return {no_larger_than(cast_to(x * factor * cast_to(scale, x.dtype()), scale.dtype()), x),
          cast_to(factor, DType::float32)};
}

}  // namespace

OPDOCK_REGISTER(norm_scaling, registry) {
  registry.op("lp_normalize", "x over its Lp norm along an axis, unless that is 0")
      .property("axis", -1)
      .property("p", 2.0)
      .decompose(decompose_lp_normalize);
  registry
      .op("rms_norm",
          "scale * x over its root mean square from `axis` on, and on request 1 over that root")
      .inputs({"x", "scale"})
      .outputs(1, 2)
      .property("axis", -1)
      .property("epsilon", 1e-5)
      .decompose(decompose_rms_norm);
}

}  // namespace opdock::ops
