// Colour spaces and adjustments, with red, green and blue along the last axis.
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

Value at_least_float32(Value x) {
  return cast_to(x, x.dtype() == DType::float64 ? DType::float64 : DType::float32);
}

Values three_channels(Value images) {
  const Type type = images.type();
  require(!type.ranked || (!type.shape.empty() && may_equal(type.shape.back(), 3)),
          "expected 3 channels along the last axis, but got ", type);
  const Graph graph = images.graph();
  return graph.add("split", {at_least_float32(images), graph.integers({1, 1, 1})}, {{"axis", -1}},
                   3);
}

/// A hue from 0 to 1, the largest channel, and the smallest.
struct Colour {
  static Colour of_rgb(Value images) {
    const Graph graph = images.graph();
    const Values rgb = three_channels(images);
    const Value value = graph.add("maximum_n", rgb);
    const Value least = graph.add("minimum_n", rgb);
    const Value chroma = value - least;
    const auto sixths_near = [&](std::size_t channel) {
      return ((rgb[(channel + 1) % 3] - rgb[(channel + 2) % 3]) / chroma) +
             static_cast<double>(2 * channel);
    };
    Value sixths = sixths_near(2);
    for (const std::size_t channel : {1, 0}) {
      const Value is_largest = graph.add("equal", {rgb[channel], value});
      sixths = graph.add("where", {is_largest, sixths_near(channel), sixths});
    }
    return {wrapped(kept_where(compare(chroma, "greater", 0), sixths / 6)), value, least};
  }

  static Value wrapped(Value turns) { return turns - turns.apply("floor"); }

  Value saturation() const {
    return kept_where(compare(value, "greater", 0), (value - least) / value);
  }

  Value rgb(DType dtype) const {
    const auto distance = [&](double sixths) { return ((hue * 6) - sixths).apply("abs"); };
    const Value shortfalls =
        clip(concat({2 - distance(3), distance(2) - 1, distance(4) - 1}, -1), 0, 1);
    return cast_to(((1 - shortfalls) * value) + (shortfalls * least), dtype);
  }

  Value hue;
  Value value;
  Value least;
};

Value decompose_rgb_to_hsv(const Decomposition& node) {
  const Colour colour = Colour::of_rgb(node.input(0));
  return cast_to(concat({colour.hue, colour.saturation(), colour.value}, -1),
                 node.input(0).dtype());
}

Value decompose_hsv_to_rgb(const Decomposition& node) {
  const Values hsv = three_channels(node.input(0));
  return Colour{hsv[0], hsv[2], (1 - hsv[1]) * hsv[2]}.rgb(node.input(0).dtype());
}

Value decompose_adjust_hue(const Decomposition& node) {
  Colour colour = Colour::of_rgb(node.input(0));
  colour.hue = Colour::wrapped(colour.hue + cast_to(node.input(1), colour.hue.dtype()));
  return colour.rgb(node.input(0).dtype());
}

Value decompose_adjust_saturation(const Decomposition& node) {
  Colour colour = Colour::of_rgb(node.input(0));
  const Value scale = cast_to(node.input(1), colour.hue.dtype());
  colour.least = (1 - clip(colour.saturation() * scale, 0, 1)) * colour.value;
  return colour.rgb(node.input(0).dtype());
}

Value decompose_adjust_contrast(const Decomposition& node) {
  const Value x = at_least_float32(node.input(0));
  const Value mean = reduce_along("mean", x, {-3, -2}, true);
  return cast_to(((x - mean) * cast_to(node.input(1), x.dtype())) + mean, node.input(0).dtype());
}

}  // namespace

OPDOCK_REGISTER(colours, registry) {
  registry
      .op("rgb_to_hsv", "Hue, saturation and value, along the last axis; the hue is from 0 to 1")
      .decompose(decompose_rgb_to_hsv);
  registry.op("hsv_to_rgb", "Undoes rgb_to_hsv").decompose(decompose_hsv_to_rgb);
  registry.op("adjust_hue", "RGB colours with their hue moved by a share of a turn")
      .inputs({"images", "delta"})
      .decompose(decompose_adjust_hue);
  registry.op("adjust_saturation", "RGB colours with their saturation scaled, up to 1")
      .inputs({"images", "scale"})
      .decompose(decompose_adjust_saturation);
  registry.op("adjust_contrast", "Scales each channel of channels-last images about its mean")
      .inputs({"images", "factor"})
      .decompose(decompose_adjust_contrast);
}

}  // namespace opdock::ops
