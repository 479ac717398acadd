// Max and average pooling, and the gradient of max pooling, in NHWC.
#include <algorithm>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/window.hpp>

#include "claims.hpp"
#include "patches.hpp"

namespace opdock::cpu {
namespace {

class NhwcPool {
 public:
  NhwcPool(Node node, const Kernels& kernels)
      : kernels_(kernels),
        settings_(WindowSettings::read(node.properties())),
        size_(node.property<Shape>("window")),
        averages_(node.is("pool") && node.property<std::string_view>("kind") == "average"),
        counts_padding_(averages_ && node.property<bool>("count_padding")) {
    settings_.ceil_mode = node.property<bool>("ceil_mode");
  }

  Window window(const Shape& input) const {
    return resolve_window(settings_, input.slice(1, input.size() - 1), size_);
  }

  void run(const Window& window, const Call& call) const {
    const TensorView input = call.input(0);
    const TensorView output = call.output(0);
    if (output.size() == 0) {
      return;
    }
    const Index channels = input.dim(-1);
    const Dims pixels = output.dims().first(output.rank() - 1);
    const Shape strides = strides_of(input.dims());
    const float* data = input.data<float>();
    const Index width = input.dim(-2);
    const Index step = window.strides.back();
    const Index span = ((size_.back() - 1) * window.dilations.back()) + 1;
    const auto pool_pixels = [&](Index begin, Index end) {
      thread_local Buffer<Index> offsets;
      Shape position = pixels;
      for (Index axis = std::ssize(pixels), rest = begin; axis-- > 0; rest /= pixels[axis]) {
        position[axis] = rest % pixels[axis];
      }
      const float* start = nullptr;
      Index counted = 0;
      StopCheck stop;
      for (Index pixel = begin; pixel < end; ++pixel, next_index(position, pixels)) {
        // Away from the ends of a line, a window has the taps of the one before it.
        const Index left = (position.back() * step) - window.pad_begin.back();
        if (pixel > begin && position.back() > 0 && left >= step && left + span <= width) {
          start += step * channels;
        } else {
          counted = list_taps(window, input.dims(), strides, position, offsets);
          start = data;
        }
        stop.after(std::ssize(offsets) * channels);
        kernels_.pool(start, offsets.data(), std::ssize(offsets), channels, averages_,
                      1 / static_cast<float>(counted), output.data<float>() + (pixel * channels));
      }
    };
    call.threads().parallel_for(element_count(pixels), grain_for(channels), pool_pixels);
  }

  /// Windows overlap, so a task takes some channels of a whole image.
  void run_gradient(const Window& window, const Call& call) const {
    constexpr Index block = 64;
    const TensorView input = call.input(0);
    if (input.size() == 0) {
      return;
    }
    const Index channels = input.dim(-1);
    const Index blocks = divide_rounding_up(channels, block);
    const Shape strides = strides_of(input.dims());
    const Dims pixels = call.input(1).dims().first(input.rank() - 1);
    const Index windows = element_count(window.output);
    auto* sums = call.output(0).data<float>();
    call.threads().parallel_for(input.dim(0) * blocks, 1, [&](Index begin, Index end) {
      thread_local Buffer<Index> offsets;
      StopCheck stop;
      for (Index task = begin; task < end; ++task) {
        const Index image = task / blocks;
        const Index first = task % blocks * block;
        const Index count = std::min(block, channels - first);
        for (Index offset = 0; offset < strides[0]; offset += channels) {
          std::fill_n(sums + (image * strides[0]) + offset + first, count, 0.0F);
        }
        Shape position = Shape::filled(pixels.size(), 0);
        position[0] = image;
        const float* gradient = call.input(1).data<float>() + (image * windows * channels) + first;
        for (Index pixel = 0; pixel < windows; ++pixel, next_index(position, pixels)) {
          list_taps(window, input.dims(), strides, position, offsets);
          stop.after(std::ssize(offsets) * count);
          kernels_.max_pool_gradient(input.data<float>() + first, offsets.data(),
                                     std::ssize(offsets), count, gradient + (pixel * channels),
                                     sums + first);
        }
      }
    });
  }

 private:
  /// Lists the taps of one window that fall on the input, in row-major order, and returns how many
  /// a mean counts.
  Index list_taps(const Window& window, Dims input, const Shape& strides, const Shape& position,
                  Buffer<Index>& offsets) const {
    offsets.assign(1, position[0] * strides[0]);
    Index counted = 1;
    for (std::size_t axis = size_.size(); axis-- > 0;) {
      const Index dilation = window.dilations[axis];
      const Index start = (position[axis + 1] * window.strides[axis]) - window.pad_begin[axis];
      const auto taps_before = [&](Index coordinate) {
        const Index distance = std::max<Index>(coordinate - start, 0);
        return std::min(size_[axis],
                        dilation == 1 ? distance : divide_rounding_up(distance, dilation));
      };
      const Index first = taps_before(0);
      const Index taps = taps_before(input[axis + 1]) - first;
      counted *= counts_padding_ ? taps_before(input[axis + 1] + window.pad_end[axis]) : taps;
      const Index earlier = std::ssize(offsets);
      offsets.resize(earlier * taps);
      for (Index tap = taps; tap-- > 0;) {
        const Index step = (start + ((first + tap) * dilation)) * strides[axis + 1];
        for (Index index = 0; index < earlier; ++index) {
          offsets[(tap * earlier) + index] = offsets[index] + step;
        }
      }
    }
    return counted;
  }

  const Kernels& kernels_;
  WindowSettings settings_;
  Shape size_;
  bool averages_;
  bool counts_padding_;
};

}  // namespace

void claim_pool(Node node, const Kernels& kernels, NhwcLayout& layout) {
  // A wider window is cheaper one axis at a time, as the portable kernel takes it, and in doubles.
  constexpr Index max_taps = 256;
  const auto size = node.property<Shape>("window");
  if (node.output().dtype() != DType::float32 || !has_moderate_window(node, size) ||
      element_count(size) > max_taps) {
    return;
  }
  const NhwcPool pool(node, kernels);
  Kernel kernel;
  kernel.infer = [pool](const Inference& inference) {
    const Shape input = inference.shape(0);
    Shape shape{input[0]};
    shape.append(pool.window(input).output);
    shape.push_back(input.back());
    inference.set_output(0, DType::float32, shape);
  };
  kernel.plan = [pool](const Inference& inference) -> Plan {
    return {[pool, window = pool.window(inference.shape(0))](const Call& call) {
      pool.run(window, call);
    }};
  };
  const Value input = layout.to_nhwc(node.input(0), node.input(0).rank());
  const Values results = input.graph().add_compiled("pool", std::move(kernel), {input}, node);
  Graph::replace(node.output(), layout.to_nchw(results.front()));
}

void claim_max_pool_gradient(Node node, const Kernels& kernels, NhwcLayout& layout) {
  // Its inference has checked the shapes only if they are all known.
  if (!node.input(0).type().is_concrete() || !node.input(1).type().is_concrete() ||
      node.output().dtype() != DType::float32) {
    return;
  }
  Kernel kernel;
  kernel.infer = [](const Inference& inference) {
    inference.set_output(0, DType::float32, inference.shape(0));
  };
  kernel.plan = [pool = NhwcPool(node, kernels)](const Inference& inference) -> Plan {
    return {[pool, window = pool.window(inference.shape(0))](const Call& call) {
      pool.run_gradient(window, call);
    }};
  };
  const std::size_t rank = node.output().rank();
  const Values inputs{layout.to_nhwc(node.input(0), rank), layout.to_nhwc(node.input(1), rank)};
  const Values results =
      node.output().graph().add_compiled("max_pool_gradient", std::move(kernel), inputs, node);
  Graph::replace(node.output(), layout.to_nchw(results.front()));
}

}  // namespace opdock::cpu
