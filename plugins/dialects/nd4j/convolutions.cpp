// ND4J's convolutions, which bring their data (NCHW or NHWC) and weights into the layout of
// `convolution` or `transposed_convolution`.
#include <algorithm>
#include <array>
#include <opdock/compose/layout.hpp>
#include <opdock/deconv2d_config.hpp>
#include <opdock/registration.hpp>
#include <span>
#include <string_view>

namespace opdock::dialects {
namespace {

/// The names of the properties of one spatial axis.
struct AxisNames {
  const char* kernel;
  const char* stride;
  const char* pad;
  const char* dilation;
};
using SpatialNames = std::span<const AxisNames>;

constexpr std::array<AxisNames, 1> conv1d_names{{{"k", "s", "p", "d"}}};
constexpr std::array<AxisNames, 2> conv2d_names{
    {{"kh", "sy", "ph", "dh"}, {"kw", "sx", "pw", "dw"}}};
constexpr std::array<AxisNames, 2> deconv2d_names{
    {{"kH", "sH", "pH", "dH"}, {"kW", "sW", "pW", "dW"}}};

bool says_channels_last(const PropertyReader& properties) {
  return properties.property<std::string_view>("dataFormat").ends_with('C');
}

/// The operands and properties of one of these ops, as the primitives take them.
class Layer {
 public:
  Layer(const Decomposition& node, SpatialNames names, bool channels_last)
      : node_(node), names_(names), layout_(names.size(), channels_last) {}

  const DataLayout& layout() const { return layout_; }
  Value data() const { return layout_.to_channels_first(of_full_rank(0, "the input")); }
  Value given_weights() const { return of_full_rank(1, "the weights"); }
  bool has_window_first() const { return weights_format().starts_with('Y'); }

  /// Moves the two channel axes to the front.
  Value channels_first(Value weights) const {
    const auto spatial = static_cast<std::int64_t>(names_.size());
    if (has_window_first()) {
      Shape order{spatial + 1, spatial};
      order.append(axis_range(0, names_.size()));
      return permute(weights, order);
    }
    return DataLayout(names_.size(), !weights_format().ends_with('X')).to_channels_first(weights);
  }

  Value bias() const {
    const Value given = node_.input(2);
    return given && given.type().shape.size() > 1 ? reshape(given, {-1}) : given;
  }

  /// For weights with their channels first.
  Properties properties(Value weights, std::int64_t groups) const {
    return {{"strides", for_each_axis(&AxisNames::stride)},
            {"dilations", for_each_axis(&AxisNames::dilation)},
            {"pads", pads()},
            {"padding", padding()},
            {"groups", groups},
            {"window", window(weights)}};
  }

 private:
  std::string_view weights_format() const {
    return node_.property<std::string_view>("weightsFormat");
  }

  Value of_full_rank(std::size_t input, const char* title) const {
    const Type type = node_.input(input).type();
    require(!type.ranked || type.shape.size() == names_.size() + 2, title, " must have rank ",
            names_.size() + 2, ", but the shape is ", type.shape);
    return node_.input(input);
  }

  Shape for_each_axis(const char* AxisNames::* property) const {
    Shape values;
    for (const AxisNames& axis : names_) {
      values.push_back(node_.property<std::int64_t>(axis.*property));
    }
    return values;
  }

  /// A negative size stands for that of the weights.
  Property window(Value weights) const {
    Shape sizes = for_each_axis(&AxisNames::kernel);
    if (std::ranges::none_of(sizes, [](std::int64_t size) { return size >= 0; })) {
      return {};
    }
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      sizes[axis] =
          sizes[axis] < 0 ? weights.dim(static_cast<std::int64_t>(axis) + 2) : sizes[axis];
    }
    return sizes;
  }

  std::string_view padding() const {
    const auto given = node_.property<std::string_view>("padding");
    const bool same = node_.property<bool>("isSameMode");
    require(!same || given != "valid", "isSameMode contradicts the padding 'valid'");
    return same && given == "explicit" ? "same_upper" : given;
  }

  /// TensorFlow lists a start and an end for every axis of the data.
  Shape spatial_pads(const Shape& pairs) const {
    const Shape order = layout_.order();
    require(pairs.size() == 2 * order.size(), "explicitPaddings must have ", 2 * order.size(),
            " entries, but has ", pairs.size());
    Shape spatial;
    for (const std::int64_t side : {0, 1}) {
      require(pairs[side] == 0 && pairs[(2 * order[1]) + side] == 0,
              "the batch and the channels cannot be padded");
      for (const std::int64_t axis : order.slice(2, order.size())) {
        spatial.push_back(pairs[(2 * axis) + side]);
      }
    }
    return spatial;
  }

  /// The longer forms win over ND4J's one pad for each axis, which same mode ignores.
  Property pads() const {
    if (node_.has("pads")) {
      return node_.property<Shape>("pads");
    }
    if (const auto pairs = node_.property_or<Shape>("explicitPaddings", {}); !pairs.empty()) {
      return spatial_pads(pairs);
    }
    Shape both_sides = for_each_axis(&AxisNames::pad);
    both_sides.append(for_each_axis(&AxisNames::pad));
    return padding().starts_with("same") ? Property() : Property(both_sides);
  }

  const Decomposition& node_;
  SpatialNames names_;
  DataLayout layout_;
};

Layer forward_layer(const Decomposition& node, SpatialNames names) {
  return {node, names, node.property_or<bool>("isNHWC", says_channels_last(node))};
}

Value convolve(const Layer& layer, Value data, Value weights, std::int64_t groups) {
  return layer.layout().from_channels_first(data.graph().add(
      "convolution", {data, weights, layer.bias()}, layer.properties(weights, groups)));
}

Value decompose_convolution(const Decomposition& node, SpatialNames names) {
  const Layer layer = forward_layer(node, names);
  const Value data = layer.data();
  const Value weights = layer.channels_first(layer.given_weights());
  auto groups = node.property_or<std::int64_t>("groups", 1);
  if (node.property<bool>("groupsFromChannels")) {
    groups = groups_from_channels(data, weights.shape()[1]);
  }
  return convolve(layer, data, weights, groups);
}

Value decompose_depthwise(const Decomposition& node) {
  const Layer layer = forward_layer(node, conv2d_names);
  const Value data = layer.data();
  const Value given = layer.given_weights();
  if (layer.has_window_first()) {
    const Shape shape = given.known_shape();
    require(node.property_or<std::int64_t>("groups", shape[2]) == shape[2],
            "the number of groups must be that of the channels, ", shape[2]);
    const Value filters =
        reshape(given, {shape[0], shape[1], 1, multiply_dims(shape[2], shape[3])});
    return convolve(layer, data, layer.channels_first(filters), shape[2]);
  }
  const Value weights = layer.channels_first(given);
  const Type type = weights.type();
  require(!type.ranked || may_equal(type.shape[1], 1),
          "each filter must read one channel, but the weights have shape ", given.type().shape);
  return convolve(layer, data, weights,
                  node.has("groups") ? node.property<std::int64_t>("groups") : data.dim(1));
}

/// TensorFlow gives the sizes of all four axes, or only the height and the width.
Value output_sizes_channels_first(const Decomposition& node, const DataLayout& layout) {
  const Value sizes = node.input(3);
  if (!sizes || sizes.dim(0) != 4) {
    return sizes;
  }
  return gather(sizes, node.graph().integers(layout.order()));
}

Value decompose_deconv2d(const Decomposition& node) {
  const Layer layer(node, deconv2d_names, says_channels_last(node));
  const Value weights = layer.channels_first(layer.given_weights());
  Properties properties = layer.properties(weights, node.property_or<std::int64_t>("groups", 1));
  properties.push_back({"output_padding", node.property_or<Shape>("outputPadding", {})});
  properties.push_back({"output_shape", node.property_or<Shape>("outputShape", {})});
  return layer.layout().from_channels_first(node.add(
      "transposed_convolution",
      {layer.data(), weights, layer.bias(), output_sizes_channels_first(node, layer.layout())},
      properties));
}

void validate_forward(const PropertyReader& properties, SpatialNames names) {
  for (const AxisNames& axis : names) {
    require(properties.property<std::int64_t>(axis.kernel) != 0, "'", axis.kernel, "' cannot be 0");
  }
  require(properties.property_or<bool>("isNHWC", true) || !says_channels_last(properties),
          "isNHWC is false, but dataFormat has the channels last");
}

/// Declares ND4J's properties up to `dataFormat`, in its order.
[[gnu::cold]] OpBuilder& with_axis_properties(OpBuilder& op, SpatialNames names) {
  for (const AxisNames& axis : names) {
    op.property(axis.kernel, -1);
  }
  for (const auto property : {&AxisNames::stride, &AxisNames::pad, &AxisNames::dilation}) {
    const int least = property == &AxisNames::pad ? 0 : 1;
    for (const AxisNames& axis : names) {
      op.property(axis.*property, least).at_least(least);
    }
  }
  op.property("isSameMode", false).property("dataFormat", "NCHW");
  return names.size() == 1 ? op.one_of({"NCHW", "NHWC", "NCW", "NWC"})
                           : op.one_of({"NCHW", "NHWC"});
}

/// Declares what ONNX and TensorFlow can say and ND4J cannot.
[[gnu::cold]] OpBuilder& with_framework_properties(OpBuilder& op) {
  op.property("groups", PropertyKind::integer).at_least(1);
  op.property("pads", PropertyKind::integers).at_least(0);
  op.property("explicitPaddings", PropertyKind::integers).at_least(0);
  return op.property("padding", "explicit")
      .one_of({"explicit", "valid", "same_upper", "same_lower"});
}

[[gnu::cold]] OpBuilder& forward_op(Registry& registry, const char* name, const char* summary,
                                    SpatialNames names) {
  OpBuilder& op = with_axis_properties(registry.op(name, summary), names)
                      .property("weightsFormat", "YXIO")
                      .one_of({"YXIO", "OIYX", "OYXI"})
                      .property("isNHWC", PropertyKind::boolean);
  return with_framework_properties(op)
      .inputs({"x", "w", "bias?"})
      .validate([names](const PropertyReader& properties) { validate_forward(properties, names); });
}

}  // namespace

OPDOCK_REGISTER(convolutions, registry) {
  forward_op(registry, "conv1d", "convolution along one axis; w is [k, in, out] by default",
             conv1d_names)
      .property("groupsFromChannels", false)
      .decompose(
          [](const Decomposition& node) { return decompose_convolution(node, conv1d_names); });
  forward_op(registry, "conv2d", "convolution of images; w is [kh, kw, in, out] by default",
             conv2d_names)
      .property("groupsFromChannels", false)
      .decompose(
          [](const Decomposition& node) { return decompose_convolution(node, conv2d_names); });
  forward_op(registry, "depthwise_conv2d",
             "conv2d of each channel on its own; w is [kh, kw, in, multiplier] by default, and has "
             "in * multiplier filters of one channel in the other formats",
             conv2d_names)
      .decompose(decompose_depthwise);

  OpBuilder& deconv2d = registry.op(
      "deconv2d", "transposed_convolution of images; w is [kH, kW, out, in] by default");
  const auto& formats = DeConv2DConfig::weights_formats;
  with_axis_properties(deconv2d, deconv2d_names)
      .property("weightsFormat", formats[0])
      .one_of({formats[0], formats[1], formats[2]});
  with_framework_properties(deconv2d)
      .property("outputPadding", PropertyKind::integers)
      .property("outputShape", PropertyKind::integers)
      .inputs({"x", "w", "bias?", "outputSizes?"})
      .validate([](const PropertyReader& properties) {
        DeConv2DConfig::from_properties(properties.properties());
      })
      .decompose(decompose_deconv2d);
}

}  // namespace opdock::dialects
