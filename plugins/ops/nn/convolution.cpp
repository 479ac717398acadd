// The convolution primitive: NCHW with any number of spatial axes, as im2col and GEMM on small
// tiles.
#include <algorithm>
#include <array>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/gemm.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <opdock/shapes/window.hpp>
#include <opdock/shapes/window_properties.hpp>

#include "convolution_gradient.hpp"

namespace opdock::ops {
namespace {

void check_channels(const Shape& x, const Shape& w, std::int64_t groups) {
  require(x.size() >= 3 && x.size() == w.size(),
          "expected an input [batch, channels, size...] and weights of the same rank, but got ", x,
          " and ", w);
  require(may_equal(x[1], multiply_dims(w[1], groups)), "the input has ", x[1],
          " channels, but weights of shape ", w, " in ", groups, " group(s) need ",
          multiply_dims(w[1], groups));
  require(!is_known(w[0]) || w[0] % groups == 0, w[0], " output channels do not divide into ",
          groups, " groups");
}

void infer_convolution(const Inference& node) {
  const DType dtype = require_dtype(node.common_dtype(), is_number);
  node.set_output(0, dtype);
  const Type input = node.input(0);
  const Type weights = node.input(1);
  const Shape open = Shape::filled(node.shape(input.ranked ? 0 : 1).size(), unknown_dim);
  const Shape& x = input.ranked ? input.shape : open;
  const Shape& w = weights.ranked ? weights.shape : open;
  check_channels(x, w, node.property<std::int64_t>("groups"));
  if (node.has_input(2)) {
    const Type bias = node.input(2);
    require(!bias.ranked || (bias.shape.size() == 1 && may_equal(bias.shape[0], w[0])),
            "a bias of shape ", bias.shape, " does not fit weights of shape ", w);
  }
  Shape shape{x[0], w[0]};
  shape.append(
      resolve_window(WindowSettings::read(node), x.slice(2, x.size()), filter_size(node, w))
          .output);
  node.set_output(0, dtype, shape);
}

/// The output pixels [first, first + width) of every channel of one image.
struct PixelRun {
  std::int64_t image;
  std::int64_t first;
  std::int64_t width;
};

constexpr std::int64_t in_padding = -1;

/// For each filter tap and each pixel of the run, the offset that it reads within a channel.
Buffer<std::int64_t> tap_offsets(const Window& window, Dims input, const PixelRun& run) {
  const std::size_t rank = input.size();
  const Shape output_strides = strides_of(window.output);
  Buffer<std::int64_t> offsets(multiply_dims(element_count(window.size), run.width));
  for (std::int64_t pixel = 0; pixel < run.width; ++pixel) {
    Shape corner = Shape::filled(rank, 0);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const std::int64_t index = (run.first + pixel) / output_strides[axis] % window.output[axis];
      corner[axis] = (index * window.strides[axis]) - window.pad_begin[axis];
    }
    Shape tap = Shape::filled(rank, 0);
    std::int64_t slot = pixel;
    do {
      std::int64_t offset = 0;
      for (std::size_t axis = 0; axis < rank && offset != in_padding; ++axis) {
        const std::int64_t index = corner[axis] + (tap[axis] * window.dilations[axis]);
        offset = index >= 0 && index < input[axis] ? (offset * input[axis]) + index : in_padding;
      }
      offsets[slot] = offset;
      slot += run.width;
    } while (next_index(tap, window.size));
  }
  return offsets;
}

/// For each group, builds the im2col panel [channels * taps, pixels] of the run, and multiplies the
/// group's filters by it.
template <class T>
void convolve_run(const Call& call, const Buffer<std::int64_t>& offsets, const PixelRun& run) {
  const TensorView x = call.input(0);
  const TensorView w = call.input(1);
  const TensorView output = call.output(0);
  const T* bias = call.has_input(2) ? call.input(2).data_as<T>() : nullptr;
  const auto groups = call.property<std::int64_t>("groups");
  const std::int64_t filters = w.dims()[0];
  const std::int64_t channels = w.dims()[1];
  const std::int64_t depth = w.size() / filters;
  const std::int64_t input_pixels = element_count(x.dims().subspan(2));
  const std::int64_t output_pixels = element_count(output.dims().subspan(2));

  const T* source = x.data_as<T>() + (run.image * x.dims()[1] * input_pixels);
  T* target = output.data_as<T>() + (run.image * filters * output_pixels) + run.first;
  Buffer<T> panel(depth * run.width);
  for (std::int64_t filter = 0; filter < filters; ++filter) {
    if (filter % (filters / groups) == 0) {
      T* slot = panel.data();
      for (std::int64_t channel = 0; channel < channels; ++channel, source += input_pixels) {
        for (const std::int64_t offset : offsets) {
          *slot++ = offset == in_padding ? T{0} : source[offset];
        }
      }
    }
    std::array<GemmAccumulator<T>, panel_width> sums;
    sums.fill(bias != nullptr ? bias[filter] : T{0});
    gemv_accumulate(w.data_as<T>() + (filter * depth), 1, panel.data(), run.width, depth, run.width,
                    sums.data());
    std::copy_n(sums.begin(), run.width, target + (filter * output_pixels));
  }
}

void run_convolution(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView w = call.input(1);
  if (call.output(0).size() == 0) {
    return;
  }
  const Dims spatial = x.dims().subspan(2);
  const Window window = resolve_window(WindowSettings::read(call), spatial, w.dims().subspan(2));
  const std::int64_t pixels = element_count(window.output);
  const std::int64_t runs = divide_rounding_up(pixels, panel_width);
  const auto convolve_runs = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t first = task % runs * panel_width;
      const PixelRun run{task / runs, first, std::min(panel_width, pixels - first)};
      // Weights with no channels hold nothing, however large their window.
      const auto offsets =
          w.size() > 0 ? tap_offsets(window, spatial, run) : Buffer<std::int64_t>();
      dispatch<Numbers>(x.dtype(),
                        [&]<class T>() { convolve_run<GemmElement<T>>(call, offsets, run); });
    }
  };
  call.threads().parallel_for(x.dims()[0] * runs, grain_for(w.size() * panel_width), convolve_runs);
}

}  // namespace

OPDOCK_REGISTER(convolution, registry) {
  with_window_properties(registry.op("convolution",
                                     "Cross-correlates x [batch, in, size...] with "
                                     "w [out, in / groups, window...]"))
      .inputs({"x", "w", "bias?"})
      .property("groups", 1)
      .at_least(1)
      .property("window", PropertyKind::integers)
      .at_least(1)
      .infer(infer_convolution)
      .kernel(widen_halves(run_convolution))
      .gradient(convolution_gradient);
}

}  // namespace opdock::ops
