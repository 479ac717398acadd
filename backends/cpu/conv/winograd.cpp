#include "winograd.hpp"

#include <array>
#include <limits>
#include <memory>
#include <vector>

#include "winograd_filter_statistics.hpp"
#include "winograd_plan.hpp"

namespace opdock::cpu {
namespace {

void transform_filters(const WinogradWeights& weights, const FilterLayout& layout, Index lanes,
                       const Panel& panel, Index input, const float* filters, float* packed) {
  constexpr Index widest_panel = 64;
  std::array<float, 9 * widest_panel> taps{};
  filters += (input * layout.input_stride) + (panel.group * layout.group_stride) +
             (panel.first_column % layout.outputs * layout.output_stride);
  for (Index column = 0; column < panel.columns; ++column, filters += layout.output_stride) {
#pragma GCC unroll 9
    for (Index tap = 0; tap < 9; ++tap) {
      taps[(tap * widest_panel) + column] = filters[layout.tap_offsets[tap]];
    }
  }
  float* to = packed + panel.offset + (input * panel.width);
  for (Index column = 0; column < panel.width; column += lanes) {
    weights.transforms.filter(&taps[column], widest_panel, to + column,
                              weights.inputs * panel.width);
  }
}

/// Filters that need a direct sum get NaN, which sends every tile to one.
void write_importance(const WinogradWeights& weights, const FilterLayout& layout,
                      const float* filters, float* packed) {
  const bool are_trained = are_trained_filters(layout, filters);
  std::fill(packed + weights.importance_offset(0),
            packed + weights.importance_offset(layout.groups),
            are_trained ? 0 : std::numeric_limits<float>::quiet_NaN());
  for (Index group = 0; are_trained && group < layout.groups; ++group) {
    measure_channel_importance(layout, filters, group, packed + weights.importance_offset(group));
  }
}

Index tile_for_shapes(Node convolution) {
  const Shape weights = convolution.input(1).shape();
  const WindowSettings settings = WindowSettings::read(convolution.properties());
  if (weights.slice(2, weights.size()) != Shape{3, 3} || element_count(settings.strides) != 1 ||
      element_count(settings.dilations) != 1) {
    return 0;
  }
  // With few channels the transforms cost what they save; on a small image, the larger weights do.
  // An image of unknown size is taken to be as large as such a layer's usually is.
  const Index channels = std::min(weights[0] / convolution.property<Index>("groups"), weights[1]);
  const Index filters = weights[0] * weights[1];
  const Index pixels = element_count(convolution.output().shape().slice(2, 4));
  const bool repays_large_tiles = is_known(pixels) ? (pixels >= 24 * 24 && filters <= 256 * 256) ||
                                                         (pixels >= 12 * 12 && filters <= 128 * 128)
                                                   : filters <= 128 * 256;
  // Weights that are being trained keep the smaller tile, which rounds as a plain sum does.
  if (convolution.input(1).is_constant() && channels >= 16 && repays_large_tiles) {
    return 4;
  }
  return channels >= 48 && (is_known(pixels) ? pixels >= 12 * 12 : filters <= 256 * 256) ? 2 : 0;
}

}  // namespace

Index winograd_tile_for(Node convolution, const FilterLayout& layout) {
  const Index tile = tile_for_shapes(convolution);
  const Value weights = convolution.input(1);
  return tile == 0 || !weights.is_constant() ||
                 are_trained_filters(layout, weights.constant().data<float>())
             ? tile
             : 0;
}

Filters winograd_filters(const FilterLayout& layout, Index tile, const Kernels& kernels) {
  const Index padded_inputs = divide_rounding_up(layout.inputs, kernels.lanes) * kernels.lanes;
  const auto weights = std::make_shared<WinogradWeights>(
      WinogradWeights{layout.groups, layout.inputs, padded_inputs, layout.outputs, tile,
                      kernels.winograd[(tile / 2) - 1]});
  weights->layout.reset(kernels, weights->points() * layout.inputs, layout.outputs, layout.groups);
  weights->direct_layout.reset(kernels, 9 * layout.inputs, layout.outputs, layout.groups);
  const auto pack = [layout, weights, direct = dense_filters(layout, kernels).packing, &kernels](
                        const float* filters, float* packed, Threads threads) {
    direct.pack(filters, packed + weights->direct_offset(), threads);
    write_importance(*weights, layout, filters, packed);
    const std::vector<Panel>& panels = weights->layout.panels();
    threads.parallel_for(std::ssize(panels) * layout.inputs, 32, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        transform_filters(*weights, layout, kernels.lanes, panels[task / layout.inputs],
                          task % layout.inputs, filters, packed);
      }
    });
  };
  const auto plan = [weights, &kernels](const ConvGeometry& geometry) {
    return LayerPlan{WinogradPlan(weights, geometry, kernels)};
  };
  return {{weights->importance_offset(layout.groups), pack}, plan, layout.groups == 1};
}

}  // namespace opdock::cpu
