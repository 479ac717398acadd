#include "winograd_line_plan.hpp"

#include <algorithm>
#include <cmath>
#include <opdock/kernels/work_limits.hpp>

#include "gemm/workspace.hpp"
#include "winograd_filter_statistics.hpp"

namespace opdock::cpu {

WinogradLinePlan::WinogradLinePlan(std::shared_ptr<const LineWeights> weights,
                                   const ConvGeometry& geometry, const Kernels& kernels)
    : kernels_(kernels),
      weights_(std::move(weights)),
      images_(geometry.input[0]),
      x_(axis_of(*weights_, geometry, true)),
      y_(axis_of(*weights_, geometry, false)),
      tiles_(divide_rounding_up(x_.output, line_tile * x_.dilation) * x_.dilation),
      input_tiles_(tiles_ + (weights_->chunks * x_.dilation)),
      input_rows_(((y_.output - 1) * y_.stride) + ((weights_->rows - 1) * y_.dilation) + 1),
      halo_(((weights_->rows - 1) * y_.dilation * input_tiles_) + (weights_->chunks * x_.dilation)),
      // A small block keeps its sums in the L1 cache, and a large one repays weights beyond the L2.
      block_tiles_(weights_->layout.size() <= 128 * 1024 ? 30 : 96),
      gemm_(point_gemm()),
      direct_(kernels, line_tile, weights_->rows * weights_->taps * weights_->inputs,
              weights_->rows * weights_->taps * weights_->inputs) {
  constexpr Index cached_floats = 48 * 1024;
  // With fewer, the threads could not share them evenly.
  constexpr Index min_slabs = 16;
  const Index slab_tiles =
      std::max({cached_floats / (weights_->points * weights_->inputs), block_tiles_, 3 * halo_});
  const Index slabs = images_ * y_.output * tiles_ / slab_tiles;
  slabs_ = slabs >= min_slabs ? slabs : 0;
}

WinogradLinePlan::Axis WinogradLinePlan::axis_of(const LineWeights& weights,
                                                 const ConvGeometry& geometry, bool is_x) {
  const Window& window = geometry.window;
  if (window.size.size() == 1 && !is_x) {
    return {};
  }
  const std::size_t axis = window.size.size() == 2 && is_x != weights.is_vertical ? 1 : 0;
  return {geometry.input[axis + 1],
          window.output[axis],
          window.strides[axis],
          window.dilations[axis],
          window.pad_begin[axis],
          strides_of(geometry.input)[axis + 1],
          strides_of(window.output)[axis] * weights.outputs};
}

GemmPlan WinogradLinePlan::point_gemm() const {
  const Index inputs = weights_->inputs;
  const Index row = input_tiles_ * inputs;
  std::vector<Run> runs;
  for (Index y = 0; y < weights_->rows; ++y) {
    for (Index chunk = 0; chunk < weights_->chunks; ++chunk) {
      runs.push_back({(y * y_.dilation * row) + (chunk * x_.dilation * inputs), inputs});
    }
  }
  return {
      kernels_, {{images_, y_.output, tiles_}, {input_rows_ * row, y_.stride * row, inputs}}, runs};
}

bool WinogradLinePlan::is_worthwhile() const {
  // With fewer tiles, reading the larger weights takes longer than the arithmetic.
  constexpr Index min_tiles = 20;
  const Index products = tiles_ * weights_->points * weights_->chunks;
  return images_ * y_.output * tiles_ >= min_tiles &&
         4 * products <= 3 * x_.output * weights_->taps;
}

std::size_t WinogradLinePlan::scratch_bytes() const {
  const Index tiles = element_count(Shape{images_, input_rows_, input_tiles_});
  return slabs_ > 0 ? 0 : multiply_dims(slab_floats(tiles), sizeof(float));
}

Index WinogradLinePlan::corner_of(Index tile) const {
  const Index line = tile / tiles_;
  const Index row = (line / y_.output * input_rows_) + (line % y_.output * y_.stride);
  return (row * input_tiles_) + (tile % tiles_);
}

Index WinogradLinePlan::slab_floats(Index tiles) const {
  return multiply_dims(tiles + 32, (weights_->points * weights_->inputs) + line_tile);
}

WinogradLinePlan::Slab WinogradLinePlan::slab_in(float* memory, Index first, Index count) const {
  // An odd number of cache lines keeps the points off the same cache sets.
  const Index point_stride = (divide_rounding_up(count * weights_->inputs, 16) | 1) * 16;
  return {memory, point_stride, first, memory + (weights_->points * point_stride)};
}

Index WinogradLinePlan::output_offset(const Place& place) const {
  return (place.image * x_.output * y_.output * weights_->outputs) + (place.y * y_.output_step) +
         (place.x * x_.output_step);
}

template <class Visit>
void WinogradLinePlan::for_each_tile(Index height, Index width, Index first, Index count,
                                     const Visit& visit) const {
  Place place{first / (height * width), first / width % height, first % width, 0};
  Index phase = place.tile % x_.dilation;
  for (Index index = 0; index < count; ++index) {
    place.x = ((place.tile - phase) * line_tile) + phase;
    visit(index, place);
    phase = phase + 1 == x_.dilation ? 0 : phase + 1;
    if (++place.tile == width) {
      place.tile = 0;
      place.y = place.y + 1 == height ? 0 : place.y + 1;
      place.image += place.y == 0 ? 1 : 0;
    }
  }
}

void WinogradLinePlan::operator()(const LayerCall& call) const {
  slabs_ > 0 ? run_in_slabs(call) : run_whole(call);
}

void WinogradLinePlan::run_in_slabs(const LayerCall& call) const {
  const Index tiles = images_ * y_.output * tiles_;
  call.threads.parallel_for(slabs_, 1, [&](Index begin, Index end) {
    thread_local Workspace workspace;
    StopCheck stop;
    for (Index index = begin; index < end; ++index) {
      const Index first = index * tiles / slabs_;
      const Index count = ((index + 1) * tiles / slabs_) - first;
      const Index corner = corner_of(first);
      const Index spanned = corner_of(first + count - 1) + halo_ + 1 - corner;
      const Slab slab = slab_in(workspace.floats(slab_floats(spanned)), corner, spanned);
      transform_inputs(call, slab, corner, spanned);
      const Index blocks = divide_rounding_up(count, block_tiles_);
      for (Index task = 0; task < blocks * std::ssize(weights_->layout.panels()); ++task) {
        const Index start = task % blocks * count / blocks;
        const Index length = ((task % blocks + 1) * count / blocks) - start;
        stop.after(length * weights_->points * weights_->depth());
        run_block(call, slab, task / blocks, first + start, length);
      }
    }
  });
}

void WinogradLinePlan::run_whole(const LayerCall& call) const {
  const Index spanned = images_ * input_rows_ * input_tiles_;
  const Slab slab = slab_in(reinterpret_cast<float*>(call.scratch), 0, spanned);
  call.threads.parallel_for(
      spanned, grain_for(4 * line_tile * weights_->inputs),
      [&](Index begin, Index end) { transform_inputs(call, slab, begin, end - begin); });
  const Index tiles = images_ * y_.output * tiles_;
  const Index panels = std::ssize(weights_->layout.panels());
  const Index blocks = even_block_count(tiles, block_tiles_, panels, call.threads.count());
  call.threads.parallel_for(blocks * panels, 1, [&](Index begin, Index end) {
    StopCheck stop;
    for (Index task = begin; task < end; ++task) {
      const Index first = task / panels * tiles / blocks;
      const Index count = ((task / panels + 1) * tiles / blocks) - first;
      stop.after(count * weights_->points * weights_->depth());
      run_block(call, slab, task % panels, first, count);
    }
  });
}

void WinogradLinePlan::transform_inputs(const LayerCall& call, const Slab& slab, Index first,
                                        Index count) const {
  const Index inputs = weights_->inputs;
  const Index span = (weights_->points - 1) * x_.dilation;
  LinePatch patch{};
  patch.input = call.input;
  patch.pixel_stride = x_.dilation * x_.input_step;
  patch.channels = inputs;
  patch.importance = call.weights + weights_->importance_offset();
  patch.point_stride = slab.point_stride;
  for_each_tile(input_rows_, input_tiles_, first, count, [&](Index index, const Place& place) {
    const Index y = place.y - y_.pad;
    const Index x = place.x - x_.pad;
    patch.inside = y >= 0 && y < y_.input ? (1U << weights_->points) - 1 : 0;
    for (Index pixel = 0; (x < 0 || x + span >= x_.input) && pixel < weights_->points; ++pixel) {
      const Index column = x + (pixel * x_.dilation);
      patch.inside &= column >= 0 && column < x_.input ? ~0U : ~(1U << pixel);
    }
    patch.first =
        (place.image * x_.input * y_.input * inputs) + (y * y_.input_step) + (x * x_.input_step);
    patch.points = slab.points + ((first + index - slab.first) * inputs);
    patch.energies = slab.energies + ((first + index - slab.first) * line_tile);
    weights_->transforms.input(patch);
  });
}

void WinogradLinePlan::run_block(const LayerCall& call, const Slab& slab, Index panel_index,
                                 Index first, Index count) const {
  thread_local Workspace workspace;
  const Panel& panel = weights_->layout.panels()[panel_index];
  LineTile tile{};
  tile.point_stride = (count * panel.width) + 16;
  float* sums = workspace.floats(weights_->points * tile.point_stride);
  const PackedMatrix filters{weights_->layout, call.weights + weights_->plain.size()};
  Panel part = panel;
  part.columns = panel.width;
  for (Index point = 0; point < weights_->points; ++point) {
    const GemmOperands operands{
        .a = slab.points + (point * slab.point_stride) - (slab.first * weights_->inputs),
        .c = sums + (point * tile.point_stride),
        .c_stride = panel.width,
        .activation = {}};
    gemm_.run_rows(filters, part, operands, first, count);
    part.offset += weights_->depth() * panel.width;
  }

  tile.channels = panel.columns;
  tile.bias = call.bias != nullptr ? call.bias + panel.first_column : nullptr;
  tile.pixel_stride = x_.dilation * x_.output_step;
  tile.clamp = call.activation.clamp;
  const std::array<Index, line_tile> offsets{0, tile.pixel_stride, 2 * tile.pixel_stride,
                                             3 * tile.pixel_stride};
  for_each_tile(y_.output, tiles_, first, count, [&](Index index, const Place& place) {
    const Index left = x_.output - place.x;
    if (left <= 0) {
      return;
    }
    tile.pixels = left > 3 * x_.dilation ? line_tile : divide_rounding_up(left, x_.dilation);
    if (needs_direct_sum(slab, place, tile.pixels)) [[unlikely]] {
      sum_directly(call, panel_index, place, tile.pixels);
      return;
    }
    const Index position = output_offset(place) + panel.first_column;
    tile.sums = sums + (index * panel.width);
    tile.output = call.output + position;
    tile.residual = call.residual != nullptr ? call.residual + position : nullptr;
    weights_->transforms.output(tile);
    call.activation.apply_function(kernels_, tile.output, offsets.data(), tile.pixels,
                                   panel.columns);
  });
}

/// The transforms mix a whole patch into each pixel, so a window that is far weaker than its patch
/// would get the patch's rounding error.
bool WinogradLinePlan::needs_direct_sum(const Slab& slab, const Place& place, Index pixels) const {
  const Index taps = weights_->taps;
  const Index length = (line_tile * (weights_->chunks - 1)) + weights_->points;
  std::array<float, line_tile> windows{};
  float whole = 0;
  for (Index y = 0; y < weights_->rows; ++y) {
    const Index row = (place.image * input_rows_) + (place.y * y_.stride) + (y * y_.dilation);
    const float* energies =
        slab.energies + (((row * input_tiles_) + place.tile - slab.first) * line_tile);
    const auto at = [&](Index pixel) {
      return energies[(pixel / line_tile * line_tile * x_.dilation) + (pixel % line_tile)];
    };
    // These are in every window.
    float shared = 0;
    for (Index pixel = 3; pixel < taps; ++pixel) {
      shared += at(pixel);
    }
    const float before = at(0) + at(1) + at(2);
    const float after = at(taps) + at(taps + 1) + at(taps + 2);
    windows[0] += shared + before;
    windows[1] += shared + at(1) + at(2) + at(taps);
    windows[2] += shared + at(2) + at(taps) + at(taps + 1);
    windows[3] += shared + after;
    whole += shared + before + after;
    for (Index pixel = taps + 3; pixel < length; ++pixel) {
      whole += at(pixel);
    }
  }
  const float weakest = *std::min_element(windows.begin(), windows.begin() + pixels);
  return !std::isfinite(whole) || whole < min_measurable_energy ||
         weakest < whole * min_share_of_energy;
}

void WinogradLinePlan::sum_directly(const LayerCall& call, Index panel_index, const Place& place,
                                    Index pixels) const {
  thread_local Workspace workspace;
  const Index inputs = weights_->inputs;
  const Index depth = weights_->rows * weights_->taps * inputs;
  float* patches = workspace.floats(line_tile * depth);
  const float* image = call.input + (place.image * x_.input * y_.input * inputs);
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    for (Index row = 0; row < weights_->rows; ++row) {
      const Index y = (place.y * y_.stride) + (row * y_.dilation) - y_.pad;
      for (Index tap = 0; tap < weights_->taps; ++tap) {
        const Index x = place.x + ((pixel + tap) * x_.dilation) - x_.pad;
        float* to = patches + (pixel * depth) + (weights_->tap_at(row, tap) * inputs);
        if (y >= 0 && y < y_.input && x >= 0 && x < x_.input) {
          std::copy_n(image + (y * y_.input_step) + (x * x_.input_step), inputs, to);
        } else {
          std::fill_n(to, inputs, 0.0F);
        }
      }
    }
  }
  const Panel& panel = weights_->plain.panels()[panel_index];
  const Index position = output_offset(place) + panel.first_column;
  const GemmOperands operands{
      .a = patches,
      .c = call.output + position,
      .c_stride = x_.dilation * x_.output_step,
      .residual = call.residual != nullptr ? call.residual + position : nullptr,
      .activation = call.activation};
  direct_.run_rows({weights_->plain, call.weights, call.bias}, panel, operands, 0, pixels);
}

}  // namespace opdock::cpu
