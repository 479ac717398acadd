// The broadcasting of ONNX before opset 7.
#include <cstddef>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <string>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

Value decompose_axis_broadcast(const Decomposition& node) {
  const Value x = node.input(0);
  Value y = node.input(1);
  if (node.property<bool>("broadcast") && node.has("axis") && element_count(y.shape()) != 1) {
    const std::size_t axis = normalize_axis(node.property<std::int64_t>("axis"), x.rank());
    require(axis + y.rank() <= x.rank(), "shape ", y.shape(), " does not fit into ", x.shape(),
            " from axis ", axis);
    y = with_trailing_axes(y, y.rank(), x.rank() - axis - y.rank());
  }
  return node.add(node.property<std::string>("op"), {x, y});
}

}  // namespace

void define_axis_broadcast(Registry& registry) {
  registry
      .op("onnx.AxisBroadcast", "op(x, y), where the axes of y lie along those of x from `axis`")
      .inputs({"x", "y"})
      .required_property("op", PropertyKind::string)
      .property("broadcast", false)
      .property("axis", PropertyKind::integer)
      .decompose(decompose_axis_broadcast);
}

}  // namespace opdock::ops
