// Max pooling of int8 in NHWC. The input is padded with its lowest value.
#include <algorithm>
#include <array>
#include <opdock/kernels/work_limits.hpp>

#include "conv/convolution.hpp"
#include "conv/patches.hpp"
#include "int8_input.hpp"
#include "layers.hpp"

namespace opdock::cpu::quantized {
namespace {

Plan plan_int8_pool(const Inference& inference, Window window, const QuantizedKernels& kernels) {
  const Shape input = inference.shape(0);
  const Index channels = input.back();
  if (element_count(inference.output(0).shape) == 0) {
    return {[](const Call& /*call*/) {}};
  }
  // In ceil mode the last window may overhang the padding.
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) {
    const Index end =
        ((window.output[axis] - 1) * window.strides[axis]) + window_span(window, axis);
    window.pad_end[axis] = std::max<Index>(end - window.pad_begin[axis] - input[axis + 1], 0);
  }
  const std::uint8_t flip = inference.dtype(0) == DType::int8 ? 128 : 0;
  Int8Input staged(input, strides_of(input), window.pad_begin, window.pad_end, {&kernels, flip},
                   channels % (kernels.lanes * step_depth) != 0);
  window.pad_begin = window.pad_end = Shape::filled(window.size.size(), 0);
  const Patches patches(staged.shape(), window);
  staged.set_reach(patches.tap_offsets().back() + channels, true);
  const auto run = [=, &kernels](const Call& call) {
    const Int8Input::Source source = staged.prepare(call, flip);
    const Index taps = std::ssize(patches.tap_offsets());
    const auto pool_pixels = [&](Index begin, Index end) {
      Int8Input::Reader reader(source, patches.corners(), end);
      std::array<Index, 128> corners;
      StopCheck stop;
      for (Index first = begin; first < end; first += std::ssize(corners)) {
        const Index count = std::min(std::ssize(corners), end - first);
        const std::uint8_t* data = reader.locate(first, count, corners.data());
        kernels.max_pool({data, corners.data(), count, patches.tap_offsets().data(), taps, channels,
                          flip, call.output(0).data_as<std::uint8_t>() + (first * channels)});
        stop.after(count * channels);
      }
    };
    call.threads().parallel_for(element_count(patches.corners().dims),
                                grain_for(taps * divide_rounding_up(channels, kernels.lanes)),
                                pool_pixels);
  };
  return {run, staged.scratch_bytes()};
}

}  // namespace

void claim_int8_pool(Node node, Target target, NhwcLayout& layout) {
  // The portable kernel takes a wider window one axis at a time, and few channels need no permute.
  constexpr Index max_taps = 256;
  constexpr Index min_channels = 16;
  const Value input = node.input(0);
  const auto size = node.property<Shape>("window");
  if (!is_8_bit(input.dtype()) || node.property<std::string_view>("kind") != "max" ||
      !has_moderate_window(node, size) || element_count(size) > max_taps ||
      (!is_stored_as_nhwc(input) && input.shape()[1] < min_channels)) {
    return;
  }
  WindowSettings settings = WindowSettings::read(node.properties());
  settings.ceil_mode = node.property<bool>("ceil_mode");
  const auto window = [=](const Shape& shape) {
    return resolve_window(settings, shape.slice(1, shape.size() - 1), size);
  };
  Kernel kernel;
  kernel.infer = [window](const Inference& inference) {
    const Shape shape = inference.shape(0);
    inference.set_output(0, inference.dtype(0),
                         layer_shape(shape, shape.back(), window(shape).output, shape.back()));
  };
  kernel.plan = [window, target](const Inference& inference) {
    return plan_int8_pool(inference, window(inference.shape(0)), *target.integers);
  };
  const Values results = input.graph().add_compiled("int8_pool", std::move(kernel),
                                                    {layout.to_nhwc(input, input.rank())}, node);
  Graph::replace(node.output(), layout.to_nchw(results.front()));
}

}  // namespace opdock::cpu::quantized
