// The one pooling. A maximum or a mean over a box can be taken along one axis after another, so
// each channel is pooled that way, in doubles.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "../common/dtypes.hpp"
#include "../common/extrema.hpp"
#include "../common/precision.hpp"
#include "../common/sizes.hpp"
#include "../common/window.hpp"
#include "../common/window_taps.hpp"
#include "../common/work_limits.hpp"
#include "definitions.hpp"
#include "explicit_window.hpp"
#include "window_properties.hpp"

namespace opdock::ops {
namespace {

struct Pooling {
  Pooling(const PropertyReader& properties, const Shape& input)
      : averages(properties.property<std::string_view>("kind") == "average"),
        counts_padding(properties.property<bool>("count_padding")) {
    require(input.size() >= 3, "expected an input [batch, channels, size...], but got ", input);
    WindowSettings settings = WindowSettings::read(properties);
    settings.ceil_mode = properties.property<bool>("ceil_mode");
    window =
        resolve_window(settings, input.slice(2, input.size()), properties.property<Dims>("window"));
  }

  bool averages;
  bool counts_padding;
  Window window;
};

void infer_pool(const Inference& node) {
  const DType dtype = node.dtype(0);
  const bool is_max = node.property<std::string_view>("kind") == "max";
  require(is_float(dtype) || (is_max && is_number(dtype) && bit_width(dtype) <= 32), "dtype ",
          dtype, " is not supported");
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

TapRange taps_of(const Pooling& pooling, std::size_t axis, std::int64_t extent, std::int64_t cell) {
  const Window& window = pooling.window;
  const std::int64_t start = (cell * window.strides[axis]) - window.pad_begin[axis];
  const std::int64_t first = taps_before(window, axis, start, 0);
  const std::int64_t last = taps_before(window, axis, start, extent);
  const std::int64_t counted = pooling.counts_padding
                                   ? taps_before(window, axis, start, extent + window.pad_end[axis])
                                   : last - first;
  return {start, first, last, static_cast<double>(counted)};
}

void pool_axis(const Pooling& pooling, std::size_t axis, const AxisSplit& split,
               const std::vector<double>& input, std::vector<double>& output) {
  const std::int64_t cells = pooling.window.output[axis];
  const std::int64_t dilation = pooling.window.dilations[axis];
  const std::int64_t size = element_count(Shape{split.outer, cells, split.inner});
  if (size > static_cast<std::int64_t>(output.capacity())) {
    check_room(size, sizeof(double), "a pooled channel");
  }
  output.assign(size, pooling.averages ? 0 : -std::numeric_limits<double>::infinity());
  StopCheck stop;
  for (std::int64_t cell = 0; size > 0 && cell < cells; ++cell) {
    const TapRange taps = taps_of(pooling, axis, split.extent, cell);
    stop.after((taps.last - taps.first) * split.outer * split.inner);
    for (std::int64_t outer = 0; outer < split.outer; ++outer) {
      double* target = output.data() + (((outer * cells) + cell) * split.inner);
      for (std::int64_t tap = taps.first; tap < taps.last; ++tap) {
        const std::int64_t line = (outer * split.extent) + taps.start + (tap * dilation);
        const double* source = input.data() + (line * split.inner);
        for (std::int64_t index = 0; index < split.inner; ++index) {
          target[index] = pooling.averages ? target[index] + source[index]
                                           : larger(target[index], source[index]);
        }
      }
      for (std::int64_t index = 0; pooling.averages && index < split.inner; ++index) {
        target[index] /= taps.divisor;
      }
    }
  }
}

void run_pool(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  if (output.size() == 0) {
    return;
  }
  const Pooling pooling(call, x.shape());
  const std::int64_t cells = element_count(x.dims().subspan(2));
  const std::size_t bytes = size_of(x.dtype());
  const auto pool_channels = [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> values;
    std::vector<double> pooled;
    for (std::int64_t channel = begin; channel < end; ++channel) {
      Shape sizes = x.dims().subspan(2);
      values.resize(cells);
      convert(x.bytes() + (channel * cells * bytes), x.dtype(), values.data(), DType::float64,
              cells);
      for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        pool_axis(pooling, axis, AxisSplit(sizes, axis), values, pooled);
        sizes[axis] = pooling.window.output[axis];
        values.swap(pooled);
      }
      convert(values.data(), DType::float64, output.bytes() + (channel * values.size() * bytes),
              x.dtype(), values.size());
    }
  };
  call.threads().parallel_for(x.dims()[0] * x.dims()[1], grain_for(cells), pool_channels);
}

/// How many taps the mean of each window counts.
Tensor mean_divisors(const Pooling& pooling, const Shape& image) {
  const Shape& grid = pooling.window.output;
  Tensor divisors(DType::float64, grid);
  Shape cell = Shape::filled(grid.size(), 0);
  for (double& divisor : divisors.values<double>()) {
    divisor = 1;
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
      divisor *= std::max(taps_of(pooling, axis, image[axis], cell[axis]).divisor, 1.0);
    }
    next_index(cell, grid);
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
      // Any stride places a single window, and this one gives each cell a single tap.
      window.strides[axis] = std::max(window.strides[axis], window_detail::reach(window, axis));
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

}  // namespace

void define_pool(Registry& registry) {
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
}

}  // namespace opdock::ops
