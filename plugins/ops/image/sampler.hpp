// Samples an image at arbitrary positions, which may lie outside it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opdock/kernel.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/interpolation.hpp>
#include <opdock/shapes/sizes.hpp>
#include <vector>

#include "stencil.hpp"

namespace opdock::ops {

/// The padding mode. A reflection is about the image's outer edge, or the centre of its last pixel.
enum class Outside : std::uint8_t { zeros, border, mirror_at_edge, mirror_at_centre };

struct Sampler {
  static constexpr double beyond_any_filter = 4;

  Interpolation interpolation = Interpolation::linear;
  Outside outside = Outside::zeros;

  /// Appends the pixels that a position reads along an axis that is not empty.
  void append(double position, std::int64_t size, std::vector<WeightedPixel>& pixels) const {
    position = brought_near(position, size);
    if (std::isnan(position)) {
      pixels.push_back({0, position});
    } else if (interpolation == Interpolation::nearest) {
      append_pixel(std::llrint(position), 1, size, pixels);
    } else {
      const InterpolationKernel filter{.is_cubic = interpolation == Interpolation::cubic};
      const auto truncated = static_cast<std::int64_t>(position);
      const std::int64_t before = truncated - (position < static_cast<double>(truncated) ? 1 : 0);
      for (std::int64_t pixel = before - filter.radius() + 1; pixel <= before + filter.radius();
           ++pixel) {
        append_pixel(pixel, filter(static_cast<double>(pixel) - position), size, pixels);
      }
    }
  }

  bool mirrors() const { return outside != Outside::zeros && outside != Outside::border; }

  std::int64_t period(std::int64_t size) const {
    return outside == Outside::mirror_at_edge ? 2 * size : std::max<std::int64_t>(2 * size - 2, 1);
  }

 private:
  /// A position that reads the same values, and that fits an integer.
  double brought_near(double position, std::int64_t size) const {
    return mirrors() ? std::fmod(position, static_cast<double>(period(size)))
                     : std::clamp(position, -beyond_any_filter,
                                  static_cast<double>(size) + beyond_any_filter);
  }

  void append_pixel(std::int64_t pixel, double weight, std::int64_t size,
                    std::vector<WeightedPixel>& pixels) const {
    if (pixel >= 0 && pixel < size) {
      pixels.emplace_back(pixel, weight);
    } else if (outside == Outside::border) {
      pixels.push_back({pixel < 0 ? 0 : size - 1, weight});
    } else if (mirrors()) {
      const std::int64_t length = period(size);
      const std::int64_t phase = ((pixel % length) + length) % length;
      const std::int64_t mirrored = length - phase - (outside == Outside::mirror_at_edge ? 1 : 0);
      pixels.push_back({phase < size ? phase : mirrored, weight});
    }
  }
};

/// Fills output 0, seen as [images, channels, points], from input 0, seen as [images, channels,
/// size...]. describe(stencil, image, point) adds one point.
template <class Describe>
void sample_images(const Call& call, std::int64_t images, const Describe& describe) {
  const TensorView input = call.input(0);
  if (call.output(0).size() == 0) {
    return;
  }
  require(input.size() > 0, "an empty image of shape ", input.shape(), " cannot be sampled");
  const Dims image_dims = input.dims().subspan(2);
  const std::int64_t pixels = element_count(image_dims);
  const std::int64_t channels = input.size() / pixels / images;
  const std::int64_t points = call.output(0).size() / channels / images;
  const std::int64_t blocks = divide_rounding_up(points, Stencil::block_points);
  compute_in_floats(call, [&](const auto* x, auto* y) {
    const auto sample_blocks = [&](std::int64_t begin, std::int64_t end) {
      Stencil stencil(image_dims);
      StopCheck stop;
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t image = task / blocks;
        const std::int64_t first = task % blocks * Stencil::block_points;
        stencil.clear();
        for (std::int64_t point = first; point < std::min(points, first + Stencil::block_points);
             ++point) {
          describe(stencil, image, point);
        }
        stencil.sum(x + (image * channels * pixels), channels,
                    y + (image * channels * points) + first, points);
        stop.after(static_cast<std::int64_t>(stencil.tap_count()) * channels);
      }
    };
    call.threads().parallel_for(images * blocks, grain_for(8 * Stencil::block_points * channels),
                                sample_blocks);
  });
}

}  // namespace opdock::ops
