// Interpolation weights for a block of sample points, computed once and applied to every channel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shape.hpp>
#include <vector>

namespace opdock::ops {

struct WeightedPixel {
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
    check_room_for_point();
    product_.assign(1, {0, factor});
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      partial_.swap(product_);
      product_.clear();
      for (const WeightedPixel& outer : partial_) {
        for (const WeightedPixel& inner : axes_[axis]) {
          product_.push_back(
              {(outer.pixel * image_[axis]) + inner.pixel, outer.weight * inner.weight});
        }
      }
      axes_[axis].clear();
    }
    taps_.insert(taps_.end(), product_.begin(), product_.end());
    ends_.push_back(taps_.size());
  }

  std::size_t tap_count() const { return taps_.size(); }

  void clear() {
    taps_.clear();
    ends_.clear();
  }

  /// Writes the sum of the weighted pixels of each point.
  template <class T>
  void sum(const T* image, T* points) const {
    std::size_t tap = 0;
    for (const std::size_t end : ends_) {
      double total = 0;
      for (; tap < end; ++tap) {
        total += term(tap, image);
      }
      *points++ = static_cast<T>(total);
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

  /// The taps of a point multiply with each axis.
  void check_room_for_point() const {
    std::int64_t count = 1;
    std::int64_t most = 0;
    for (const std::vector<WeightedPixel>& pixels : axes_) {
      count = multiply_dims(count, std::ssize(pixels));
      most = std::max(most, count);
    }
    if (static_cast<std::size_t>(most) > taps_.capacity() - taps_.size()) {
      check_room(most, sizeof(WeightedPixel), "interpolating");
      check_stop();
    }
  }

  Shape image_;
  std::vector<std::vector<WeightedPixel>> axes_;
  Buffer<WeightedPixel> partial_;
  Buffer<WeightedPixel> product_;
  Buffer<WeightedPixel> taps_;
  Buffer<std::size_t> ends_;
};

}  // namespace opdock::ops
