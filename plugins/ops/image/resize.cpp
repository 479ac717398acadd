// The resize primitive. Interpolation is separable, so it takes one axis after another;
// nearest-neighbour resizing is a single pass.
#include <algorithm>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/interpolation.hpp>
#include <opdock/shapes/resize_taps.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>
#include <utility>
#include <vector>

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

/// A row spans the last axis that changes and all axes after it. One that reads the same pixels as
/// the row before it is copied from that.
template <class T>
void pick_rows(const Call& call, const std::vector<AxisTaps>& taps, std::size_t last) {
  const Dims dims = call.output(0).dims();
  const Shape strides = strides_of(call.input(0).dims());
  const AxisSplit split(dims, last);
  const std::int64_t length = split.extent * split.inner;
  const auto source_of = [&](std::int64_t row) {
    const T* source = call.input(0).data_as<T>();
    for (std::size_t axis = last; axis-- > 0; row /= dims[axis]) {
      const std::int64_t pixel = row % dims[axis];
      source += strides[axis] * (taps[axis].is_identity ? pixel : taps[axis].indices[pixel]);
    }
    return source;
  };
  const auto pick = [&](std::int64_t begin, std::int64_t end) {
    const T* previous = nullptr;
    for (std::int64_t row = begin; row < end; ++row) {
      const T* source = source_of(row);
      T* target = call.output(0).data_as<T>() + (row * length);
      if (std::exchange(previous, source) == source) {
        std::copy_n(target - length, length, target);
      } else if (split.inner == 1) {
        std::ranges::transform(taps[last].indices, target,
                               [source](std::int64_t pixel) { return source[pixel]; });
      } else {
        for (const std::int64_t pixel : taps[last].indices) {
          target = std::copy_n(source + (pixel * split.inner), split.inner, target);
        }
      }
    }
  };
  call.threads().parallel_for(split.outer, grain_for(length), pick);
}

/// Interpolates a tensor [outer, extent, inner] along its middle axis.
template <class T>
class AxisPass {
 public:
  AxisPass(const AxisTaps& taps, const AxisSplit& split)
      : pixels_(taps.indices.data()),
        weights_(taps.weights.begin(), taps.weights.end()),
        width_(taps.width),
        length_(std::ssize(taps.indices) / taps.width),
        split_(split) {}

  std::int64_t output_size() const { return split_.outer * length_ * split_.inner; }

  void run(Threads threads, const T* x, T* y) const {
    const bool along_rows = split_.inner == 1;
    const std::int64_t rows = along_rows ? split_.outer : split_.outer * length_;
    const auto blend = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        if (along_rows) {
          blend_pixels(x + (row * split_.extent), y + (row * length_));
        } else {
          blend_rows(x + (row / length_ * split_.extent * split_.inner), row % length_,
                     y + (row * split_.inner));
        }
      }
    };
    threads.parallel_for(rows, grain_for(output_size() / rows), blend);
  }

 private:
  // Both loops take two taps at a time, since a filter reaches equally far to both sides.
  void blend_pixels(const T* source, T* __restrict target) const {
    for (std::int64_t pair = 0; pair < width_; pair += 2) {
      for (std::int64_t pixel = 0, tap = pair; pixel < length_; ++pixel, tap += width_) {
        const T sum =
            (weights_[tap] * source[pixels_[tap]]) + (weights_[tap + 1] * source[pixels_[tap + 1]]);
        target[pixel] = pair == 0 ? sum : target[pixel] + sum;
      }
    }
  }

  void blend_rows(const T* source, std::int64_t pixel, T* __restrict target) const {
    const std::int64_t count = split_.inner;
    std::fill_n(target, count, T{});
    for (std::int64_t tap = pixel * width_; tap < (pixel + 1) * width_; tap += 2) {
      const T* first = source + (pixels_[tap] * count);
      const T* second = source + (pixels_[tap + 1] * count);
      const T first_weight = weights_[tap];
      const T second_weight = weights_[tap + 1];
      for (std::int64_t index = 0; index < count; ++index) {
        target[index] += (first_weight * first[index]) + (second_weight * second[index]);
      }
    }
  }

  const std::int64_t* pixels_;
  Buffer<T> weights_;
  std::int64_t width_;
  std::int64_t length_;
  AxisSplit split_;
};

/// Shrinks first and grows last. The last axis does not vectorize, so it is taken when the tensor
/// is smallest.
Shape pass_order(Dims changed, Dims input, Dims output) {
  Shape order;
  std::size_t shrinking = 0;
  for (const std::int64_t axis : changed) {
    order.insert(shrinking, axis);
    shrinking += output[axis] < input[axis] ? 1 : 0;
  }
  return order;
}

/// A plane spans the axes from the first changed one on. Finishing one plane before the next
/// keeps the results of its passes in the cache.
template <class T>
void interpolate_planes(const Call& call, const std::vector<AxisTaps>& taps, Dims changed,
                        const T* x, T* y) {
  const Dims input = call.input(0).dims();
  const Dims output = call.output(0).dims();
  const auto first = static_cast<std::size_t>(changed.front());
  Shape plane = input.subspan(first);
  const std::int64_t input_size = element_count(plane);
  std::vector<AxisPass<T>> passes;
  std::int64_t buffer_size = 0;
  for (const std::int64_t axis : pass_order(changed, input, output)) {
    buffer_size = passes.empty() ? 0 : std::max(buffer_size, element_count(plane));
    passes.emplace_back(taps[axis], AxisSplit(plane, axis - first));
    plane[axis - first] = output[axis];
  }
  const std::int64_t output_size = element_count(plane);
  const auto run_planes = [&](std::int64_t begin, std::int64_t end) {
    const Tensor buffers(dtype_of<T>, {passes.size() > 2 ? 2 : 1, buffer_size});
    for (std::int64_t index = begin; index < end; ++index) {
      const T* source = x + (index * input_size);
      for (std::size_t pass = 0; pass < passes.size(); ++pass) {
        T* target = pass + 1 == passes.size() ? y + (index * output_size)
                                              : buffers.data<T>() + (pass % 2 * buffer_size);
        passes[pass].run(call.threads(), source, target);
        source = target;
      }
    }
  };
  call.threads().parallel_for(element_count(input.first(first)), grain_for(output_size),
                              run_planes);
}

void extrapolate(const Call& call, std::size_t axis, Dims pixels) {
  const TensorView output = call.output(0);
  const AxisSplit split(output.dims(), axis);
  const Tensor value =
      Tensor::of(call.property<double>("extrapolation_value")).cast(output.dtype());
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    for (const std::int64_t pixel : pixels) {
      fill_elements(output, ((outer * split.extent) + pixel) * split.inner, split.inner, value);
    }
  }
}

void resample(const Call& call, const std::vector<AxisTaps>& taps) {
  Shape changed;
  for (std::size_t axis = 0; axis < taps.size(); ++axis) {
    if (!taps[axis].is_identity) {
      changed.push_back(static_cast<std::int64_t>(axis));
    }
  }
  if (changed.empty()) {
    call.output(0).copy_from(call.input(0));
  } else if (interpolation_of(call) == Interpolation::nearest) {
    dispatch_size(call.input(0).dtype(),
                  [&]<class T>() { pick_rows<T>(call, taps, changed.back()); });
  } else {
    compute_in_floats(
        call, [&](const auto* x, auto* y) { interpolate_planes(call, taps, changed, x, y); });
  }
  for (const std::int64_t axis : changed) {
    if (!taps[axis].outside.empty()) {
      extrapolate(call, axis, taps[axis].outside);
    }
  }
}

void run_resize(const Call& call) {
  const auto list = [&](std::size_t index) {
    return call.has_input(index) ? call.input(index) : TensorView();
  };
  resample(call, resize_taps(call, call.input(0).dims(), list(scales_input), list(sizes_input),
                             list(region_input)));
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
  return {[taps = resize_taps(node, input, list(scales_input), list(sizes_input),
                              list(region_input))](const Call& call) { resample(call, taps); }};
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
