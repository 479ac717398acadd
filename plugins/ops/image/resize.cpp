// The resize primitive.
#include <algorithm>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/interpolation.hpp>
#include <opdock/shapes/resize_taps.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>
#include <vector>

#include "resampling.hpp"
#include "resize_gradient.hpp"

namespace opdock::ops {
namespace {

/// An empty list counts as an absent one.
bool has_list(const Inference& node, std::size_t index) {
  return node.has_input(index) && element_count(node.known_shape(index)) > 0;
}

Shape requested_sizes(const Inference& node) {
  const auto elements = node.input(sizes_input).partial_elements();
  require(elements.has_value(), "the sizes must be a list of integers, but are ",
          node.input(sizes_input));
  Shape sizes;
  for (const std::int64_t element : *elements) {
    require(element >= 0 || is_symbolic(element), "a size cannot be negative, but one is ",
            element);
    sizes.push_back(dim_of_element(element));
  }
  return sizes;
}

void infer_resize(const Inference& node) {
  const bool picks = interpolation_of(node) == Interpolation::nearest;
  const DType dtype = require_dtype(node.dtype(0), picks ? is_convertible : is_number);
  node.set_output(0, dtype);
  const Shape input = node.shape(0);
  const Shape listed = listed_resize_axes(node, input.size());
  Shape shape = input;
  for (const std::int64_t axis : listed) {
    shape[axis] = unknown_dim;
  }
  node.set_output(0, dtype, shape);
  const bool has_sizes = has_list(node, sizes_input);
  require(has_sizes != has_list(node, scales_input), "exactly one of scales and sizes is needed");
  const std::vector<ResizedAxis> axes =
      has_sizes ? axes_from_sizes(input, listed, requested_sizes(node),
                                  node.property<std::string_view>("aspect_ratio"))
                : axes_from_scales(input, listed, node.constant(scales_input));
  std::ranges::transform(axes, shape.begin(), &ResizedAxis::output);
  node.set_output(0, dtype, shape);
  if (has_sizes && !is_known(shape)) {
    node.constant(sizes_input);  // Asks for the sizes when the model runs.
  }
}

void run_resize(const Call& call) {
  const auto list = [&](std::size_t index) {
    return call.has_input(index) ? call.input(index) : TensorView();
  };
  const TensorView x = call.input(0);
  resampling(resize_taps(call, x.dims(), list(scales_input), list(sizes_input), list(region_input)),
             x.dtype(), x.dims(), call.output(0).dims())(call);
}

/// The taps are found once where the lists are known, unless they are too many to keep in a plan.
Plan plan_resize(const Inference& node) {
  constexpr std::int64_t longest_kept_axis = 4096;
  const Shape input = node.known_shape(0);
  const Shape output = node.output(0).shape;
  if (element_count(output) == 0) {
    return {[](const Call& /*call*/) {}};
  }
  const auto list = [&](std::size_t index) {
    return node.has_input(index) ? node.input(index).value : TensorView();
  };
  const auto is_open = [&](std::size_t index) { return node.has_input(index) && !list(index); };
  const auto is_long = [](std::int64_t extent) { return extent > longest_kept_axis; };
  if (is_open(scales_input) || is_open(sizes_input) || is_open(region_input) ||
      std::ranges::any_of(input, is_long) || std::ranges::any_of(output, is_long)) {
    return {run_resize};
  }
  return {resampling(
      resize_taps(node, input, list(scales_input), list(sizes_input), list(region_input)),
      node.dtype(0), input, output)};
}

}  // namespace

OPDOCK_REGISTER(resize, registry) {
  registry.op("resize", "Resamples x along its axes, by scales or to sizes")
      .inputs({"x", "scales?", "sizes?", "region?"})
      .property("mode", "nearest")
      .one_of({"nearest", "linear", "cubic"})
      .property("coordinates", "half_pixel")
      .one_of({"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
               "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})
      .property("rounding", "round_prefer_floor")
      .one_of({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "ceil_if_shrinking"})
      .property("axes", PropertyKind::integers)
      .property("aspect_ratio", "stretch")
      .one_of({"stretch", "not_larger", "not_smaller"})
      .property("antialias", false)
      .property("cubic_coefficient", -0.75)
      .property("exclude_outside", false)
      .property("extrapolation_value", 0.0)
      .validate([](const PropertyReader& properties) {
        require(!properties.property<bool>("antialias") ||
                    interpolation_of(properties) != Interpolation::nearest,
                "antialias needs linear or cubic interpolation");
      })
      .infer(infer_resize)
      .plan(plan_resize)
      .gradient(resize_gradient);
}

}  // namespace opdock::ops
