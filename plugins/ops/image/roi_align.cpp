// RoI align: pools bilinear samples of regions of interest.
#include <algorithm>
#include <cmath>
#include <limits>
#include <opdock/compose/checks.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/registration.hpp>
#include <string_view>
#include <vector>

#include "regions.hpp"
#include "sampler_graph.hpp"

namespace opdock::ops {
namespace {

/// The evenly spaced samples of a region's bins along one axis.
class AlignedBins {
 public:
  AlignedBins(const Call& call, const double* corners, std::size_t axis)
      : size_(call.input(0).dims()[2 + axis]), start_(corners[1 - axis]) {
    const bool is_half_pixel = call.property<bool>("half_pixel");
    const double length = corners[3 - axis] - start_;
    start_ -= is_half_pixel ? 0.5 : 0;
    step_ = (is_half_pixel ? length : std::max(length, 1.0)) /
            static_cast<double>(call.output(0).dims()[2 + axis]);
    const auto ratio = call.property<double>("sampling_ratio");
    const double wanted = ratio > 0 ? ratio : std::ceil(static_cast<float>(step_));
    constexpr double max_samples = 4096;
    require(wanted <= max_samples, ErrorCode::limit, "a bin would take ", wanted,
            " samples along one axis");
    samples_ = static_cast<std::int64_t>(std::max(wanted, 0.0));
  }

  /// A sample more than a pixel outside the image counts as 0.
  void append(std::int64_t bin, std::vector<WeightedPixel>& pixels) const {
    for (std::int64_t sample = 0; sample < samples_; ++sample) {
      const double within = (static_cast<double>(sample) + 0.5) / static_cast<double>(samples_);
      const double position = start_ + (step_ * (static_cast<double>(bin) + within));
      const auto size = static_cast<double>(size_);
      if (position < -1 || position > size) {
        pixels.push_back({0, 0});
      } else {
        Sampler{.outside = Outside::border}.append(std::clamp(position, 0.0, size - 1), size_,
                                                   pixels);
      }
    }
  }

  double samples() const { return static_cast<double>(samples_); }

 private:
  std::int64_t size_;
  double start_;
  double step_ = 0;
  std::int64_t samples_ = 0;
};

/// Pools one region of an image. Bins can take thousands of samples, so only as many are described
/// at a time as fit a few megabytes.
template <class T>
void align_region(const Call& call, const double* corners, const T* image, T* pooled) {
  constexpr std::size_t taps_at_a_time = 1 << 18;
  const bool averages = call.property<std::string_view>("kind") == "average";
  const AlignedBins rows(call, corners, 0);
  const AlignedBins columns(call, corners, 1);
  const double factor = averages ? 1 / std::max(rows.samples() * columns.samples(), 1.0) : 1;
  const Dims sizes = call.input(0).dims().subspan(2);
  const std::int64_t pixels = element_count(sizes);
  const std::int64_t width = call.output(0).dim(3);
  const std::int64_t bins = call.output(0).dim(2) * width;
  const std::int64_t channels = call.input(0).dim(1);
  Stencil stencil(sizes);
  StopCheck stop;
  for (std::int64_t bin = 0; bin < bins; stencil.clear()) {
    const std::int64_t first = bin;
    for (; bin < bins && stencil.tap_count() < taps_at_a_time; ++bin) {
      rows.append(bin / width, stencil.along(0));
      columns.append(bin % width, stencil.along(1));
      stencil.add_point(factor);
    }
    if (averages) {
      stencil.sum(image, channels, pooled + first, bins);
    }
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      if (!averages) {
        stencil.maximum(image + (channel * pixels), pooled + (channel * bins) + first);
      }
      stop.after(static_cast<std::int64_t>(stencil.tap_count()));
    }
  }
}

void infer_roi_align(const Inference& node) {
  infer_pooled_regions(
      node, 4, Shape{node.property<std::int64_t>("height"), node.property<std::int64_t>("width")});
  const Shape images = node.shape(2);
  require(is_integer(node.dtype(2)) && images.size() == 1 && may_equal(images[0], node.shape(1)[0]),
          "expected one image index for each region, but got ", node.input(2));
}

void run_roi_align(const Call& call) {
  const Buffer<double> corners = scaled_corners(call);
  pool_regions(call, buffer_of<double>(call.input(2)),
               [&](std::int64_t region, const auto* x, auto* y) {
                 align_region(call, &corners[4 * region], x, y);
               });
}

/// AlignedBins in a graph, for points [row samples, column samples, regions, rows, columns]. Where
/// the regions take different numbers of samples, each has as many as the largest.
struct AlignedPoints {
  AlignedPoints(const Decomposition& node, Value corners, std::int64_t axis) {
    const Graph graph = node.graph();
    const auto corner = [&](std::int64_t index) {
      return with_trailing_axes(gather_at(corners, 1, index), 1, 2);
    };
    const auto at_least = [&](Value x, double least) {
      return node.add("maximum", {x, x.like(least)});
    };
    const bool is_half_pixel = node.property<bool>("half_pixel");
    const auto bins = node.property<std::int64_t>(axis == 0 ? "height" : "width");
    const Value length = corner(3 - axis) - corner(1 - axis);
    const Value step = (is_half_pixel ? length : at_least(length, 1)) / static_cast<double>(bins);
    const auto ratio = node.property<double>("sampling_ratio");
    const Value wanted = ratio > 0
                             ? step.like(ratio)
                             : cast_to(cast_to(step, DType::float32).apply("ceil"), DType::float64)
                                   .apply("stop_gradient");
    samples = at_least(wanted, 1);
    const Value most = at_least(samples.apply("reduce", {{"kind", "max"}}), 1);
    const Value sample = with_trailing_axes(positions_below(most), 1, 4 - axis);
    const Value exact = corner(1 - axis) - (is_half_pixel ? 0.5 : 0) +
                        (step * (constant_iota(graph, bins, 1 - axis, DType::float64) +
                                 ((sample + 0.5) / samples)));
    const auto size = static_cast<double>(node.input(0).dim(2 + axis));
    position = clip(exact, 0, size - 1);
    is_repeat = node.add("greater_equal", {sample, samples});
    counts = node.add("logical_and", {node.add("less", {sample, wanted}),
                                      node.add("equal", {exact, clip(exact, -1, size)})});
  }

  Value samples;
  Value position;
  /// Whether a sample is there only because another region has more.
  Value is_repeat;
  /// Whether a sample is the region's own, and near enough to the image.
  Value counts;
};

Value decompose_roi_align(const Decomposition& node) {
  const Value x = node.input(0);
  const Value regions = widened(node.input(1));
  const Value scaled = cast_to(regions, DType::float64) * node.property<double>("spatial_scale");
  const Value corners = cast_to(cast_to(scaled, regions.dtype()), DType::float64);
  const AlignedPoints rows(node, corners, 0);
  const AlignedPoints columns(node, corners, 1);
  const auto per_channel = [](Value points) { return unsqueeze(points, {-1}); };
  const SamplerGraph sampler({.outside = Outside::border}, with_axis_moved(widened(x), 1, 3), 5);
  Value terms = sampler.terms(
      with_trailing_axes(checked_non_negative(cast_to(node.input(2), DType::int64)), 1, 2),
      {rows.position, columns.position});
  terms = node.add("where", {per_channel(node.add("logical_and", {rows.counts, columns.counts})),
                             terms, terms.like(0)});
  Value pooled;
  if (node.property<std::string_view>("kind") == "average") {
    pooled = reduce_along("sum", terms, axis_range(0, 4)) /
             per_channel(cast_to(rows.samples * columns.samples, terms.dtype()));
  } else {
    const Value repeats = per_channel(node.add("logical_or", {rows.is_repeat, columns.is_repeat}));
    pooled = reduce_along(
        "max",
        node.add("where", {repeats, terms.like(-std::numeric_limits<double>::infinity()), terms}),
        axis_range(0, 4));
  }
  return cast_to(with_axis_moved(pooled, 3, 1), x.dtype());
}

}  // namespace

OPDOCK_REGISTER(roi_align, registry) {
  registry.op("roi_align", "Pools bilinear samples of regions (x1, y1, x2, y2) to a fixed size")
      .inputs({"x", "regions", "image_indices"})
      .property("kind", "average")
      .one_of({"average", "max"})
      .property("height", 1)
      .at_least(1)
      .property("width", 1)
      .at_least(1)
      .property("sampling_ratio", 0)
      .at_least(0)
      .property("spatial_scale", 1.0)
      .property("half_pixel", true)
      .infer(infer_roi_align)
      .kernel(run_roi_align)
      .decompose(decompose_roi_align);
}

}  // namespace opdock::ops
