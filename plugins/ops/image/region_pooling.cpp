// Pooling regions of images to a fixed size.
#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <vector>

#include "../common/dtypes.hpp"
#include "../common/not_negative.hpp"
#include "../common/precision.hpp"
#include "../common/sizes.hpp"
#include "../common/work_limits.hpp"
#include "definitions.hpp"
#include "flat_scatter.hpp"
#include "sampler_graph.hpp"

namespace opdock::ops {
namespace {

void infer_pooled_regions(const Inference& node, std::int64_t columns, Dims bins) {
  const DType dtype = supported(node.dtype(0), is_float);
  supported(node.dtype(1), is_float);
  require(bins.size() == 2, "expected a height and a width, but got ", list_text(bins));
  const auto set_outputs = [&](std::int64_t count, std::int64_t channels) {
    node.set_output(0, dtype, {count, channels, bins[0], bins[1]});
    node.set_output(1, DType::int64, {count, channels, bins[0], bins[1]});
  };
  set_outputs(unknown_dim, unknown_dim);
  const Shape x = node.shape(0);
  const Shape regions = node.shape(1);
  require(x.size() == 4 && x[2] != 0 && x[3] != 0,
          "expected images [batch, channels, height, width], but got ", x);
  require(regions.size() == 2 && may_equal(regions[1], columns), "expected regions [count, ",
          columns, "], but got ", regions);
  set_outputs(regions[0], x[1]);
}

/// The corners of the regions, in cells. They are scaled in the precision that they came in.
std::vector<double> scaled_corners(const Call& call) {
  const auto scale = call.property<double>("spatial_scale");
  const bool is_double = call.input(1).dtype() == DType::float64;
  std::vector<double> corners = call.input(1).to_vector<double>();
  for (double& corner : corners) {
    corner = is_double ? corner * scale : static_cast<float>(corner * scale);
    require(std::abs(corner) < 0x1p52, "a region has the coordinate ", corner);
  }
  return corners;
}

/// Calls pool(region, channels of its image, its output) for each region.
template <class Pool>
void pool_regions(const Call& call, const std::vector<double>& images, const Pool& pool) {
  const Dims input = call.input(0).dims();
  const std::int64_t image_size = element_count(input.subspan(1));
  const std::int64_t pooled_size = element_count(call.output(0).dims().subspan(1));
  for (const double image : images) {
    require(image >= 0 && image < static_cast<double>(input[0]), "a region names image ", image,
            ", but the batch has ", input[0]);
  }
  if (pooled_size == 0) {
    return;
  }
  compute_in_floats(call, [&](const auto* x, auto* y) {
    const auto pool_range = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t region = begin; region < end; ++region) {
        check_stop();
        const auto image = static_cast<std::int64_t>(images[region]);
        pool(region, x + (image * image_size), y + (region * pooled_size));
      }
    };
    call.threads().parallel_for(std::ssize(images), grain_for(16 * pooled_size), pool_range);
  });
}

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
    constexpr double most_samples = 4096;
    require(wanted <= most_samples, "a bin would take ", wanted, " samples along one axis");
    samples_ = static_cast<std::int64_t>(std::max(wanted, 0.0));
  }

  /// A sample more than a cell outside the image counts as 0.
  void append(std::int64_t bin, std::vector<WeightedCell>& cells) const {
    for (std::int64_t sample = 0; sample < samples_; ++sample) {
      const double within = (static_cast<double>(sample) + 0.5) / static_cast<double>(samples_);
      const double position = start_ + (step_ * (static_cast<double>(bin) + within));
      const auto size = static_cast<double>(size_);
      if (position < -1 || position > size) {
        cells.push_back({0, 0});
      } else {
        Sampler{.outside = Outside::border}.append(std::clamp(position, 0.0, size - 1), size_,
                                                   cells);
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
  const std::int64_t cells = element_count(sizes);
  const std::int64_t width = call.output(0).dim(3);
  const std::int64_t bins = call.output(0).dim(2) * width;
  Stencil stencil(sizes);
  StopCheck stop;
  for (std::int64_t bin = 0; bin < bins; stencil.clear()) {
    const std::int64_t first = bin;
    for (; bin < bins && stencil.tap_count() < taps_at_a_time; ++bin) {
      rows.append(bin / width, stencil.along(0));
      columns.append(bin % width, stencil.along(1));
      stencil.add_point(factor);
    }
    for (std::int64_t channel = 0; channel < call.input(0).dim(1); ++channel) {
      if (averages) {
        stencil.sum(image + (channel * cells), pooled + (channel * bins) + first);
      } else {
        stencil.maximum(image + (channel * cells), pooled + (channel * bins) + first);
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
  const std::vector<double> corners = scaled_corners(call);
  pool_regions(call, call.input(2).to_vector<double>(),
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
      return with_trailing_axes(entry_along(corners, 1, index), 1, 2);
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
    const Value sample =
        with_trailing_axes(node.add("range", {most.like(0), most, most.like(1)}), 1, 4 - axis);
    const Value exact =
        corner(1 - axis) - (is_half_pixel ? 0.5 : 0) +
        (step * (counting(graph, bins, 1 - axis, DType::float64) + ((sample + 0.5) / samples)));
    const auto size = static_cast<double>(node.input(0).dim(2 + axis));
    position = clipped(exact, 0, size - 1);
    is_repeat = node.add("greater_equal", {sample, samples});
    counts = node.add("logical_and", {node.add("less", {sample, wanted}),
                                      node.add("equal", {exact, clipped(exact, -1, size)})});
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
  const auto per_channel = [](Value points) {
    return points.apply("unsqueeze", {{"axes", Shape{-1}}});
  };
  const SamplerGraph sampler({.outside = Outside::border}, with_axis_moved(widened(x), 1, 3), 5);
  Value terms =
      sampler.terms(with_trailing_axes(not_negative(cast_to(node.input(2), DType::int64)), 1, 2),
                    {rows.position, columns.position});
  terms = node.add("where", {per_channel(node.add("logical_and", {rows.counts, columns.counts})),
                             terms, terms.like(0)});
  Value pooled;
  if (node.property<std::string_view>("kind") == "average") {
    pooled = terms.apply("reduce", {{"axes", axis_range(0, 4)}}) /
             per_channel(cast_to(rows.samples * columns.samples, terms.dtype()));
  } else {
    const Value repeats = per_channel(node.add("logical_or", {rows.is_repeat, columns.is_repeat}));
    pooled =
        node.add("where", {repeats, terms.like(-std::numeric_limits<double>::infinity()), terms})
            .apply("reduce", {{"kind", "max"}, {"axes", axis_range(0, 4)}});
  }
  return cast_to(with_axis_moved(pooled, 3, 1), x.dtype());
}

struct CellRange {
  std::int64_t begin;
  std::int64_t end;
};

/// The whole cells of each bin along one axis. Both corners are part of the region.
std::vector<CellRange> whole_bins(const Call& call, const double* corners, std::size_t axis) {
  const std::int64_t size = call.input(0).dims()[2 + axis];
  const std::int64_t count = call.output(0).dims()[2 + axis];
  const std::int64_t start = std::llround(corners[1 - axis]);
  const std::int64_t length =
      std::max<std::int64_t>(std::llround(corners[3 - axis]) - start + 1, 1);
  const auto inside = [&](std::int64_t cell) {
    return std::clamp<std::int64_t>(start + cell, 0, size);
  };
  check_room(count, sizeof(CellRange), "cutting a region into bins");
  std::vector<CellRange> bins(count);
  for (std::int64_t bin = 0; bin < count; ++bin) {
    bins[bin] = {inside(multiply_dims(bin, length) / count),
                 inside(divide_rounding_up(multiply_dims(bin + 1, length), count))};
  }
  return bins;
}

/// The position of the first maximum, or -1 for an empty box.
template <class T>
std::int64_t box_maximum(const T* image, std::int64_t width, CellRange rows, CellRange columns) {
  std::int64_t best = -1;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    for (std::int64_t cell = (row * width) + columns.begin; cell < (row * width) + columns.end;
         ++cell) {
      if (best < 0 || (!std::isnan(image[best]) && !(image[cell] <= image[best]))) {
        best = cell;
      }
    }
  }
  return best;
}

void run_roi_max_pool(const Call& call) {
  const Dims input = call.input(0).dims();
  const std::vector<double> corners = scaled_corners(call);
  const std::vector<double> regions = call.input(1).to_vector<double>();
  std::vector<double> images(regions.size() / 5);
  for (std::size_t region = 0; region < images.size(); ++region) {
    images[region] = regions[5 * region];
  }
  pool_regions(call, images, [&](std::int64_t region, const auto* x, auto* y) {
    const std::vector<CellRange> rows = whole_bins(call, &corners[(5 * region) + 1], 0);
    const std::vector<CellRange> columns = whole_bins(call, &corners[(5 * region) + 1], 1);
    const std::int64_t cells = input[2] * input[3];
    const std::int64_t first = static_cast<std::int64_t>(images[region]) * input[1] * cells;
    std::int64_t* position = call.output_count() > 1
                                 ? call.output(1).data<std::int64_t>() +
                                       (region * input[1] * std::ssize(rows) * std::ssize(columns))
                                 : nullptr;
    for (std::int64_t plane = 0; plane < input[1] * cells; plane += cells) {
      for (const CellRange row : rows) {
        for (const CellRange column : columns) {
          const std::int64_t best = box_maximum(x + plane, input[3], row, column);
          *y++ = best < 0 ? 0 : x[plane + best];
          if (position != nullptr) {
            *position++ = best < 0 ? -1 : first + plane + best;
          }
        }
      }
    }
  });
}

/// The bins are whole cells, which a small move of a region does not change.
Values roi_max_pool_gradient(const Backward& node) {
  const Shape shape = node.input(0).known_shape();
  const Values pooled = node.graph().add("roi_max_pool", node.inputs(), node.properties(), 2);
  return {added_at(node.grad(0), pooled[1], shape), {}};
}

}  // namespace

void define_region_pooling(Registry& registry) {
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
  registry
      .op("roi_max_pool",
          "The maxima of the bins of regions (image, x1, y1, x2, y2), and on request their flat "
          "positions in x")
      .inputs({"x", "regions"})
      .outputs(1, 2)
      .required_property("bins", PropertyKind::integers)
      .at_least(1)
      .property("spatial_scale", 1.0)
      .infer(
          [](const Inference& node) { infer_pooled_regions(node, 5, node.property<Dims>("bins")); })
      .kernel(run_roi_max_pool)
      .gradient(roi_max_pool_gradient);
}

}  // namespace opdock::ops
