// Pooling by the Lp norm.
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/norms.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <opdock/shapes/window_properties.hpp>

namespace opdock::ops {
namespace {

Value decompose_global_lp_pool(const Decomposition& node) {
  const Value x = node.input(0);
  require(x.rank() >= 3, "expected [batch, channels, size...], but got shape ", x.shape());
  return cast_to(lp_norm_along(node.input(0), node.property<double>("p"), axis_range(2, x.rank())),
                 x.dtype());
}

/// In ceil mode an average leaves out the taps that overhang the padding. Padding the ends by
/// stride - 1 in floor mode gives the same windows whole, and at most one more, which is cut off.
Value window_sums(const Decomposition& node, Value x) {
  const auto window = node.property<Shape>("window");
  Properties settings = node.properties();
  std::erase_if(settings, [](const NamedProperty& property) { return property.name == "p"; });
  settings.insert(settings.end(), {{"kind", "average"}, {"count_padding", true}});
  Value means = x.apply("pool", settings);
  const auto strides = node.property_or<Shape>("strides", {});
  if (node.property<bool>("ceil_mode") && !strides.empty() &&
      !node.property<std::string_view>("padding").starts_with("same")) {
    Shape pads = node.property_or<Shape>("pads", Shape::filled(2 * window.size(), 0));
    require(pads.size() == 2 * window.size() && strides.size() == window.size(),
            "the strides and pads do not fit a window of ", window.size(), " axes");
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
      pads[window.size() + axis] = add_dims(pads[window.size() + axis], strides[axis] - 1);
    }
    std::erase_if(settings, [](const NamedProperty& property) {
      return property.name == "pads" || property.name == "padding" || property.name == "ceil_mode";
    });
    settings.push_back({"pads", pads});
    const Value origin = node.graph().integers(Shape::filled(window.size() + 2, 0));
    means = node.add("slice", {x.apply("pool", settings), origin, means.apply("shape_of")});
  }
  return means * static_cast<double>(element_count(window));
}

Value decompose_lp_pool(const Decomposition& node) {
  return cast_to(lp_norm(node.input(0), node.property<double>("p"),
                         [&](Value powers) { return window_sums(node, powers); }),
                 node.input(0).dtype());
}

}  // namespace

OPDOCK_REGISTER(lp_pool, registry) {
  with_window_properties(
      registry.op("lp_pool", "The Lp norm of each window of x [batch, channels, size...]"))
      .required_property("window", PropertyKind::integers)
      .at_least(1)
      .property("ceil_mode", false)
      .property("p", 2.0)
      .decompose(decompose_lp_pool);
  registry.op("global_lp_pool", "The Lp norm of each channel of [batch, channels, ...]")
      .property("p", 2.0)
      .decompose(decompose_global_lp_pool);
}

}  // namespace opdock::ops
