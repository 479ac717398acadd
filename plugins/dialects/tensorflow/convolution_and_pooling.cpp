// Convolutions, pools and patches. TensorFlow lists a window's sizes, strides and dilations for
// every axis of the data, and its filters are [window..., in, out].
#include <algorithm>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/window.hpp>
#include <string_view>
#include <vector>

#include "operands.hpp"

namespace opdock::dialects {
namespace {

/// The properties of a window, for the axes that it slides along.
class Sliding {
 public:
  explicit Sliding(const PropertyReader& properties)
      : Sliding(properties, DataFormat(properties).spatial_axes()) {}
  Sliding(const PropertyReader& properties, Shape axes)
      : properties_(properties), rank_(DataFormat(properties).rank()), axes_(std::move(axes)) {}

  Shape list(const char* name) const {
    return along_axes(name, properties_.property_or<Shape>(name, Shape::filled(rank_, 1)), 1);
  }

  /// As `convolution` and `pool` take them.
  Properties with(Properties others) const {
    others.insert(others.end(), {{"strides", list("strides")},
                                 {"dilations", list("dilations")},
                                 {"pads", pads()},
                                 {"padding", is_same() ? "same_upper" : "explicit"}});
    return others;
  }

  /// TensorFlow refuses a pooling in which a window can hold only padding.
  void check_pads_below(const Shape& window) const {
    const Shape all = pads();
    for (std::size_t entry = 0; entry < all.size(); ++entry) {
      require(all[entry] < std::max<std::int64_t>(window[entry % window.size()], 1),
              "explicit_paddings must be smaller than the window ", list_text(window));
    }
  }

  Window place(Value x, const Shape& size) const {
    Shape image;
    for (const std::int64_t axis : axes_) {
      image.push_back(of_rank(x, rank_, "the input").dim(axis));
    }
    return resolve_window({.strides = list("strides"),
                           .dilations = list("dilations"),
                           .pads = pads(),
                           .padding = is_same() ? Padding::same_upper : Padding::explicit_pads},
                          image, size);
  }

 private:
  bool is_same() const { return properties_.property<std::string_view>("padding") == "SAME"; }

  /// The entries of the other axes must be `neutral`.
  Shape along_axes(const char* name, Shape all, std::int64_t neutral) const {
    require(all.size() == rank_, name, " must cover ", rank_, " axes, but covers ", all.size());
    Shape chosen;
    for (const std::int64_t axis : axes_) {
      chosen.push_back(std::exchange(all[axis], neutral));
    }
    require(all == Shape::filled(rank_, neutral), name, " must be ", neutral,
            " for the batch and the channels");
    return chosen;
  }

  Shape pads() const {
    if (properties_.property<std::string_view>("padding") != "EXPLICIT") {
      require(properties_.property_or<Shape>("explicit_paddings", {}).empty(),
              "explicit_paddings needs the padding EXPLICIT");
      return Shape::filled(2 * axes_.size(), 0);
    }
    const auto pairs = properties_.property<Shape>("explicit_paddings");
    Shape starts_then_ends;
    for (const std::size_t side : {0, 1}) {
      Shape all;
      for (std::size_t entry = side; entry < pairs.size(); entry += 2) {
        all.push_back(pairs[entry]);
      }
      starts_then_ends.append(along_axes("explicit_paddings", all, 0));
    }
    return starts_then_ends;
  }

  PropertyReader properties_;
  std::size_t rank_;
  Shape axes_;
};

/// A filter as `convolution` takes it.
struct Filter {
  /// A depthwise filter is [window..., channels, multiplier].
  Filter(const Decomposition& node, Value channels_first) {
    const std::size_t spatial = DataFormat(node).rank() - 2;
    Value given = of_rank(node.input(1), spatial + 2, "the filter");
    if (node.property<bool>("depthwise")) {
      groups = given.dim(-2);
      Shape merged = given.known_shape().slice(0, spatial);
      merged.append(Shape{1, -1});
      given = reshape(given, merged);
    } else {
      groups = groups_from_channels(channels_first, given.dim(-2));
    }
    Shape order{static_cast<std::int64_t>(spatial) + 1, static_cast<std::int64_t>(spatial)};
    order.append(axis_range(0, spatial));
    weights = permute(given, order);
  }

  Value weights;
  std::int64_t groups = 1;
};

Value decompose_forward(const Decomposition& node) {
  const DataFormat format(node);
  const Value x = format.to_channels_first(node.input(0));
  const Filter filter(node, x);
  return format.from_channels_first(node.add("convolution", {x, filter.weights},
                                             Sliding(node).with({{"groups", filter.groups}})));
}

Value decompose_input_gradient(const Decomposition& node) {
  const DataFormat format(node);
  const Value sizes = gather(node.input(0), node.graph().integers(format.order()));
  // This stands for the convolution's input, of which only the type is read.
  const Filter filter(node, node.add("broadcast", {zero_like(node.input(2)), sizes}));
  return format.from_channels_first(
      node.add("transposed_convolution",
               {format.to_channels_first(node.input(2)), filter.weights, Value(), sizes},
               Sliding(node).with({{"groups", filter.groups}})));
}

Value decompose_pool(const Decomposition& node) {
  const DataFormat format(node);
  const auto sizes = node.property<Shape>("ksize");
  const auto pooled = [&](Value x, const Sliding& sliding) {
    sliding.check_pads_below(sliding.list("ksize"));
    return x.apply("pool", sliding.with({{"kind", node.property<std::string_view>("kind")},
                                         {"window", sliding.list("ksize")}}));
  };
  const std::int64_t channel_axis = format.order()[1];
  if (sizes.size() == format.rank() && sizes[channel_axis] != 1) {
    const Sliding everywhere(node, axis_range(0, format.rank()));
    require(sizes[0] == 1 && everywhere.list("strides")[0] == 1,
            "ksize and strides must be 1 for the batch");
    return pooled(unsqueeze(node.input(0), {0, 1}), everywhere)
        .apply("squeeze", {{"axes", Shape{0, 1}}});
  }
  return format.from_channels_first(pooled(format.to_channels_first(node.input(0)), Sliding(node)));
}

/// im2col of NHWC data, as [batch, positions..., taps..., channels]. The padding holds `border` or,
/// without one, repeats the edge.
Value patches_of(Value x, const Window& window, Value border) {
  const Graph graph = x.graph();
  const std::size_t rank = window.size.size();
  Shape pads = window.pad_begin;
  pads.append(window.pad_end);
  x = graph.add("pad", {x, graph.integers(pads), border, graph.integers(axis_range(1, rank + 1))},
                {{"mode", border ? "constant" : "edge"}});
  Shape order{0};
  Shape taps;
  for (const std::int64_t axis : axis_range(0, rank)) {
    const Shape grid{window.output[axis], window.size[axis]};
    const Shape steps{window.strides[axis], window.dilations[axis]};
    const Tensor pixels(DType::int64, grid);
    for (std::int64_t entry = 0; entry < pixels.size(); ++entry) {
      pixels.data<std::int64_t>()[entry] = offset_of(entry, grid, steps);
    }
    x = gather(x, graph.constant(pixels), (2 * axis) + 1);
    order.push_back((2 * axis) + 1);
    taps.push_back((2 * axis) + 2);
  }
  order.append(taps);
  order.push_back(std::ssize(order));
  return permute(x, order);
}

/// Patches as [batch, positions..., last...].
Value regrouped(Value patches, const Window& window, const std::vector<AxisSize>& last) {
  std::vector<AxisSize> sizes{{patches, 0}};
  sizes.insert(sizes.end(), window.output.begin(), window.output.end());
  sizes.insert(sizes.end(), last.begin(), last.end());
  return reshape_to(patches, sizes);
}

Value decompose_patches(const Decomposition& node) {
  const Value x = node.input(0);
  const Sliding sliding(node);
  const Window window = sliding.place(x, sliding.list("ksize"));
  return regrouped(patches_of(x, window, zero_like(x)), window,
                   {AxisSize(x, -1) * element_count(window.size)});
}

Value decompose_dilation(const Decomposition& node) {
  const Value x = node.input(0);
  const Value filter = of_rank(node.input(1), 3, "the filter");
  require(x.dim(-1) == filter.dim(2), "a filter ", filter.type(), " does not fit ", x.type());
  const Window window = Sliding(node).place(x, {filter.dim(0), filter.dim(1)});
  const Graph graph = node.graph();
  const Value image = node.add(
      "broadcast", {graph.constant(Tensor::of(true)), graph.integers({1, x.dim(1), x.dim(2), 1})});
  // The maximum of no numbers is the least that the dtype has.
  const Value least = graph.constant(Tensor(x.dtype(), {0})).apply("reduce", {{"kind", "max"}});
  const Value sums = node.add("where", {patches_of(image, window, zero_like(image)),
                                        patches_of(x, window, zero_like(x)) + filter, least});
  return reduce_along("max", sums, {3, 4});
}

/// A repeated edge changes neither a window's maximum nor which pixel holds it first.
Values decompose_pool_with_positions(const Decomposition& node) {
  const Value x = node.input(0);
  const Sliding sliding(node);
  const Window window = sliding.place(x, sliding.list("ksize"));
  const auto taps_of = [&](Value image) {
    return regrouped(patches_of(image, window, {}), window, {element_count(window.size), {x, 3}});
  };
  Value positions = flat_positions(x);
  if (!node.property<bool>("include_batch_in_index")) {
    const AxisSize image_size = AxisSize(x, 1) * AxisSize(x, 2) * AxisSize(x, 3);
    positions = node.add("mod", {positions, image_size.value(node.graph())});
  }
  const Value values = taps_of(x);
  const Value best = unsqueeze(values.apply("arg_reduce", {{"kind", "max"}, {"axis", 3}}), {3});
  const auto at_best = [&](Value taps) {
    return node.add("gather_elements", {taps, best}, {{"axis", 3}})
        .apply("squeeze", {{"axes", Shape{3}}});
  };
  return {at_best(values), cast_to(at_best(taps_of(positions)), node.property<DType>("Targmax"))};
}

/// The sum, over the batch and the positions, of each patch times the gradient at its position.
Value decompose_filter_gradient(const Decomposition& node) {
  const DataFormat format(node);
  const Shape shape = constant_integers(node.input(1));
  require(shape.size() == format.rank() && element_count(shape) > 0 && is_known(shape),
          "a filter cannot have shape ", list_text(shape));
  const Window window = Sliding(node).place(node.input(0), shape.slice(0, shape.size() - 2));
  Shape channels_last{0};
  channels_last.append(format.spatial_axes());
  channels_last.push_back(format.order()[1]);
  const Value x = permute(node.input(0), channels_last);
  const std::int64_t inputs = node.property<bool>("depthwise") ? 1 : shape[shape.size() - 2];
  const std::int64_t groups = x.dim(-1) / inputs;
  require(groups > 0 && x.dim(-1) % inputs == 0, "a filter of shape ", shape, " does not fit ",
          x.dim(-1), " channels");
  const std::int64_t taps = element_count(window.size);
  const AxisSize rows = AxisSize(x, 0) * element_count(window.output);
  const Value patches =
      reshape_to(patches_of(x, window, zero_like(x)), {rows, taps, groups, inputs});
  const Value gradient = permute(node.input(2), channels_last);
  const Value by_group = reshape_to(gradient, {rows, groups, AxisSize(gradient, -1) / groups});
  const Value sums =
      node.add("matmul", {permute(patches, {1, 2, 3, 0}), permute(by_group, {1, 0, 2})});
  return reshape(permute(sums, {0, 2, 1, 3}), shape);
}

[[gnu::cold]] OpBuilder& window_op(Registry& registry, const char* name, const char* summary) {
  return registry.op(name, summary)
      .required_property("strides", PropertyKind::integers)
      .property("dilations", PropertyKind::integers)
      .required_property("padding", PropertyKind::string)
      .one_of({"SAME", "VALID", "EXPLICIT"})
      .property("explicit_paddings", PropertyKind::integers)
      .property("data_format", "NHWC")
      .one_of({"NHWC", "NCHW", "NDHWC", "NCDHW"});
}

}  // namespace

OPDOCK_REGISTER(convolution_and_pooling, registry) {
  window_op(registry, "tensorflow.Conv", "convolution, in as many groups as the channels allow")
      .inputs({"x", "filter"})
      .property("depthwise", false)
      .decompose(decompose_forward);
  window_op(registry, "tensorflow.ConvBackpropInput", "The gradient of a convolution's input")
      .inputs({"sizes", "filter", "gradient"})
      .property("depthwise", false)
      .decompose(decompose_input_gradient);
  window_op(registry, "tensorflow.ConvBackpropFilter", "The gradient of a convolution's filter")
      .inputs({"x", "sizes", "gradient"})
      .property("depthwise", false)
      .decompose(decompose_filter_gradient);
  window_op(registry, "tensorflow.Dilation2D", "The maximum of each window plus the filter")
      .inputs({"x", "filter"})
      .decompose(decompose_dilation);
  window_op(registry, "tensorflow.Pool", "pool; a mean leaves the padding out")
      .required_property("ksize", PropertyKind::integers)
      .property("kind", "max")
      .decompose(decompose_pool);
  window_op(registry, "tensorflow.MaxPoolWithArgmax",
            "The maximum of each window, and its row-major position in the image or the batch")
      .outputs(2)
      .required_property("ksize", PropertyKind::integers)
      .at_least(1)
      .property("include_batch_in_index", false)
      .property("Targmax", DType::int64)
      .decompose(decompose_pool_with_positions);
  window_op(registry, "tensorflow.ExtractPatches", "Each window's cells, along the last axis")
      .required_property("ksize", PropertyKind::integers)
      .at_least(1)
      .decompose(decompose_patches);
}

}  // namespace opdock::dialects
