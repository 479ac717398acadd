// Max pooling's indices, its gradient, and unpooling.
#include <algorithm>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/window.hpp>
#include <opdock/shapes/window_properties.hpp>

namespace opdock::ops {
namespace {

void infer_max_pool_indices(const Inference& node) {
  require_dtype(node.dtype(0), is_number);
  node.set_output(0, DType::int64,
                  Shape::filled(node.property<Dims>("window").size() + 2, unknown_dim));
  Shape shape = node.shape(0);
  std::ranges::copy(pool_window(node, shape).output, shape.begin() + 2);
  node.set_output(0, DType::int64, shape);
}

/// The taps that fall on the input, of a window along all axes but the last, as offsets of lines.
void list_window_lines(Dims sizes, const Window& window, Dims pixel, Buffer<std::int64_t>& lines) {
  lines.assign(1, 0);
  std::int64_t step = sizes.back();
  for (std::size_t axis = sizes.size() - 1; axis-- > 0; step *= sizes[axis]) {
    const std::int64_t start = (pixel[axis] * window.strides[axis]) - window.pad_begin[axis];
    const std::int64_t first = taps_before(window, axis, start, 0);
    const std::int64_t taps = taps_before(window, axis, start, sizes[axis]) - first;
    const std::int64_t earlier = std::ssize(lines);
    lines.resize(earlier * taps);
    for (std::int64_t tap = taps; tap-- > 0;) {
      const std::int64_t offset = (start + ((first + tap) * window.dilations[axis])) * step;
      for (std::int64_t line = 0; line < earlier; ++line) {
        lines[(tap * earlier) + line] = lines[line] + offset;
      }
    }
  }
}

/// For each window of one line of the output, the row-major position of its first maximum, or -1 if
/// it holds only padding.
template <class T>
void find_window_maxima(const std::byte* channel, std::int64_t width, const Window& window,
                        Dims lines, std::int64_t* positions, StopCheck& stop) {
  const auto* image = reinterpret_cast<const T*>(channel);
  const std::size_t axis = window.size.size() - 1;
  const std::int64_t span = window_span(window, axis);
  const std::int64_t step = window.dilations[axis];
  const std::int64_t stride = window.strides[axis];
  const std::int64_t size = window.size[axis];
  const std::int64_t pad = window.pad_begin[axis];
  for (std::int64_t pixel = 0, count = window.output[axis]; pixel < count; ++pixel) {
    const std::int64_t start = (pixel * stride) - pad;
    const std::int64_t first = start >= 0 ? 0 : taps_before(window, axis, start, 0);
    const std::int64_t last =
        start <= width - span ? size : taps_before(window, axis, start, width);
    stop.after((std::ssize(lines) * (last - first)) + 1);
    if (lines.empty() || first >= last) {
      positions[pixel] = -1;
      continue;
    }
    std::int64_t position = lines[0] + start + (first * step);
    T best = image[position];
    for (const std::int64_t line : lines) {
      for (std::int64_t tap = first; tap < last; ++tap) {
        const std::int64_t at = line + start + (tap * step);
        // A mask, since a branch would be mispredicted.
        const std::int64_t wins = -static_cast<std::int64_t>(!(image[at] <= best) && !is_nan(best));
        position += (at - position) & wins;
        best = image[position];
      }
    }
    positions[pixel] = position;
  }
}

Shape column_major_strides(Dims sizes) {
  Shape strides;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    strides.push_back(element_count(sizes.first(axis)));
  }
  return strides;
}

void run_max_pool_indices(const Call& call) {
  const TensorView x = call.input(0);
  const Dims sizes = x.dims().subspan(2);
  const Window window = pool_window(call, x.dims());
  const Shape numbering =
      call.property<bool>("column_major") ? column_major_strides(sizes) : strides_of(sizes);
  const std::int64_t pixels = element_count(sizes);
  const std::int64_t windows = element_count(window.output);
  const bool renumbers = call.property<bool>("column_major");
  const Dims rows = Dims(window.output).first(sizes.size() - 1);
  const std::int64_t width = window.output.back();
  auto* search = find_window_maxima<float>;
  dispatch<Numbers>(x.dtype(), [&]<class T>() { search = find_window_maxima<T>; });
  const auto search_channels = [&](std::int64_t begin, std::int64_t end) {
    StopCheck stop;
    Buffer<std::int64_t> lines;
    std::int64_t* output = call.output(0).data<std::int64_t>() + (begin * windows);
    for (std::int64_t channel = begin; channel < end; ++channel) {
      const std::byte* image = x.bytes() + (channel * pixels * size_of(x.dtype()));
      Shape row = Shape::filled(rows.size(), 0);
      do {
        list_window_lines(sizes, window, row, lines);
        search(image, sizes.back(), window, lines, output, stop);
        output = std::transform(output, output + width, output, [&](std::int64_t best) {
          return best < 0
                     ? -1
                     : (channel * pixels) + (renumbers ? offset_of(best, sizes, numbering) : best);
        });
      } while (next_index(row, rows));
    }
  };
  call.threads().parallel_for(windows > 0 ? call.output(0).size() / windows : 0,
                              grain_for(8 * pixels), search_channels);
}

void infer_max_pool_gradient(const Inference& node) {
  require_dtype(node.common_dtype(), is_float);
  node.set_output(0, node.input(0).without_contents());
  Shape pooled = node.shape(0);
  std::ranges::copy(pool_window(node, pooled).output, pooled.begin() + 2);
  require(std::ranges::equal(node.shape(1), pooled, may_equal), "the gradient must have shape ",
          pooled, ", not ", node.shape(1));
}

Value decompose_max_pool_gradient(const Decomposition& node) {
  const Value x = node.input(0);
  return scatter_add_flat(node.input(1), x.apply("max_pool_indices", node.properties()),
                          x.known_shape());
}

/// A window that holds only padding has the index -1, and reads the zero at the end.
Values gradient_of_max_pool_gradient(const Backward& node) {
  const Value pixels = node.add("pad", {flattened(node.grad(0)), node.graph().integers({0, 1})});
  return {{}, gather(pixels, node.input(0).apply("max_pool_indices", node.properties()))};
}

/// The window of the pooling that gave `pooled`. Its `output` is the smallest size of the input.
Window undone_window(const PropertyReader& properties, Dims pooled) {
  const auto size = properties.property<Dims>("window");
  require(pooled.size() == size.size() + 2, "a window of ", size.size(),
          " axes does not fit an input of shape ", Shape(pooled));
  Window window = resolve_window({.strides = properties.property_or<Shape>("strides", {}),
                                  .dilations = {},
                                  .pads = properties.property_or<Shape>("pads", {})},
                                 Shape::filled(size.size(), unknown_dim), size);
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    if (const std::int64_t count = pooled[axis + 2]; count > 0) {
      window.output[axis] = add_dims(multiply_dims(count - 1, window.strides[axis]), size[axis]) -
                            add_dims(window.pad_begin[axis], window.pad_end[axis]);
      require(window.output[axis] >= 0, "the pads are larger than the unpooled tensor");
    } else {
      window.output[axis] = count == 0 ? 0 : unknown_dim;
    }
  }
  return window;
}

void infer_max_unpool(const Inference& node) {
  const DType dtype = require_dtype(node.dtype(0), is_number);
  node.set_output(0, dtype, Shape::filled(node.property<Dims>("window").size() + 2, unknown_dim));
  Shape shape = node.shape(0);
  require(node.dtype(1) == DType::int64 && std::ranges::equal(node.shape(1), shape, may_equal),
          "expected int64 indices of shape ", shape, ", but got ", node.input(1));
  std::ranges::copy(undone_window(node, shape).output, shape.begin() + 2);
  if (node.has_input(2)) {
    const Shape wanted = node.constant(2).to_vector<std::int64_t>();
    require(wanted.size() == shape.size() && is_known(wanted) && may_equal(wanted[0], shape[0]) &&
                may_equal(wanted[1], shape[1]),
            "cannot unpool ", node.shape(0), " to ", list_text(wanted));
    shape = wanted;
  }
  node.set_output(0, dtype, shape);
}

/// Whether each index lies in its own window, when read as a flat index into this shape.
bool lie_in_their_windows(TensorView indices, const Window& window, Dims shape) {
  Shape pixel = Shape::filled(shape.size(), 0);
  StopCheck stop;
  for (std::int64_t index : indices.values<std::int64_t>()) {
    stop.after(1);
    for (std::size_t axis = window.size.size(); axis-- > 0; index /= shape[axis + 2]) {
      const std::int64_t start = (pixel[axis + 2] * window.strides[axis]) - window.pad_begin[axis];
      const std::int64_t tap = shape[axis + 2] > 0 ? (index % shape[axis + 2]) - start : -1;
      if (tap < 0 || tap >= window.size[axis]) {
        return false;
      }
    }
    if (index != (pixel[0] * shape[1]) + pixel[1]) {
      return false;
    }
    next_index(pixel, indices.dims());
  }
  return true;
}

/// The shape that the flat indices refer to. MaxPool's refer to its input, which is our output.
/// ONNX also admits indices into the smallest possible input, which is then padded at its ends.
Shape numbered_shape(const Call& call) {
  const Dims output = call.output(0).dims();
  const Window window = undone_window(call, call.input(0).dims());
  Shape smallest = output.first(2);
  smallest.append(window.output);
  const bool is_padded = smallest != Shape(output) &&
                         std::ranges::equal(smallest, output, std::less_equal()) &&
                         !lie_in_their_windows(call.input(1), window, output) &&
                         lie_in_their_windows(call.input(1), window, smallest);
  return is_padded ? smallest : Shape(output);
}

void run_max_unpool(const Call& call) {
  const TensorView output = call.output(0);
  const Shape numbered = numbered_shape(call);
  const Shape strides = strides_of(output.dims());
  const std::int64_t pixels = element_count(numbered);
  const bool is_padded = pixels != output.size();
  std::fill_n(output.bytes(), output.byte_size(), std::byte{});
  dispatch_size(output.dtype(), [&]<class T>() {
    const T* value = call.input(0).data_as<T>();
    T* target = output.data_as<T>();
    StopCheck stop;
    for (const std::int64_t index : call.input(1).values<std::int64_t>()) {
      stop.after(1);
      require(index >= 0 && index < pixels, "index ", index, " is out of range for shape ",
              numbered);
      target[is_padded ? offset_of(index, numbered, strides) : index] = *value++;
    }
  });
}

/// Unpools the positions 1, 2, 3, ... to learn which input each output element came from.
Value max_unpool_gradient(const Backward& node) {
  const Shape shape = node.input(0).known_shape();
  const auto number = [&](std::int64_t value) { return node.graph().constant(Tensor::of(value)); };
  const Value ordinals =
      reshape(node.add("range", {number(1), number(element_count(shape) + 1), number(1)}), shape);
  const Value kept =
      node.add("max_unpool", {ordinals, node.input(1), node.input(2)}, node.properties());
  return scatter_add_flat(node.grad(0), kept - 1, shape);
}

OpBuilder& with_maximum_properties(OpBuilder& op) {
  op.required_property("window", PropertyKind::integers).at_least(1);
  return with_window_properties(op).property("ceil_mode", false);
}

}  // namespace

OPDOCK_REGISTER(pool_indices, registry) {
  with_maximum_properties(
      registry.op("max_pool_indices", "The flat position in x of the first maximum of each window"))
      .property("column_major", false)
      .infer(infer_max_pool_indices)
      .kernel(widen_halves(run_max_pool_indices))
      .zero_gradient();
  with_maximum_properties(registry.op("max_pool_gradient",
                                      "Adds the gradient of each window to its first maximum in x"))
      .inputs({"x", "gradient"})
      .infer(infer_max_pool_gradient)
      .decompose(decompose_max_pool_gradient)
      .gradient(gradient_of_max_pool_gradient);
  registry.op("max_unpool", "Zeros, with x at the positions that max_pool_indices gave")
      .inputs({"x", "indices", "shape?"})
      .required_property("window", PropertyKind::integers)
      .at_least(1)
      .property("strides", PropertyKind::integers)
      .property("pads", PropertyKind::integers)
      .infer(infer_max_unpool)
      .kernel(run_max_unpool)
      .gradient(max_unpool_gradient);
}

}  // namespace opdock::ops
