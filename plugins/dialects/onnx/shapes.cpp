// ONNX's ops that change a shape, where an absent or empty attribute has a meaning of its own.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/registration.hpp>

namespace opdock::dialects {
namespace {

Value decompose_tile_axis(const Decomposition& node) {
  const Value x = node.input(0);
  Shape repeats = Shape::filled(x.rank(), 1);
  repeats[normalize_axis(node.property<std::int64_t>("axis"), x.rank())] =
      node.property<std::int64_t>("tiles");
  return x.apply("tile", {{"axis", repeats}});
}

}  // namespace

OPDOCK_REGISTER(shapes, registry) {
  registry.op("onnx.Transpose", "permute if there is a permutation, else transpose")
      .property("perm", PropertyKind::integers)
      .annotate("moves_elements", true)
      .decompose([](const Decomposition& node) {
        const Value x = node.input(0);
        if (node.has("perm")) {
          return permute(x, node.property<Shape>("perm"));
        }
        Shape order = axis_range(0, x.rank());
        std::ranges::reverse(order);
        return permute(x, order);
      });
  registry.op("onnx.Squeeze", "squeeze, for which an empty list of axes means all")
      .property("axes", PropertyKind::integers)
      .annotate("moves_elements", true)
      .decompose([](const Decomposition& node) {
        const bool has_axes = !node.property_or<Dims>("axes", {}).empty();
        return node.input(0).apply("squeeze", has_axes ? node.properties() : Properties());
      });
  registry.op("onnx.TileAxis", "Copies of x side by side along one axis, as Tile before opset 6")
      .required_property("tiles", PropertyKind::integer)
      .required_property("axis", PropertyKind::integer)
      .decompose(decompose_tile_axis);
}

}  // namespace opdock::dialects
