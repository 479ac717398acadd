// Interpolation is separable, so it takes one axis after another, a line at a time.
// Nearest-neighbour resizing is a single pass.
#include "resampling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/copy_runs.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/small_buffer.hpp>
#include <opdock/kernels/transpose.hpp>
#include <opdock/shapes/sizes.hpp>
#include <optional>
#include <utility>

namespace opdock::ops {
namespace {

/// A row spans the last axis that changes and all axes after it. One that reads the same pixels as
/// the row before it is copied from that.
class NearestPixels {
 public:
  NearestPixels(const std::vector<AxisTaps>& taps, std::size_t last, DType dtype, Dims input,
                Dims output)
      : taps_(taps),
        last_(last),
        dims_(output),
        strides_(strides_of(input)),
        element_bytes_(static_cast<std::int64_t>(size_of(dtype))),
        pixel_bytes_(strides_[last] * element_bytes_),
        row_bytes_(output[last] * pixel_bytes_),
        repeats_(output[last] % input[last] == 0 ? output[last] / input[last] : 0) {
    for (std::int64_t pixel = 0; repeats_ > 0 && pixel < output[last]; ++pixel) {
      repeats_ = taps[last].indices[pixel] == pixel / repeats_ ? repeats_ : 0;
    }
  }

  void operator()(const Call& call) const {
    const std::int64_t height = last_ > 0 ? dims_[last_ - 1] : 1;
    const auto pick_rows = [&](std::int64_t begin, std::int64_t end) {
      const std::byte* previous = nullptr;
      std::byte* target = call.output(0).bytes() + (begin * row_bytes_);
      for (std::int64_t plane = begin / height; plane * height < end; ++plane) {
        const std::byte* corner = call.input(0).bytes() + plane_offset(plane);
        const std::int64_t bottom = std::min(height, end - (plane * height));
        for (std::int64_t row = std::max<std::int64_t>(begin - (plane * height), 0); row < bottom;
             ++row, target += row_bytes_) {
          const std::byte* source = corner + (last_ > 0 ? offset_along(last_ - 1, row) : 0);
          if (std::exchange(previous, source) == source) {
            std::copy_n(target - row_bytes_, row_bytes_, target);
          } else {
            pick_row(source, target);
          }
        }
      }
    };
    call.threads().parallel_for(element_count(dims_.slice(0, last_)),
                                grain_for(row_bytes_ / element_bytes_), pick_rows);
  }

 private:
  std::int64_t offset_along(std::size_t axis, std::int64_t pixel) const {
    return strides_[axis] * element_bytes_ *
           (taps_[axis].is_identity ? pixel : taps_[axis].indices[pixel]);
  }

  std::int64_t plane_offset(std::int64_t plane) const {
    std::int64_t offset = 0;
    for (std::size_t axis = std::max<std::size_t>(last_, 1) - 1; axis-- > 0; plane /= dims_[axis]) {
      offset += offset_along(axis, plane % dims_[axis]);
    }
    return offset;
  }

  void pick_row(const std::byte* source, std::byte* target) const {
    using Word = std::array<std::byte, 4>;
    if (repeats_ > 0 && pixel_bytes_ == sizeof(Word)) {
      // Repeating each element is transposing several copies of the row.
      transpose_block(reinterpret_cast<const Word*>(source), 0, reinterpret_cast<Word*>(target),
                      repeats_, dims_[last_] / repeats_, repeats_);
      return;
    }
    with_run_copier(pixel_bytes_, [&, bytes = pixel_bytes_](const auto copy) {
      std::byte* to = target;
      for (const std::int64_t pixel : taps_[last_].indices) {
        copy(std::exchange(to, to + bytes), source + (pixel * bytes));
      }
    });
  }

  const std::vector<AxisTaps>& taps_;
  std::size_t last_;
  Shape dims_;
  Shape strides_;
  std::int64_t element_bytes_;
  std::int64_t pixel_bytes_;
  std::int64_t row_bytes_;
  /// How often each pixel of a row is repeated, or 0 if that varies.
  std::int64_t repeats_;
};

/// Fewer neighbouring elements than this are not worth a SIMD loop.
constexpr std::int64_t min_blended_run = 8;

/// A filter reaches equally far to both sides, so its taps come in pairs.
template <class T>
struct TapPair {
  /// Sets `count` elements to the weighted sum of two runs, or adds that to them.
  void blend(const T* first, const T* second, std::int64_t count, bool adds,
             T* __restrict target) const {
    const auto [first_weight, second_weight] = weights;
    if (adds) {
      for (std::int64_t index = 0; index < count; ++index) {
        target[index] += (first_weight * first[index]) + (second_weight * second[index]);
      }
      return;
    }
#pragma GCC unroll 2
    for (std::int64_t index = 0; index < count; ++index) {
      target[index] = (first_weight * first[index]) + (second_weight * second[index]);
    }
  }

  std::array<std::int64_t, 2> pixels;
  std::array<T, 2> weights;
};

/// Interpolates a tensor [outer, extent, inner] along its middle axis. Where `inner` is short, each
/// of its elements counts as a pixel, with taps of its own.
template <class T>
class AxisPass {
 public:
  AxisPass(const AxisTaps& taps, const AxisSplit& split) : split_(split), depth_(taps.width / 2) {
    const std::int64_t spread = split.inner < min_blended_run ? split.inner : 1;
    split_.extent *= spread;
    split_.inner /= spread;
    length_ = std::ssize(taps.indices) / taps.width * spread;
    pairs_.reserve(length_ * depth_);
    for (std::int64_t pair = 0; pair < depth_; ++pair) {
      for (std::int64_t tap = 2 * pair; tap < std::ssize(taps.indices); tap += taps.width) {
        for (std::int64_t part = 0; part < spread; ++part) {
          pairs_.push_back(
              {{(taps.indices[tap] * spread) + part, (taps.indices[tap + 1] * spread) + part},
               {static_cast<T>(taps.weights[tap]), static_cast<T>(taps.weights[tap + 1])}});
        }
      }
    }
  }

  std::int64_t depth() const { return depth_; }
  const TapPair<T>& pair(std::int64_t pixel, std::int64_t index) const {
    return pairs_[(index * length_) + pixel];
  }

  void run(const T* x, T* __restrict y) const {
    const std::int64_t inner = split_.inner;
    StopCheck stop;
    for (std::int64_t outer = 0; outer < split_.outer; ++outer) {
      const T* source = x + (outer * split_.extent * inner);
      T* target = y + (outer * length_ * inner);
      for (std::int64_t index = 0; index < depth_; ++index) {
        stop.after(length_ * inner);
        const TapPair<T>* pairs = &pair(0, index);
        for (std::int64_t pixel = 0; inner == 1 && pixel < length_; ++pixel) {
          const auto& [pixels, weights] = pairs[pixel];
          const T sum = (weights[0] * source[pixels[0]]) + (weights[1] * source[pixels[1]]);
          target[pixel] = index == 0 ? sum : target[pixel] + sum;
        }
        for (std::int64_t pixel = 0; inner > 1 && pixel < length_; ++pixel) {
          const TapPair<T>& taps = pairs[pixel];
          taps.blend(source + (taps.pixels[0] * inner), source + (taps.pixels[1] * inner), inner,
                     index > 0, target + (pixel * inner));
        }
      }
    }
  }

 private:
  AxisSplit split_;
  std::int64_t depth_;
  std::int64_t length_;
  /// [pair, pixel]
  Buffer<TapPair<T>> pairs_;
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

template <class T>
void round_to_integers(T* values, std::int64_t count) {
  std::transform(values, values + count, values, [](T value) {
    // Unlike nearbyint this vectorizes, and floats hold only integers of up to 16 bits.
    constexpr T shift = 0x1.8p23F;
    return std::is_same_v<T, float> ? (value + shift) - shift : std::nearbyint(value);
  });
}

/// A line spans the axes after the first changed one. Each line of the output is blended from lines
/// of the input, and resized along its own axes before that if the lines multiply, or else after.
/// So nothing between the passes is larger than a few lines, and other dtypes than T are converted
/// a line at a time.
template <class T>
class LineInterpolation {
 public:
  LineInterpolation(const std::vector<AxisTaps>& taps, Dims changed, Dims input, Dims output) {
    auto first = static_cast<std::size_t>(changed.front());
    if (const AxisSplit split(input, first); split.inner >= min_blended_run) {
      down_.emplace(taps[first], split);
      input_lines_ = input[first];
      output_lines_ = output[first];
      changed = changed.subspan(1);
      ++first;
    }
    lines_ = element_count(output.first(first));
    Shape line = input.subspan(first);
    longest_ = input_length_ = element_count(line);
    for (const std::int64_t axis : pass_order(changed, input, output)) {
      across_.emplace_back(taps[axis], AxisSplit(line, axis - first));
      line[axis - first] = output[axis];
      longest_ = std::max(longest_, element_count(line));
    }
    output_length_ = element_count(line);
    kept_ = down_ && output_lines_ >= input_lines_ ? 2 * down_->depth() : 0;
  }

  void operator()(const Call& call) const {
    // Each range starts with no lines kept.
    const std::int64_t shared = std::min(8 * output_lines_ / input_lines_, lines_ / 8);
    call.threads().parallel_for(
        lines_, std::max(grain_for(longest_), shared),
        [&](std::int64_t begin, std::int64_t end) { Worker(*this, call).run(begin, end); });
  }

 private:
  class Worker {
   public:
    Worker(const LineInterpolation& plan, const Call& call)
        : plan_(plan),
          x_(call.input(0)),
          y_(call.output(0)),
          converts_(x_.dtype() != dtype_of<T>),
          memory_(dtype_of<T>, {kept_slot + plan.kept_, plan.longest_}),
          kept_lines_(plan.kept_) {
      std::ranges::fill(kept_lines_, -1);
    }

    void run(std::int64_t begin, std::int64_t end) {
      const std::int64_t length = plan_.output_length_;
      std::int64_t row = begin % plan_.output_lines_;
      std::int64_t top = begin / plan_.output_lines_ * plan_.input_lines_;
      for (std::int64_t line = begin; line < end; ++line) {
        T* target = converts_ ? slot(result_slot) : y_.data_as<T>() + (line * length);
        if (!plan_.down_) {
          resize_line(read(line, 0), target);
        } else if (plan_.across_.empty()) {
          blend_lines(top, row, length, target, [&](auto at, auto side) { return read(at, side); });
        } else if (plan_.kept_ > 0) {
          blend_lines(top, row, length, target, [&](auto at, auto) { return resized(at); });
        } else {
          blend_lines(top, row, plan_.input_length_, slot(blended_slot),
                      [&](auto at, auto side) { return read(at, side); });
          resize_line(slot(blended_slot), target);
        }
        if (converts_) {
          if (!is_float(y_.dtype())) {
            round_to_integers(target, length);
          }
          write_elements(target, length, y_, line * length);
        }
        if (++row == plan_.output_lines_) {
          row = 0;
          top += plan_.input_lines_;
        }
      }
    }

   private:
    /// The lines of working memory. There are two for reading and two for passes.
    enum Slot : std::uint8_t { read_slot, pass_slot = 2, blended_slot = 4, result_slot, kept_slot };

    T* slot(std::int64_t index) const { return memory_.data_as<T>() + (index * plan_.longest_); }

    const T* read(std::int64_t line, std::int64_t side) const {
      if (!converts_) {
        return x_.data_as<T>() + (line * plan_.input_length_);
      }
      read_elements(x_, line * plan_.input_length_, plan_.input_length_, slot(read_slot + side));
      return slot(read_slot + side);
    }

    void resize_line(const T* source, T* result) const {
      for (std::int64_t pass = 0; pass < std::ssize(plan_.across_); ++pass) {
        T* target = pass + 1 == std::ssize(plan_.across_) ? result : slot(pass_slot + (pass % 2));
        plan_.across_[pass].run(source, target);
        source = target;
      }
    }

    /// The lines of one filter are neighbours, so no two of them share a slot.
    const T* resized(std::int64_t line) {
      const std::int64_t place = line % plan_.kept_;
      if (std::exchange(kept_lines_[place], line) != line) {
        resize_line(read(line, 0), slot(kept_slot + place));
      }
      return slot(kept_slot + place);
    }

    template <class Line>
    void blend_lines(std::int64_t top, std::int64_t row, std::int64_t length, T* target,
                     const Line& line_at) {
      for (std::int64_t index = 0; index < plan_.down_->depth(); ++index) {
        stop_.after(length);
        const TapPair<T>& taps = plan_.down_->pair(row, index);
        const T* first = line_at(top + taps.pixels[0], 0);
        taps.blend(first, line_at(top + taps.pixels[1], 1), length, index > 0, target);
      }
    }

    const LineInterpolation& plan_;
    TensorView x_;
    TensorView y_;
    bool converts_;
    Tensor memory_;
    SmallBuffer<std::int64_t, 64> kept_lines_;
    StopCheck stop_;
  };

  /// Absent if its lines would be too short, and a line then includes that axis.
  std::optional<AxisPass<T>> down_;
  std::vector<AxisPass<T>> across_;
  std::int64_t input_lines_ = 1;
  std::int64_t output_lines_ = 1;
  std::int64_t lines_;
  std::int64_t input_length_;
  std::int64_t output_length_;
  std::int64_t longest_;
  /// How many resized lines of the input are kept for the next lines of the output.
  std::int64_t kept_;
};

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

}  // namespace

RunFunction resampling(std::vector<AxisTaps> taps, DType dtype, Dims input, Dims output) {
  const auto kept = std::make_shared<const std::vector<AxisTaps>>(std::move(taps));
  Shape changed;
  for (std::size_t axis = 0; axis < kept->size(); ++axis) {
    if (!(*kept)[axis].is_identity) {
      changed.push_back(static_cast<std::int64_t>(axis));
    }
  }
  RunFunction run;
  if (changed.empty()) {
    run = [](const Call& call) { call.output(0).copy_from(call.input(0)); };
  } else if ((*kept)[changed.back()].width == 1) {
    run = NearestPixels(*kept, changed.back(), dtype, input, output);
  } else if (dtype == DType::float32 || bit_width(dtype) <= 16) {
    run = LineInterpolation<float>(*kept, changed, input, output);
  } else {
    run = LineInterpolation<double>(*kept, changed, input, output);
  }
  return [kept, changed, run = std::move(run)](const Call& call) {
    run(call);
    for (const std::int64_t axis : changed) {
      if (!(*kept)[axis].outside.empty()) {
        extrapolate(call, axis, (*kept)[axis].outside);
      }
    }
  };
}

}  // namespace opdock::ops
