// A convolution, its transpose and the gradient of its weights are the three derivatives of one
// trilinear form, so the rules of each are the other two.
#include "convolution_gradient.hpp"

#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/transposed_window.hpp>
#include <opdock/shapes/window_properties.hpp>

namespace opdock::ops {
namespace {

Shape spatial_sizes(const Shape& shape) { return shape.slice(2, shape.size()); }

/// The trilinear form: the sum of image * weights * grid over every window, tap and pair of
/// channels. The grid has the shape of the convolution's output.
struct ConvolutionForm {
  Properties placement() const {
    Properties properties = explicit_properties(window);
    properties.push_back({"groups", groups});
    return properties;
  }

  Value grid_gradient(Value image, Value weights) const {
    return image.graph().add("convolution", {image, weights}, placement());
  }
  Value image_gradient(Value grid, Value weights, const Shape& image) const {
    const Graph graph = grid.graph();
    return graph.add("transposed_convolution", {grid, weights, Value(), graph.integers(image)},
                     placement());
  }
  Value weight_gradient(Value image, Value grid) const {
    return image.graph().add("convolution_weight_gradient", {image, grid}, placement());
  }

  Window window;
  std::int64_t groups;
};

ConvolutionForm form_on_input(const Decomposition& node, const Shape& window) {
  return {resolve_window(WindowSettings::read(node), spatial_sizes(node.input(0).known_shape()),
                         window),
          node.property<std::int64_t>("groups")};
}

/// The geometry of col2im or of a transposed convolution: where its windows lie in its result.
Window transposed_window(const Backward& node, const Shape& size, Value sizes) {
  const TransposedWindowSettings settings(node, size);
  const Shape grid = spatial_sizes(node.input(0).known_shape());
  return (sizes ? settings.over_image(grid, spatial_sizes(node.output(0).known_shape()))
                : settings.from_grid(grid))
      .window;
}

/// Crops the image and sets the end pads, so that a convolution of it has exactly these windows.
Value covered_by(Value image, Window& window) {
  const Shape sizes = spatial_sizes(image.known_shape());
  Shape crops = Shape::filled(2 * (sizes.size() + 2), 0);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const std::int64_t overhang = overhang_of(window, axis, sizes[axis]);
    const bool fits = overhang > -window.strides[axis];
    window.pad_end[axis] = std::max<std::int64_t>(overhang, 0);
    if (!fits) {
      // The padding at the start may be all that the windows cover.
      const std::int64_t cropped = std::min(-overhang, sizes[axis]);
      crops[sizes.size() + 4 + axis] = -cropped;
      window.pad_begin[axis] -= -overhang - cropped;
    }
  }
  const Graph graph = image.graph();
  return crops == Shape::filled(crops.size(), 0) ? image
                                                 : graph.add("pad", {image, graph.integers(crops)});
}

bool has_no_elements(Value x) { return element_count(x.known_shape()) == 0; }

Value bias_gradient(const Backward& node) {
  if (!node.needs(2)) {
    return {};
  }
  Shape axes = axis_range(0, node.grad(0).rank());
  axes.erase(1);
  return reshape(reduce_along("sum", node.grad(0), axes), node.input(2).known_shape());
}

bool multiplies_nothing(const Backward& node) {
  return has_no_elements(node.input(0)) || has_no_elements(node.input(1)) ||
         has_no_elements(node.output(0));
}

void infer_weight_gradient(const Inference& node) {
  const DType dtype = require_dtype(node.common_dtype(), is_float);
  const auto window = node.property<Shape>("window");
  node.set_output(0, dtype, Shape::filled(window.size() + 2, unknown_dim));
  const Shape x = node.shape(0);
  const Shape gradient = node.shape(1);
  const auto groups = node.property<std::int64_t>("groups");
  const auto divides = [&](std::int64_t count) { return !is_known(count) || count % groups == 0; };
  require(x.size() >= 3 && gradient.size() == x.size() && may_equal(x[0], gradient[0]) &&
              divides(x[1]) && divides(gradient[1]) &&
              std::ranges::equal(
                  resolve_window(WindowSettings::read(node), spatial_sizes(x), window).output,
                  spatial_sizes(gradient), may_equal),
          "a convolution of shape ", x, " in ", groups, " group(s) cannot give shape ", gradient);
  Shape shape{gradient[1], is_known(x[1]) ? x[1] / groups : unknown_dim};
  shape.append(window);
  node.set_output(0, dtype, shape);
}

/// The weight gradient is itself a convolution, with the batch and the channels swapped, and the
/// strides and the dilations too.
Value decompose_weight_gradient(const Decomposition& node) {
  const Graph graph = node.graph();
  const Value x = node.input(0);
  const Value gradient = node.input(1);
  const Shape image = x.known_shape();
  ConvolutionForm form = form_on_input(node, node.property<Shape>("window"));
  Shape shape{gradient.dim(1), image[1] / form.groups};
  shape.append(form.window.size);
  if (has_no_elements(x) || has_no_elements(gradient)) {
    return graph.constant(Tensor::zeros(x.dtype(), shape));
  }
  Shape by_channel{shape[1], form.groups * image[0]};
  by_channel.append(spatial_sizes(image));
  const Value images = permute(reshape(x, {image[0], form.groups, shape[1], -1}), {2, 1, 0, 3});
  Shape exchange = axis_range(0, image.size());
  std::swap(exchange[0], exchange[1]);
  std::swap(form.window.strides, form.window.dilations);
  form.window.size = form.window.output;
  const Value sums = permute(
      form.grid_gradient(reshape(images, by_channel), permute(gradient, exchange)), exchange);
  return graph.add("slice",
                   {sums, graph.integers(Shape::filled(shape.size(), 0)), graph.integers(shape)});
}

Values weight_gradient_gradient(const Backward& node) {
  if (multiplies_nothing(node)) {
    return Values(2);
  }
  const ConvolutionForm form = form_on_input(node, node.property<Shape>("window"));
  const Value x = node.input(0);
  return {
      node.needs(0) ? form.image_gradient(node.input(1), node.grad(0), x.known_shape()) : Value(),
      node.needs(1) ? form.grid_gradient(x, node.grad(0)) : Value()};
}

}  // namespace

Values convolution_gradient(const Backward& node) {
  if (multiplies_nothing(node)) {
    return {{}, {}, bias_gradient(node)};
  }
  const Value x = node.input(0);
  const Value weights = node.input(1);
  const ConvolutionForm form = form_on_input(node, spatial_sizes(weights.known_shape()));
  return {node.needs(0) ? form.image_gradient(node.grad(0), weights, x.known_shape()) : Value(),
          node.needs(1) ? form.weight_gradient(x, node.grad(0)) : Value(), bias_gradient(node)};
}

Values transposed_convolution_gradient(const Backward& node) {
  if (multiplies_nothing(node)) {
    return {{}, {}, bias_gradient(node)};
  }
  const Value weights = node.input(1);
  ConvolutionForm form{transposed_window(node, spatial_sizes(weights.known_shape()), node.input(3)),
                       node.property<std::int64_t>("groups")};
  const Value image = covered_by(node.grad(0), form.window);
  return {node.needs(0) ? form.grid_gradient(image, weights) : Value(),
          node.needs(1) ? form.weight_gradient(image, node.input(0)) : Value(),
          bias_gradient(node)};
}

/// Reads each window back, along one axis after another.
Value col2im_gradient(const Backward& node) {
  if (has_no_elements(node.input(0)) || has_no_elements(node.output(0))) {
    return {};
  }
  const Graph graph = node.graph();
  Window window = transposed_window(node, node.property<Shape>("window"), node.input(1));
  Value pixels = covered_by(node.grad(0), window);
  const std::size_t rank = window.size.size();
  Shape pads = window.pad_begin;
  pads.append(window.pad_end);
  pixels = graph.add(
      "pad", {pixels, graph.integers(pads), Value(), graph.integers(axis_range(2, rank + 2))});
  Shape order{0, 1};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Shape table{window.size[axis], window.output[axis]};
    const Shape steps{window.dilations[axis], window.strides[axis]};
    const Tensor read(DType::int64, table);
    for (std::int64_t entry = 0; entry < read.size(); ++entry) {
      read.data<std::int64_t>()[entry] = offset_of(entry, table, steps);
    }
    const auto tap_axis = static_cast<std::int64_t>(2 * axis) + 2;
    pixels = gather(pixels, graph.constant(read), tap_axis);
    order.insert(axis + 2, tap_axis);
    order.push_back(tap_axis + 1);
  }
  return reshape(permute(pixels, order), node.input(0).known_shape());
}

OPDOCK_REGISTER(convolution_gradient, registry) {
  with_window_properties(
      registry.op("convolution_weight_gradient",
                  "The gradient of the weights of a convolution of x, from that of its result"))
      .inputs({"x", "gradient"})
      .property("groups", 1)
      .at_least(1)
      .required_property("window", PropertyKind::integers)
      .at_least(1)
      .infer(infer_weight_gradient)
      .decompose(decompose_weight_gradient)
      .gradient(weight_gradient_gradient);
}

}  // namespace opdock::ops
