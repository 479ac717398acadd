// Transposed convolution (deconvolution): a GEMM gives each input pixel's window, and col2im adds
// the windows into the image.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/gemm.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/integer_list.hpp>
#include <opdock/shapes/sizes.hpp>
#include <opdock/shapes/transposed_window.hpp>
#include <opdock/shapes/window_properties.hpp>

#include "convolution_gradient.hpp"

namespace opdock::ops {
namespace {

/// [batch, channels] and the sizes of the image. Input `index`, if there is one, gives those, and
/// may begin with the other two.
Shape image_shape(const Inference& node, std::size_t index, Shape leading, const Shape& grid,
                  const Shape& window) {
  const TransposedWindowSettings settings(node, window);
  if (!node.has_input(index)) {
    leading.append(settings.from_grid(grid).image);
    return leading;
  }
  Shape sizes = IntegerList::of_input(node, index, "the image's sizes").dims();
  if (sizes.size() == window.size() + 2) {
    require(std::ranges::equal(sizes.slice(0, 2), leading, may_equal), "the sizes ", sizes,
            " do not fit the batch and the channels, ", leading);
    sizes = sizes.slice(2, sizes.size());
  }
  leading.append(settings.over_image(grid, sizes).image);
  return leading;
}

void infer_col2im(const Inference& node) {
  const DType dtype = require_dtype(node.dtype(0), is_number);
  const auto window = node.property<Shape>("window");
  node.set_output(0, dtype, Shape::filled(window.size() + 2, unknown_dim));
  const Shape columns = node.shape(0);
  const std::int64_t taps = element_count(window);
  require(columns.size() >= 3 && (!is_known(columns[1]) || columns[1] % taps == 0),
          "expected [batch, channels * ", taps, ", positions...], but got shape ", columns);
  const Shape leading{columns[0], is_known(columns[1]) ? columns[1] / taps : unknown_dim};
  node.set_output(0, dtype,
                  image_shape(node, 1, leading, columns.slice(2, columns.size()), window));
}

/// Adds what one tap holds for each position into one channel of the image.
template <class T>
struct TapAdder {
  void add(const T* source, T* target) {
    const Window& window = geometry.window;
    for (std::size_t axis = 0; axis < tap.size(); ++axis) {
      const std::int64_t stride = window.strides[axis];
      const std::int64_t offset = (tap[axis] * window.dilations[axis]) - window.pad_begin[axis];
      const auto first_from = [&](std::int64_t pixel) {
        return divide_rounding_up(std::max<std::int64_t>(pixel - offset, 0), stride);
      };
      const std::int64_t first = first_from(0);
      counts[axis] = std::min(window.output[axis], first_from(geometry.image[axis])) - first;
      if (counts[axis] <= 0) {
        return;
      }
      source += first * grid_strides[axis];
      target += ((first * stride) + offset) * image_strides[axis];
    }
    add_from(0, source, target);
  }

  void add_from(std::size_t axis, const T* __restrict source, T* __restrict target) const {
    const bool has_rows = axis + 1 < tap.size();
    const std::int64_t rows = has_rows ? counts[axis] : 1;
    const std::int64_t source_step = grid_strides[axis];
    const std::int64_t target_step = geometry.window.strides[axis] * image_strides[axis];
    const bool recurses = axis + 2 < tap.size();
    const std::int64_t count = counts.back();
    const std::int64_t stride = geometry.window.strides.back();
    for (std::int64_t row = 0; row < rows; ++row) {
      const T* from = source + (row * source_step);
      T* to = target + (row * target_step);
      if (recurses) {
        add_from(axis + 1, from, to);
      } else if (stride == 1) {
        std::transform(from, from + count, to, to, std::plus<T>());
      } else {
        for (std::int64_t position = 0; position < count; ++position) {
          to[position * stride] += from[position];
        }
      }
    }
  }

  const TransposedWindow& geometry;
  Shape grid_strides = strides_of(geometry.window.output);
  Shape image_strides = strides_of(geometry.image);
  Shape tap = Shape::filled(geometry.image.size(), 0);
  /// Of the positions along each axis whose tap falls on the image.
  Shape counts = tap;
};

template <class T>
void add_windows(const Call& call, const TransposedWindow& geometry, std::int64_t begin,
                 std::int64_t end) {
  const std::int64_t positions = element_count(geometry.window.output);
  const std::int64_t pixels = element_count(geometry.image);
  const T* source =
      call.input(0).data_as<T>() + (begin * element_count(geometry.window.size) * positions);
  TapAdder<T> adder{geometry};
  for (std::int64_t plane = begin; plane < end; ++plane) {
    T* target = call.output(0).data_as<T>() + (plane * pixels);
    std::fill_n(target, pixels, T{0});
    do {
      adder.add(source, target);
      source += positions;
    } while (positions > 0 && next_index(adder.tap, geometry.window.size));
  }
}

void run_col2im(const Call& call) {
  const TensorView columns = call.input(0);
  const TensorView output = call.output(0);
  if (output.size() == 0) {
    return;
  }
  const Shape grid = columns.dims().subspan(2);
  const TransposedWindowSettings settings(call, call.property<Shape>("window"));
  const TransposedWindow geometry = call.has_input(1)
                                        ? settings.over_image(grid, output.dims().subspan(2))
                                        : settings.from_grid(grid);
  const std::int64_t planes = output.dim(0) * output.dim(1);
  const auto fill_planes = [&](std::int64_t begin, std::int64_t end) {
    dispatch<Numbers>(columns.dtype(),
                      [&]<class T>() { add_windows<GemmElement<T>>(call, geometry, begin, end); });
  };
  call.threads().parallel_for(planes, grain_for((columns.size() + output.size()) / planes),
                              fill_planes);
}

/// [batch, out * taps, positions...]. Sizes come from the weights or are computed in the graph, so
/// those of x may vary.
Value window_columns(Value x, Value w, std::int64_t groups) {
  const Graph graph = x.graph();
  const Shape weights = w.known_shape();
  const std::int64_t depth = weights[0] / groups;
  const std::int64_t rows = element_count(weights.slice(1, weights.size()));
  const auto batch_and = [&](const Shape& sizes, Value last) {
    return concat({x.apply("shape_of", {{"end", 1}}), graph.integers(sizes), last});
  };
  const Value grid = x.apply("shape_of", {{"start", 2}});
  const Value positions = grid.apply("reduce", {{"kind", "prod"}, {"keep_dims", true}});
  const Value filters = permute(reshape(w, {groups, depth, rows}), {0, 2, 1});
  const Value pixels = graph.add("reshape", {x, batch_and({groups, depth}, positions)});
  return graph.add("reshape", {graph.add("matmul", {filters, pixels}),
                               batch_and({multiply_dims(groups, rows)}, grid)});
}

void infer_transposed_convolution(const Inference& node) {
  const DType dtype = require_dtype(node.dtype(0), is_number);
  node.set_output(0, dtype);
  for (const std::size_t index : {1, 2}) {
    if (node.has_input(index)) {
      require(node.dtype(index) == dtype, "the inputs must have one dtype, but got ", dtype,
              " and ", node.dtype(index));
    }
  }
  const Shape w = node.known_shape(1);
  const Shape x = node.input(0).ranked ? node.shape(0) : Shape::filled(w.size(), unknown_dim);
  const auto groups = node.property<std::int64_t>("groups");
  require(w.size() >= 3 && x.size() == w.size() && may_equal(x[1], w[0]),
          "expected an input [batch, in, size...] and weights [in, out / groups, window...], but "
          "got ",
          x, " and ", w, " with the channels first");
  require(w[0] % groups == 0, w[0], " input channels do not divide into ", groups, " groups");
  const Shape window = w.slice(2, w.size());
  const auto declared = node.property_or<Shape>("window", window);
  require(declared == window, "the window is ", declared, ", but that of the weights is ", window);
  const std::int64_t channels = multiply_dims(w[1], groups);
  if (node.has_input(2) && node.input(2).ranked) {
    require(may_equal(element_count(node.shape(2)), channels), "a bias of shape ", node.shape(2),
            " does not fit ", channels, " output channels");
  }
  node.set_output(0, dtype, Shape::filled(w.size(), unknown_dim));
  node.set_output(0, dtype, image_shape(node, 3, {x[0], channels}, x.slice(2, x.size()), window));
}

Value decompose_transposed_convolution(const Decomposition& node) {
  const Value x = node.input(0);
  const Shape w = node.input(1).known_shape();
  const auto groups = node.property<std::int64_t>("groups");
  const Shape window = w.slice(2, w.size());
  Properties placement = node.properties();
  std::erase_if(placement, [](const NamedProperty& property) {
    return property.name == "groups" || property.name == "window";
  });
  placement.push_back({"window", window});
  const Value image =
      node.add("col2im", {window_columns(x, node.input(1), groups), node.input(3)}, placement);
  if (!node.input(2)) {
    return image;
  }
  Shape per_channel = Shape::filled(w.size() - 1, 1);
  per_channel[0] = multiply_dims(w[1], groups);
  return image + reshape(node.input(2), per_channel);
}

[[gnu::cold]] OpBuilder& with_transposed_window_properties(OpBuilder& op) {
  with_window_properties(op).property("output_padding", PropertyKind::integers).at_least(0);
  return op.property("output_shape", PropertyKind::integers).at_least(0);
}

}  // namespace

OPDOCK_REGISTER(transposed_convolution, registry) {
  with_transposed_window_properties(
      registry.op("col2im",
                  "Adds windows [batch, channels * taps, positions...] into an image: the one "
                  "they cover, or one of the given sizes, padded as for a convolution of it"))
      .inputs({"columns", "sizes?"})
      .required_property("window", PropertyKind::integers)
      .at_least(1)
      .infer(infer_col2im)
      .kernel(widen_halves(run_col2im))
      .gradient(col2im_gradient);
  with_transposed_window_properties(
      registry.op(
          "transposed_convolution",
          "Deconvolves x [batch, in, size...] by w [in, out / groups, window...]; with sizes, "
          "the gradient of a convolution of an input of those sizes"))
      .inputs({"x", "w", "bias?", "sizes?"})
      .property("groups", 1)
      .at_least(1)
      .property("window", PropertyKind::integers)
      .at_least(1)
      .infer(infer_transposed_convolution)
      .decompose(decompose_transposed_convolution)
      .gradient(transposed_convolution_gradient);
}

}  // namespace opdock::ops
