// Deformable convolution: the displaced pixels of each window are sampled, as in im2col, and then
// mixed by a 1x1 convolution.
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/window.hpp>
#include <opdock/shapes/window_properties.hpp>
#include <optional>

#include "sampler_graph.hpp"

namespace opdock::ops {
namespace {

Window deformed_window(const PropertyReader& properties, Dims input) {
  require(input.size() >= 3, "expected an input [batch, channels, size...], but got ",
          Shape(input));
  return resolve_window(WindowSettings::read(properties), input.subspan(2),
                        properties.property<Dims>("window"));
}

void infer_deformed_patches(const Inference& node) {
  const DType dtype = require_dtype(node.common_dtype(), is_float);
  node.set_output(0, dtype, Shape::filled(node.property<Dims>("window").size() + 2, unknown_dim));
  const Shape input = node.shape(0);
  const Window window = deformed_window(node, input);
  const auto groups = node.property<std::int64_t>("offset_groups");
  require(!is_known(input[1]) || input[1] % groups == 0, input[1], " channels do not divide into ",
          groups, " offset groups");
  const std::int64_t taps = element_count(window.size);
  Shape shape{input[0], multiply_dims(input[1], taps)};
  shape.append(window.output);
  node.set_output(0, dtype, shape);
  const auto check = [&](std::size_t index, const char* name, std::int64_t per_tap) {
    shape[1] = element_count(Shape{groups, taps, per_tap});
    require(std::ranges::equal(node.shape(index), shape, may_equal), "the ", name,
            " must have shape ", shape, ", not ", node.shape(index));
  };
  check(1, "offsets", std::ssize(window.size));
  if (node.has_input(2)) {
    check(2, "mask", 1);
  }
}

void run_deformed_patches(const Call& call) {
  const Dims input = call.input(0).dims();
  const Window window = deformed_window(call, input);
  const RealElements offsets(call.input(1));
  const std::optional<RealElements> mask =
      call.has_input(2) ? std::optional(RealElements(call.input(2))) : std::nullopt;
  const std::int64_t taps = element_count(window.size);
  const std::int64_t windows = element_count(window.output);
  const std::int64_t rank = std::ssize(window.size);
  const auto describe = [&](Stencil& stencil, std::int64_t group, std::int64_t point) {
    std::int64_t tap = point / windows;
    std::int64_t pixel = point % windows;
    const std::int64_t first_offset = (((group * taps) + tap) * rank * windows) + pixel;
    for (std::int64_t axis = rank - 1; axis >= 0; --axis) {
      const std::int64_t regular = (pixel % window.output[axis] * window.strides[axis]) +
                                   (tap % window.size[axis] * window.dilations[axis]) -
                                   window.pad_begin[axis];
      Sampler().append(static_cast<double>(regular) + offsets[first_offset + (axis * windows)],
                       input[axis + 2], stencil.along(axis));
      pixel /= window.output[axis];
      tap /= window.size[axis];
    }
    stencil.add_point(mask ? (*mask)[(group * taps * windows) + point] : 1);
  };
  sample_images(call, input[0] * call.property<std::int64_t>("offset_groups"), describe);
}

/// [taps, windows]: where each tap would lie along an axis with no offset.
Tensor regular_positions(const Window& window, std::size_t axis) {
  Shape dims = window.size;
  dims.append(window.output);
  Shape steps = Shape::filled(dims.size(), 0);
  steps[axis] = window.dilations[axis];
  steps[window.size.size() + axis] = window.strides[axis];
  Tensor positions(DType::float64, {element_count(window.size), element_count(window.output)});
  for (std::int64_t point = 0; point < positions.size(); ++point) {
    positions.data<double>()[point] =
        static_cast<double>(offset_of(point, dims, steps) - window.pad_begin[axis]);
  }
  return positions;
}

/// Each offset group is an image of its own, whose points are [taps, windows].
Value decompose_deformed_patches(const Decomposition& node) {
  const Graph graph = node.graph();
  const Shape input = node.input(0).known_shape();
  const Window window = deformed_window(node, input);
  const auto groups = node.property<std::int64_t>("offset_groups");
  const std::int64_t images = multiply_dims(input[0], groups);
  const std::int64_t taps = element_count(window.size);
  const std::int64_t windows = element_count(window.output);
  const std::int64_t rank = std::ssize(window.size);
  const auto input_as = [&](std::size_t index, const Shape& shape) {
    return reshape(widened(node.input(index)), shape);
  };
  const Value offsets = cast_to(input_as(1, {images, taps, rank, windows}), DType::float64);
  Values positions;
  positions.reserve(rank);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    positions.push_back(gather_at(offsets, 2, axis) +
                        graph.constant(regular_positions(window, axis)));
  }
  Shape grouped = input;
  grouped[0] = images;
  grouped[1] = input[1] / groups;
  const SamplerGraph sampler({}, with_axis_moved(input_as(0, grouped), 1, rank + 1), 3);
  Value samples = sampler.samples(constant_iota(graph, images, 2, DType::int64), positions);
  if (node.input(2)) {
    samples = samples * input_as(2, {images, taps, windows, 1});
  }
  Shape shape{input[0], multiply_dims(input[1], taps)};
  shape.append(window.output);
  return cast_to(reshape(with_axis_moved(samples, 3, 1), shape), node.input(0).dtype());
}

Value decompose_deformable_convolution(const Decomposition& node) {
  const Value weights = node.input(1);
  const Shape shape = weights.known_shape();
  require(shape.size() >= 3, "expected weights [out, in / groups, window...], but got ", shape);
  const Shape window = shape.slice(2, shape.size());
  require(node.property_or<Shape>("window", window) == window,
          "the declared window differs from that of the weights, ", window);
  Properties geometry = node.properties();
  std::erase_if(geometry, [](const NamedProperty& property) {
    return property.name == "groups" || property.name == "window";
  });
  geometry.push_back({"window", window});
  const Value patches =
      node.add("deformed_patches", {node.input(0), node.input(2), node.input(4)}, geometry);
  Shape pointwise{shape[0], element_count(shape.slice(1, shape.size()))};
  pointwise.resize(shape.size(), 1);
  return node.add("convolution", {patches, reshape(weights, pointwise), node.input(3)},
                  {{"groups", node.property<std::int64_t>("groups")}});
}

}  // namespace

OPDOCK_REGISTER(deformable_convolution, registry) {
  with_window_properties(
      registry.op("deformed_patches",
                  "The cells of each window, displaced by offsets: [batch, channels * taps, ...]"))
      .internal()
      .inputs({"x", "offsets", "mask?"})
      .required_property("window", PropertyKind::integers)
      .at_least(1)
      .property("offset_groups", 1)
      .at_least(1)
      .infer(infer_deformed_patches)
      .kernel(run_deformed_patches)
      .decompose(decompose_deformed_patches);
  with_window_properties(
      registry.op("deformable_convolution",
                  "A convolution whose taps are displaced, and scaled by a mask"))
      .inputs({"x", "w", "offsets", "bias?", "mask?"})
      .property("window", PropertyKind::integers)
      .property("groups", 1)
      .property("offset_groups", 1)
      .decompose(decompose_deformable_convolution);
}

}  // namespace opdock::ops
