// ONNX's MaxPool, which can give the indices of the maxima too.
#include <opdock/registration.hpp>
#include <opdock/shapes/window_properties.hpp>

namespace opdock::dialects {
namespace {

Values decompose_onnx_max_pool(const Decomposition& node) {
  Properties geometry = node.properties();
  std::erase_if(geometry,
                [](const NamedProperty& property) { return property.name == "column_major"; });
  const Value maxima = node.input(0).apply("pool", geometry);
  if (node.output_count() == 1) {
    return {maxima};
  }
  return {maxima, node.input(0).apply("max_pool_indices", node.properties())};
}

}  // namespace

OPDOCK_REGISTER(max_pool, registry) {
  OpBuilder& op =
      registry.op("onnx.MaxPool", "The maximum of each window, and on request its position");
  with_window_properties(op.required_property("window", PropertyKind::integers).at_least(1))
      .property("ceil_mode", false)
      .property("column_major", false)
      .outputs(1, 2)
      .decompose(decompose_onnx_max_pool);
}

}  // namespace opdock::dialects
