// The gradient of max pooling, in NHWC.
#include <algorithm>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/window.hpp>

#include "claims.hpp"

namespace opdock::cpu {
namespace {

class MaxPoolGradient {
 public:
  MaxPoolGradient(Node node, const Kernels& kernels)
      : kernels_(kernels),
        settings_(WindowSettings::read(node.properties())),
        size_(node.property<Shape>("window")) {
    settings_.ceil_mode = node.property<bool>("ceil_mode");
  }

  Window window(const Shape& input) const {
    return resolve_window(settings_, input.slice(1, input.size() - 1), size_);
  }

  /// Windows overlap, so a task takes some channels of a whole image.
  void run(const Window& window, const Call& call) const {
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
  /// Lists the taps of one window that fall on the input, in row-major order.
  void list_taps(const Window& window, Dims input, const Shape& strides, const Shape& position,
                 Buffer<Index>& offsets) const {
    offsets.assign(1, position[0] * strides[0]);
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
      const Index earlier = std::ssize(offsets);
      offsets.resize(earlier * taps);
      for (Index tap = taps; tap-- > 0;) {
        const Index step = (start + ((first + tap) * dilation)) * strides[axis + 1];
        for (Index index = 0; index < earlier; ++index) {
          offsets[(tap * earlier) + index] = offsets[index] + step;
        }
      }
    }
  }

  const Kernels& kernels_;
  WindowSettings settings_;
  Shape size_;
};

}  // namespace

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
  kernel.plan = [pool = MaxPoolGradient(node, kernels)](const Inference& inference) -> Plan {
    return {[pool, window = pool.window(inference.shape(0))](const Call& call) {
      pool.run(window, call);
    }};
  };
  const std::size_t rank = node.output().rank();
  const Values inputs{layout.to_nhwc(node.input(0), rank), layout.to_nhwc(node.input(1), rank)};
  const Values results =
      node.output().graph().add_compiled("max_pool_gradient", std::move(kernel), inputs, node);
  Graph::replace(node.output(), layout.to_nchw(results.front()));
}

}  // namespace opdock::cpu
