// ONNX's elementwise ops that choose a primitive by an attribute, or broadcast by rules of their
// own.
#include <cstddef>
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <string>
#include <string_view>

namespace opdock::dialects {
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

Value decompose_onnx_prelu(const Decomposition& node) {
  const Value x = node.input(0);
  Value slope = node.input(1);
  if (node.property<bool>("per_channel") && slope.rank() == 1 && x.rank() > 2) {
    slope = with_trailing_axes(slope, 1, x.rank() - 2);
  }
  require(!x.type().ranked || may_broadcast_to(slope.type().shape, x.type().shape),
          "a slope of shape ", slope.type().shape, " does not broadcast to ", x.type().shape);
  return node.add("prelu", {x, slope});
}

Value decompose_cast(const Decomposition& node) {
  const Value x = node.input(0);
  const auto to = node.property<DType>("to");
  if (x.dtype() == to) {
    return x;
  }
  return node.add("cast_like", {x, node.graph().constant(Tensor(to, {0}))},
                  {{"saturate", node.property<bool>("saturate")},
                   {"round_mode", node.property<std::string_view>("round_mode")}});
}

}  // namespace

OPDOCK_REGISTER(elementwise, registry) {
  registry
      .op("onnx.AxisBroadcast", "op(x, y), where the axes of y lie along those of x from `axis`")
      .inputs({"x", "y"})
      .required_property("op", PropertyKind::string)
      .property("broadcast", false)
      .property("axis", PropertyKind::integer)
      .decompose(decompose_axis_broadcast);
  registry.op("onnx.Gelu", "gelu or gelu_tanh, as the property says")
      .property("approximate", "none")
      .one_of({"none", "tanh"})
      .decompose([](const Decomposition& node) {
        const bool exact = node.property<std::string_view>("approximate") == "none";
        return node.input(0).apply(exact ? "gelu" : "gelu_tanh");
      });
  registry.op("onnx.Mod", "mod or fmod, as the property says")
      .inputs({"x", "y"})
      .property("fmod", false)
      .decompose([](const Decomposition& node) {
        return node.add(node.property<bool>("fmod") ? "fmod" : "mod", node.inputs());
      });
  registry.op("onnx.BitShift", "shift_left or shift_right, as the property says")
      .inputs({"x", "y"})
      .required_property("direction", PropertyKind::string)
      .one_of({"left", "right"})
      .decompose([](const Decomposition& node) {
        return node.add(message("shift_", node.property<std::string_view>("direction")),
                        node.inputs());
      });
  registry.op("onnx.PRelu", "prelu; with per_channel, a vector of slopes lies along axis 1")
      .inputs({"x", "slope"})
      .property("per_channel", false)
      .decompose(decompose_onnx_prelu);
  with_narrowing(registry.op("onnx.Cast", "cast or cast_text, as the dtypes need"))
      .required_property("to", PropertyKind::dtype)
      .trait(Trait::exact_dtypes)
      .annotate("storage_cast", true)
      .decompose(decompose_cast);
}

}  // namespace opdock::dialects
