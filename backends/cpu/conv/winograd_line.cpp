#include "winograd_line.hpp"

#include <algorithm>
#include <array>

#include "padding_regions.hpp"
#include "winograd_filter_statistics.hpp"
#include "winograd_line_plan.hpp"

namespace opdock::cpu {
namespace {

/// The points and chunks that take the fewest multiplications for a filter of so many taps. Chunks
/// of 5 taps overlap by one, which all but the first leave out.
std::pair<Index, Index> points_and_chunks(Index taps) {
  if (taps == 3) {
    return {6, 1};
  }
  return taps % 4 == 1 && taps < 29 ? std::pair<Index, Index>(8, taps / 4)
                                    : std::pair<Index, Index>(7, divide_rounding_up(taps, 4));
}

/// One row of each point's part of a panel.
void transform_line_filters(const LineWeights& weights, const FilterLayout& layout, Index lanes,
                            const Panel& panel, Index row, const float* filters, float* packed) {
  constexpr Index widest_panel = 64;
  const Index chunk = row / weights.inputs % weights.chunks;
  const Index y = row / weights.inputs / weights.chunks;
  const Index chunk_taps = weights.points + 1 - line_tile;
  std::array<float, (max_line_points + 1 - line_tile) * widest_panel> taps{};
  filters +=
      (row % weights.inputs * layout.input_stride) + (panel.first_column * layout.output_stride);
  for (Index tap = chunk > 0 && chunk_taps > line_tile ? 1 : 0;
       tap < std::min(chunk_taps, weights.taps - (chunk * line_tile)); ++tap) {
    const float* from = filters + layout.tap_offsets[weights.tap_at(y, (chunk * line_tile) + tap)];
    for (Index column = 0; column < panel.columns; ++column) {
      taps[(tap * widest_panel) + column] = from[column * layout.output_stride];
    }
  }
  for (Index column = 0; column < panel.width; column += lanes) {
    weights.transforms.filter(&taps[column], widest_panel,
                              packed + panel.offset + (row * panel.width) + column,
                              weights.depth() * panel.width);
  }
}

/// The spatial axis with the longest filter among those of stride 1, if that has 3 taps or more.
std::optional<std::size_t> winograd_axis(const Shape& size, const Shape& strides) {
  std::optional<std::size_t> best;
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    if ((strides.empty() || strides[axis] == 1) && size[axis] >= (best ? size[*best] : 3)) {
      best = axis;
    }
  }
  return best;
}

/// The transformed weights take twice the memory of the plain ones, which are kept too. So a large
/// layer needs an image that is known to be large.
bool repays_its_weights(Node convolution) {
  const Shape output = convolution.output().shape();
  const Index pixels = element_count(output.slice(2, output.size()));
  const Index weights = element_count(convolution.input(1).shape());
  return weights <= 1 << 20 ? !is_known(pixels) || pixels >= 64 : pixels >= 400;
}

}  // namespace

std::optional<Filters> winograd_line_filters(Node convolution, const FilterLayout& layout,
                                             const Kernels& kernels) {
  constexpr Index min_channels = 32;
  const Value filters = convolution.input(1);
  const Shape size = filters.shape().slice(2, filters.rank());
  const std::optional<std::size_t> axis =
      winograd_axis(size, WindowSettings::read(convolution.properties()).strides);
  if (!convolution.is("convolution") || !axis || size.size() > 2 || layout.groups != 1 ||
      std::min(layout.inputs, layout.outputs) < min_channels || !filters.is_constant() ||
      !repays_its_weights(convolution) ||
      !are_trained_filters(layout, filters.constant().data<float>())) {
    return std::nullopt;
  }
  const Index taps = size[*axis];
  const auto [points, chunks] = points_and_chunks(taps);
  const auto weights = std::make_shared<LineWeights>(LineWeights{
      layout.inputs, layout.outputs, *axis + 1 < size.size(), element_count(size) / taps, taps,
      points, chunks, kernels.winograd_lines[points - min_line_points]});
  weights->plain.reset(kernels, element_count(size) * layout.inputs, layout.outputs);
  weights->layout.reset(kernels, points * weights->depth(), layout.outputs);

  const Filters direct = dense_filters(layout, kernels);
  const auto pack = [layout, weights, pack_plain = direct.packing.pack, &kernels](
                        const float* from, float* packed, Threads threads) {
    pack_plain(from, packed, threads);
    measure_channel_importance(layout, from, 0, packed + weights->importance_offset());
    const std::vector<Panel>& panels = weights->layout.panels();
    const Index depth = weights->depth();
    threads.parallel_for(std::ssize(panels) * depth, 64, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        transform_line_filters(*weights, layout, kernels.lanes, panels[task / depth], task % depth,
                               from, packed + weights->plain.size());
      }
    });
  };
  const auto plan = [weights, plan_direct = direct.plan, &kernels](const ConvGeometry& geometry) {
    const WinogradLinePlan planned(weights, geometry, kernels);
    return planned.is_worthwhile() && share_of_taps_inside(geometry) > 0.6
               ? LayerPlan{planned, planned.scratch_bytes()}
               : plan_direct(geometry);
  };
  return Filters{{weights->importance_offset() + layout.inputs, pack}, plan};
}

}  // namespace opdock::cpu
