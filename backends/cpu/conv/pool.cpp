// Max and average pooling along up to three axes, in NCHW or NHWC.
#include <algorithm>
#include <array>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/window.hpp>

#include "claims.hpp"
#include "patches.hpp"

namespace opdock::cpu {
namespace {

constexpr std::size_t max_pooled_axes = 3;

struct PoolSettings {
  Window window(const Shape& input) const {
    return resolve_window(placement, input.slice(first_axis(), first_axis() + size.size()), size);
  }
  std::size_t first_axis() const { return is_nhwc ? 1 : 2; }

  WindowSettings placement;
  Shape size;
  bool averages;
  bool counts_padding;
  bool is_nhwc;
};

/// The windows along one axis. By default it is an axis that the input lacks.
struct PooledAxis {
  PooledAxis() = default;

  /// `pitch` is the distance between the input's elements along the axis.
  PooledAxis(const PoolSettings& settings, const Window& window, std::size_t axis, Index extent,
             Index pitch)
      : outputs(window.output[axis]), tap_step(window.dilations[axis] * pitch) {
    check_room(outputs, sizeof(WindowTaps), "the windows of a pooling");
    taps.resize(outputs);
    divisors.resize(outputs);
    for (Index pixel = 0; pixel < outputs; ++pixel) {
      const Index start = (pixel * window.strides[axis]) - window.pad_begin[axis];
      const Index first = taps_before(window, axis, start, 0);
      const Index count = taps_before(window, axis, start, extent) - first;
      taps[pixel] = {count > 0 ? (start * pitch) + (first * tap_step) : 0, count};
      divisors[pixel] = static_cast<float>(
          settings.counts_padding ? taps_before(window, axis, start, extent + window.pad_end[axis])
                                  : count);
    }
  }

  Index outputs = 1;
  Index tap_step = 0;
  Buffer<WindowTaps> taps{{0, 1}};
  Buffer<float> divisors{1.0F};
};

/// A task is a band of lines of one plane, or a segment of one long line, whose scratch memory
/// stays in the L1 cache.
class PoolPlan {
 public:
  PoolPlan(const PoolSettings& settings, const Kernels& kernels, const Shape& input)
      : kernel_(settings.averages ? kernels.average_pool : kernels.max_pool),
        window_(settings.window(input)),
        channels_(settings.is_nhwc ? input.back() : 1),
        planes_(element_count(input.slice(0, settings.first_axis()))),
        plane_size_(element_count(input.slice(settings.first_axis(), input.size()))) {
    const std::size_t rank = settings.size.size();
    const Shape strides = strides_of(input);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const std::size_t own = settings.first_axis() + axis;
      axes_[max_pooled_axes - rank + axis] = {settings, window_, axis, input[own], strides[own]};
      width_ = input[own];
    }
    constexpr Index scratch_elements = 4096;
    const Index stride = window_.strides.back();
    span_ = window_span(window_, rank - 1);
    // Segments overlap by a window, which several windows' worth of pixels make cheap.
    const Index longest = std::max(scratch_elements / channels_, 4 * span_);
    segments_ = divide_rounding_up(columns().outputs, 1 + ((longest - span_) / stride));
    segment_ = divide_rounding_up(columns().outputs, segments_);
    pitch_ = multiply_dims(((segment_ - 1) * stride) + span_, channels_);
    pitch_ = (divide_rounding_up(pitch_, kernels.lanes) + 2) * kernels.lanes;
    band_ = std::clamp<Index>(scratch_elements / pitch_, 1, rows().outputs);
    check_room(band_ * pitch_, sizeof(float), "pooling a line");
  }

  void operator()(const Call& call) const {
    const Index bands = divide_rounding_up(rows().outputs, band_);
    const Index slices = axes_[0].outputs;
    const float* x = call.input(0).data<float>();
    auto* y = call.output(0).data<float>();
    const auto pool_bands = [&](Index begin, Index end) {
      thread_local Buffer<float> scratch;
      scratch.resize(std::max(std::ssize(scratch), band_ * pitch_));
      for (Index task = begin; task < end; ++task) {
        const Index line = task / segments_ % bands * band_;
        const Index slice = task / segments_ / bands;
        PoolBand band = band_at(slice % slices, line, task % segments_ * segment_,
                                x + (slice / slices * plane_size_),
                                y + (slice * rows().outputs * columns().outputs * channels_));
        band.scratch = scratch.data();
        kernel_(band);
      }
    };
    const Index taps = element_count(window_.size) / window_.size.back() + window_.size.back();
    call.threads().parallel_for(planes_ * slices * bands * segments_,
                                grain_for(band_ * pitch_ * taps / 4), pool_bands);
  }

 private:
  const PooledAxis& rows() const { return axes_[1]; }
  const PooledAxis& columns() const { return axes_[2]; }

  /// From this line and pixel on, of the output's slice at `y`.
  PoolBand band_at(Index slice, Index line, Index pixel, const float* plane, float* y) const {
    const Index stride = window_.strides.back();
    const Index pixels = std::min(segment_, columns().outputs - pixel);
    const Index left = (pixel * stride) - window_.pad_begin.back();
    const Index length = ((pixels - 1) * stride) + span_;
    const Index before = std::clamp<Index>(-left, 0, length);
    const Index inside = std::clamp<Index>(width_ - left - before, 0, length - before);
    const WindowTaps slices = axes_[0].taps[slice];
    return {.input = plane + slices.offset + (std::clamp<Index>(left, 0, width_) * channels_),
            .slices = slices.count,
            .slice_step = axes_[0].tap_step,
            .rows = &rows().taps[line],
            .row_step = rows().tap_step,
            .lines = std::min(band_, rows().outputs - line),
            .before = before * channels_,
            .inside = inside * channels_,
            .after = (length - before - inside) * channels_,
            .scratch = nullptr,
            .pitch = pitch_,
            .channels = channels_,
            .pixels = pixels,
            .stride = stride,
            .taps = window_.size.back(),
            .tap_step = columns().tap_step,
            .slice_divisor = axes_[0].divisors[slice],
            .row_divisors = &rows().divisors[line],
            .pixel_divisors = &columns().divisors[pixel],
            .output = y + (((line * columns().outputs) + pixel) * channels_),
            .output_pitch = columns().outputs * channels_};
  }

  void (*kernel_)(const PoolBand&);
  Window window_;
  std::array<PooledAxis, max_pooled_axes> axes_;
  Index channels_;
  Index planes_;
  Index plane_size_;
  Index width_ = 0;
  Index span_;
  Index segments_;
  Index segment_;
  Index pitch_;
  Index band_;
};

/// Whether the only window is the whole image, which makes the pooling a reduction.
bool is_global(const PoolSettings& settings, const Shape& image) {
  if (image != settings.size) {
    return false;
  }
  const Window window = resolve_window(settings.placement, image, image);
  const Shape ones = Shape::filled(image.size(), 1);
  return window.output == ones && window.dilations == ones &&
         window.pad_begin == Shape::filled(image.size(), 0);
}

/// Longer sums need the portable kernel's doubles.
bool has_short_sums(const Shape& size) {
  constexpr Index max_terms = 256;
  return size.back() <= max_terms && element_count(size) / size.back() <= max_terms;
}

/// Whether NCHW would leave its vectors so empty that two permutes cost less.
bool has_many_small_planes(const Shape& input) {
  constexpr Index min_channels = 16;
  constexpr Index max_width = 12;
  constexpr Index max_length = 32;
  const auto is_within = [](Index size, Index most) { return is_known(size) && size <= most; };
  return input[1] >= min_channels &&
         is_within(input.back(), input.size() == 3 ? max_length : max_width);
}

}  // namespace

void claim_pool(Node node, const Kernels& kernels, NhwcLayout& layout) {
  const Value x = node.input(0);
  const bool averages = node.property<std::string_view>("kind") == "average";
  PoolSettings settings{WindowSettings::read(node.properties()), node.property<Shape>("window"),
                        averages, node.property<bool>("count_padding"), false};
  settings.placement.ceil_mode = node.property<bool>("ceil_mode");
  if (x.dtype() != DType::float32 || !has_moderate_window(node, settings.size)) {
    return;
  }
  if (is_global(settings, x.shape().slice(2, x.rank()))) {
    const Value reduced = x.apply("reduce", {{"kind", averages ? "mean" : "max"},
                                             {"axes", axis_range(2, x.rank())},
                                             {"keep_dims", true}});
    Graph::replace(node.output(), reduced);
    if (const Node reduction = reduced.producer()) {
      layout.propagate_through(reduction);
    }
    return;
  }
  if (settings.size.size() > max_pooled_axes || (averages && !has_short_sums(settings.size))) {
    return;
  }
  settings.is_nhwc = is_permuted_from_nhwc(x) || has_many_small_planes(x.shape());
  Kernel kernel;
  kernel.infer = [settings](const Inference& inference) {
    Shape shape = inference.shape(0);
    std::ranges::copy(settings.window(shape).output, shape.begin() + settings.first_axis());
    inference.set_output(0, DType::float32, shape);
  };
  kernel.plan = [settings, &kernels](const Inference& inference) -> Plan {
    if (element_count(inference.output(0).shape) == 0) {
      return {[](const Call& /*call*/) {}};
    }
    return {PoolPlan(settings, kernels, inference.known_shape(0))};
  };
  const Value input = settings.is_nhwc ? layout.to_nhwc(x, x.rank()) : x;
  const Value result = x.graph().add_compiled("pool", std::move(kernel), {input}, node).front();
  Graph::replace(node.output(), settings.is_nhwc ? layout.to_nchw(result) : result);
}

}  // namespace opdock::cpu
