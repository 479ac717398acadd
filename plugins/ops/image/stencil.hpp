// Interpolation weights for a block of sample points, computed once and applied to every channel.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shape.hpp>
#include <vector>

namespace opdock::ops {

struct WeightedPixel {
  WeightedPixel(std::int64_t position = 0, double factor = 0) : pixel(position), weight(factor) {}

  std::int64_t pixel;
  double weight;
};

/// Describe a point by filling `along` for each axis, then call `add_point`.
class Stencil {
 public:
  /// So many points keep their taps in the first-level cache.
  static constexpr std::int64_t block_points = 256;

  explicit Stencil(Dims image) : image_(image), axes_(image.size()) {}

  std::vector<WeightedPixel>& along(std::size_t axis) { return axes_[axis]; }

  /// Adds a point that reads every combination of the pixels along the axes, and empties those.
  void add_point(double factor = 1) {
    const std::int64_t count = checked_tap_count();
    if (size_ + count > std::ssize(taps_)) {
      taps_.resize((2 * size_) + count);
    }
    // Each axis multiplies the taps so far, from the last one down so that none is overwritten.
    WeightedPixel* taps = taps_.data() + size_;
    std::int64_t made = std::min<std::int64_t>(count, 1);
    std::fill_n(taps, made, WeightedPixel{0, factor});
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      const std::int64_t extent = image_[axis];
      const std::int64_t each = std::ssize(axes_[axis]);
      for (std::int64_t index = made; index-- > 0;) {
        const std::int64_t first = taps[index].pixel * extent;
        const double weight = taps[index].weight;
        WeightedPixel* next = taps + (index * each);
        for (const WeightedPixel& inner : axes_[axis]) {
          next->pixel = first + inner.pixel;
          next->weight = weight * inner.weight;
          ++next;
        }
      }
      made *= each;
      axes_[axis].clear();
    }
    size_ += count;
    ends_.push_back(size_);
  }

  std::size_t tap_count() const { return size_; }

  void clear() {
    size_ = 0;
    ends_.clear();
  }

  /// Writes the sum of the weighted pixels of each point, for several planes of an image. Those of
  /// the result lie `stride` apart.
  template <class T>
  void sum(const T* image, std::int64_t planes, T* points, std::int64_t stride) const {
    constexpr std::int64_t together = 4;
    const std::int64_t pixels = element_count(image_);
    StopCheck stop;
    for (std::int64_t plane = 0; plane < planes;) {
      stop.after(size_ * together);
      const bool has_several = plane + together <= planes;
      const T* from = image + (plane * pixels);
      T* to = points + (plane * stride);
      has_several ? sum_planes<together>(from, pixels, to, stride)
                  : sum_planes<1>(from, pixels, to, stride);
      plane += has_several ? together : 1;
    }
  }

  /// Writes the largest of the weighted pixels of each point, or 0 if it has none.
  template <class T>
  void maximum(const T* image, T* points) const {
    std::size_t tap = 0;
    for (const std::size_t end : ends_) {
      double best = tap < end ? term(tap, image) : 0;
      for (; tap < end; ++tap) {
        best = larger(best, term(tap, image));
      }
      *points++ = static_cast<T>(best);
    }
  }

 private:
  /// A pixel of weight 0 is not read, so it may be NaN.
  template <class T>
  double term(std::size_t tap, const T* image) const {
    return taps_[tap].weight == 0 ? 0 : taps_[tap].weight * image[taps_[tap].pixel];
  }

  /// The planes share each load of a tap, and their sums do not wait for each other.
  template <std::int64_t Planes, class T>
  void sum_planes(const T* image, std::int64_t pixels, T* points, std::int64_t stride) const {
    const WeightedPixel* tap = taps_.data();
    for (const std::size_t end : ends_) {
      std::array<double, Planes> totals{};
      for (; tap < taps_.data() + end; ++tap) {
        if (tap->weight != 0) {
#pragma GCC unroll 4
          for (std::int64_t plane = 0; plane < Planes; ++plane) {
            totals[plane] += tap->weight * image[(plane * pixels) + tap->pixel];
          }
        }
      }
#pragma GCC unroll 4
      for (std::int64_t plane = 0; plane < Planes; ++plane) {
        points[plane * stride] = static_cast<T>(totals[plane]);
      }
      ++points;
    }
  }

  /// The taps of a point multiply with each axis.
  std::int64_t checked_tap_count() const {
    std::int64_t count = 1;
    for (const std::vector<WeightedPixel>& pixels : axes_) {
      count = multiply_dims(count, std::ssize(pixels));
    }
    if (count > std::ssize(taps_) - size_) {
      check_room(count, sizeof(WeightedPixel), "interpolating");
      check_stop();
    }
    return count;
  }

  Shape image_;
  std::vector<std::vector<WeightedPixel>> axes_;
  /// The first `size_` are in use.
  Buffer<WeightedPixel> taps_;
  std::int64_t size_ = 0;
  Buffer<std::size_t> ends_;
};

}  // namespace opdock::ops
