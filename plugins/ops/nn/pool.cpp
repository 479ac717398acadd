// The pooling primitive. Max and average pooling are separable, so each channel is pooled along one
// axis after another, in doubles.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <opdock/shapes/window.hpp>
#include <opdock/shapes/window_properties.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

struct Pooling {
  Pooling(const PropertyReader& properties, const Shape& input)
      : averages(properties.property<std::string_view>("kind") == "average"),
        counts_padding(properties.property<bool>("count_padding")),
        window(pool_window(properties, input)) {}

  bool averages;
  bool counts_padding;
  Window window;
};

void infer_pool(const Inference& node) {
  const DType dtype = node.dtype(0);
  const bool is_max = node.property<std::string_view>("kind") == "max";
  require(is_float(dtype) || (is_max && is_number(dtype) && bit_width(dtype) <= 32),
          ErrorCode::unsupported, "dtype ", dtype, " is not supported");
  node.set_output(0, dtype, Shape::filled(node.property<Dims>("window").size() + 2, unknown_dim));
  const Shape input = node.shape(0);
  const Pooling pooling(node, input);
  Shape shape = input.slice(0, 2);
  shape.append(pooling.window.output);
  node.set_output(0, dtype, shape);
}

/// The taps [first, last) of one window that fall on the input, whose tap 0 is at `start`.
struct TapRange {
  std::int64_t start;
  std::int64_t first;
  std::int64_t last;
  double divisor;
};

TapRange taps_of(const Pooling& pooling, std::size_t axis, std::int64_t extent,
                 std::int64_t pixel) {
  const Window& window = pooling.window;
  const std::int64_t start = (pixel * window.strides[axis]) - window.pad_begin[axis];
  const std::int64_t first = taps_before(window, axis, start, 0);
  const std::int64_t last = taps_before(window, axis, start, extent);
  const std::int64_t counted = pooling.counts_padding
                                   ? taps_before(window, axis, start, extent + window.pad_end[axis])
                                   : last - first;
  return {start, first, last, static_cast<double>(counted)};
}

/// Positions [begin, end) along the axis that is being pooled.
struct PoolBand {
  std::int64_t begin;
  std::int64_t end;

  std::int64_t size() const { return end - begin; }
};

/// Pools a band of outputs along one axis. The input lines may arrive a band at a time.
class AxisPool {
 public:
  AxisPool(const Pooling& pooling, std::size_t axis, const AxisSplit& split, PoolBand pixels,
           Buffer<double>& output)
      : pooling_(pooling), axis_(axis), split_(split), pixels_(pixels), output_(output) {
    const std::int64_t size = element_count(Shape{split.outer, pixels.size(), split.inner});
    if (size > static_cast<std::int64_t>(output.capacity())) {
      check_room(size, sizeof(double), "a pooled channel");
    }
    output.assign(size, pooling.averages ? 0 : -std::numeric_limits<double>::infinity());
  }

  /// Accumulates the input [outer, lines, inner], and returns the next line that some window reads.
  std::int64_t add(PoolBand lines, const double* input) {
    const std::int64_t dilation = pooling_.window.dilations[axis_];
    std::int64_t next = split_.extent;
    for (std::int64_t pixel = pixels_.begin; !output_.empty() && pixel < pixels_.end; ++pixel) {
      const TapRange taps = taps_of(pooling_, axis_, split_.extent, pixel);
      const auto taps_up_to = [&](std::int64_t line) {
        return taps_before(pooling_.window, axis_, taps.start, line);
      };
      const bool starts_here = taps.start + (taps.first * dilation) >= lines.begin;
      const bool ends_here = taps.start + ((taps.last - 1) * dilation) < lines.end;
      const std::int64_t first = starts_here ? taps.first : taps_up_to(lines.begin);
      const std::int64_t last = ends_here ? taps.last : taps_up_to(lines.end);
      next = last < taps.last ? std::min(next, taps.start + (last * dilation)) : next;
      // A window with no taps gives 0 or NaN, however often it is divided.
      const bool divides =
          pooling_.averages && last == taps.last && (first < last || taps.first == taps.last);
      stop_.after(((last - first) * split_.outer * split_.inner) + 1);
      for (std::int64_t outer = 0; outer < split_.outer; ++outer) {
        double* total =
            output_.data() + (((outer * pixels_.size()) + pixel - pixels_.begin) * split_.inner);
        for (std::int64_t tap = first; tap < last; ++tap) {
          const std::int64_t line = taps.start + (tap * dilation) - lines.begin;
          combine(input + (((outer * lines.size()) + line) * split_.inner), total);
        }
        for (std::int64_t index = 0; divides && index < split_.inner; ++index) {
          total[index] /= taps.divisor;
        }
      }
    }
    return next;
  }

 private:
  void combine(const double* source, double* total) const {
    const bool averages = pooling_.averages;
    for (std::int64_t index = 0; index < split_.inner; ++index) {
      total[index] = averages ? total[index] + source[index] : larger(total[index], source[index]);
    }
  }

  const Pooling& pooling_;
  std::size_t axis_;
  AxisSplit split_;
  PoolBand pixels_;
  Buffer<double>& output_;
  StopCheck stop_;
};

/// About so many elements of a channel are held in doubles at a time.
constexpr std::int64_t band_elements = 1 << 15;

/// Pools a band of output rows of one channel into `values`.
void pool_band(const Pooling& pooling, TensorView x, std::int64_t channel, PoolBand pixels,
               Buffer<double>& values, Buffer<double>& spare) {
  Shape sizes = x.dims().subspan(2);
  const AxisSplit rows(sizes, 0);
  const std::int64_t height = 1 + (2 * band_elements / std::max<std::int64_t>(rows.inner, 1));
  AxisPool down(pooling, 0, rows, pixels, values);
  const std::int64_t top = taps_of(pooling, 0, rows.extent, pixels.begin).start;
  std::int64_t row = std::clamp<std::int64_t>(top, 0, rows.extent);
  do {
    const PoolBand lines{row, row + std::min(height, rows.extent - row)};
    spare.resize(lines.size() * rows.inner);
    read_elements(x, ((channel * rows.extent) + row) * rows.inner, std::ssize(spare), spare.data());
    row = down.add(lines, spare.data());
  } while (row < rows.extent);
  sizes[0] = pixels.size();
  for (std::size_t axis = 1; axis < sizes.size(); ++axis) {
    AxisPool across(pooling, axis, AxisSplit(sizes, axis), {0, pooling.window.output[axis]}, spare);
    across.add({0, sizes[axis]}, values.data());
    sizes[axis] = pooling.window.output[axis];
    values.swap(spare);
  }
}

void run_pool(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  if (output.size() == 0) {
    return;
  }
  const Pooling pooling(call, x.shape());
  const std::int64_t rows = pooling.window.output[0];
  const std::int64_t width = element_count(output.dims().subspan(3));
  const std::int64_t widest = std::max(width, element_count(x.dims().subspan(3)));
  const std::int64_t height = 1 + (band_elements / widest / pooling.window.strides[0]);
  const std::int64_t bands = divide_rounding_up(rows, height);
  const auto pool_bands = [&](std::int64_t begin, std::int64_t end) {
    Buffer<double> values;
    Buffer<double> spare;
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t first = task % bands * height;
      pool_band(pooling, x, task / bands, {first, std::min(first + height, rows)}, values, spare);
      write_elements(values.data(), std::ssize(values), output,
                     ((task / bands * rows) + first) * width);
    }
  };
  call.threads().parallel_for(x.dims()[0] * x.dims()[1] * bands,
                              grain_for(element_count(x.dims().subspan(2))), pool_bands);
}

/// How many taps the mean of each window counts.
Tensor mean_divisors(const Pooling& pooling, const Shape& image) {
  const Shape& grid = pooling.window.output;
  Tensor divisors(DType::float64, grid);
  Shape pixel = Shape::filled(grid.size(), 0);
  for (double& divisor : divisors.values<double>()) {
    divisor = 1;
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
      divisor *= std::max(taps_of(pooling, axis, image[axis], pixel[axis]).divisor, 1.0);
    }
    next_index(pixel, grid);
  }
  return divisors;
}

/// A sum over each window is a depthwise convolution with ones.
Value average_gradient(const Backward& node, const Pooling& pooling, const Shape& input) {
  const Graph graph = node.graph();
  const Shape image = input.slice(2, input.size());
  Window window = pooling.window;
  for (std::size_t axis = 0; axis < image.size(); ++axis) {
    window.pad_end[axis] = std::max<std::int64_t>(overhang_of(window, axis, image[axis]), 0);
    if (window.output[axis] == 1) {
      // With a single window the stride is free, and this one gives each pixel a single tap.
      window.strides[axis] = std::max(window.strides[axis], window_span(window, axis));
    }
  }
  Properties placement = explicit_properties(window);
  placement.push_back({"groups", input[1]});
  Shape filters{input[1], 1};
  filters.append(window.size);
  const Value gradient = widened(node.grad(0));
  const Value shares =
      gradient / graph.constant(mean_divisors(pooling, image).cast(gradient.dtype()));
  const Value ones = node.add("broadcast", {gradient.like(1)}, {{"shape", filters}});
  return cast_to(
      node.add("transposed_convolution", {shares, ones, Value(), graph.integers(image)}, placement),
      node.input(0).dtype());
}

Value pool_gradient(const Backward& node) {
  const Shape input = node.input(0).known_shape();
  const Pooling pooling(node, input);
  if (element_count(input) == 0 || element_count(pooling.window.output) == 0) {
    return {};
  }
  if (pooling.averages) {
    return average_gradient(node, pooling, input);
  }
  Properties placement = node.properties();
  std::erase_if(placement, [](const NamedProperty& property) {
    return property.name == "kind" || property.name == "count_padding";
  });
  return node.add("max_pool_gradient", {node.input(0), node.grad(0)}, placement);
}

Value decompose_global_pool(const Decomposition& node) {
  const Value x = node.input(0);
  require(x.rank() >= 3, "expected [batch, channels, size...], but got shape ", x.shape());
  const bool averages = node.property<std::string_view>("kind") == "average";
  return reduce_along(averages ? "mean" : "max", x, axis_range(2, x.rank()), true);
}

}  // namespace

OPDOCK_REGISTER(pool, registry) {
  OpBuilder& pool =
      registry.op("pool", "The maximum or mean of each window of x [batch, channels, size...]")
          .property("kind", "max")
          .one_of({"max", "average"})
          .required_property("window", PropertyKind::integers)
          .at_least(1);
  with_window_properties(pool)
      .property("ceil_mode", false)
      .property("count_padding", false)
      .infer(infer_pool)
      .kernel(run_pool)
      .gradient(pool_gradient);
  registry.op("global_pool", "Pools each channel of [batch, channels, ...] to a single cell")
      .property("kind", "max")
      .one_of({"max", "average"})
      .decompose(decompose_global_pool);
}

}  // namespace opdock::ops
