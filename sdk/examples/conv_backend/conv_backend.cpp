// A backend that claims 2-D float32 convolutions, with any padding, and fuses the ReLU after each.
#include <cstdint>
#include <opdock/fusion/clamp.hpp>
#include <opdock/plugin.hpp>
#include <opdock/shapes/window.hpp>

namespace {

using namespace opdock;

/// One output pixel, from one NCHW image and the filter of one output channel.
float dot(const float* image, Dims x, const float* filter, const Window& window,
          std::int64_t pixel) {
  const std::int64_t top = (pixel / window.output[1] * window.strides[0]) - window.pad_begin[0];
  const std::int64_t left = (pixel % window.output[1] * window.strides[1]) - window.pad_begin[1];
  float sum = 0;
  for (std::int64_t channel = 0; channel < x[1]; ++channel) {
    for (std::int64_t tap = 0; tap < element_count(window.size); ++tap) {
      const std::int64_t row = top + (tap / window.size[1] * window.dilations[0]);
      const std::int64_t column = left + (tap % window.size[1] * window.dilations[1]);
      const bool is_inside = row >= 0 && row < x[2] && column >= 0 && column < x[3];
      sum += *filter++ * (is_inside ? image[(((channel * x[2]) + row) * x[3]) + column] : 0);
    }
  }
  return sum;
}

void convolve(const Call& call, const FusedClamp& clamp) {
  const TensorView x = call.input(0);
  const TensorView w = call.input(1);
  const TensorView y = call.output(0);
  const Window window = convolution_window(call, x.dims(), w.dims());
  const std::int64_t pixels = element_count(window.output);
  call.threads().parallel_for(y.size(), 256, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const std::int64_t channel = index / pixels % y.dim(1);
      const float* image = x.data<float>() + (index / pixels / y.dim(1) * (x.size() / x.dim(0)));
      const float* filter = w.data<float>() + (channel * (w.size() / w.dim(0)));
      const float bias = call.has_input(2) ? call.input(2).data<float>()[channel] : 0;
      y.data<float>()[index] = clamp(dot(image, x.dims(), filter, window, index % pixels) + bias);
    }
  });
}

void claim_convolutions(Graph graph) {
  graph.for_each_node([&](Node node) {
    if (node.is("convolution") && node.output().dtype() == DType::float32 &&
        node.output().rank() == 4 && node.property<std::int64_t>("groups") == 1) {
      const FusedClamp clamp = find_clamp(node.output());
      Kernel kernel;
      kernel.run = [clamp](const Call& call) { convolve(call, clamp); };
      graph.claim("convolution", kernel, node.inputs(), node, {clamp.result});
    }
  });
}

}  // namespace

OPDOCK_PLUGIN("acme_conv", "1.0.0", registry) {
  registry.backend("conv").start([](const PropertyReader& /*options*/) {
    Engine engine;
    engine.compile = claim_convolutions;
    return engine;
  });
}
