// Winograd's transforms mix a whole patch into every pixel of its tile, so each pixel's rounding
// error follows the patch's largest inputs and not those of its own window. A tile in which some
// window is far weaker than the patch is therefore computed again, as a direct convolution. So is
// one that holds an infinity or a NaN.
#include <cmath>

#include "winograd_filter_statistics.hpp"
#include "winograd_plan.hpp"

namespace opdock::cpu {

float WinogradPlan::weakest_centre(const Pixel& tile, const PatchEnergies& energies) const {
  // The first row of the centre is in all windows but those of a 4x4 tile's last row.
  const Index row = tile_rows(tile) == 4 ? 2 : 0;
  const Index column = tile_columns(tile) == 4 ? 1 : 0;
  const std::array<float, 4>& centre = energies.centre;
  return std::min(std::min(centre[0], centre[column]), std::min(centre[row], centre[row + column]));
}

float WinogradPlan::weakest_window(const LayerCall& call, const Workspace& work,
                                   const Pixel& tile) const {
  const Index side = weights_->tile + 2;
  std::array<float, 36> energies;
  for (Index point = 0; point < side * side; ++point) {
    energies[point] = kernels_.pixel_energy(work.direct_patch + (point * weights_->inputs),
                                            importance_of(call, work.group), weights_->inputs);
  }
  float weakest = std::numeric_limits<float>::infinity();
  for (Index row = 0; row < tile_rows(tile); ++row) {
    for (Index column = 0; column < tile_columns(tile); ++column) {
      float sum = 0;
      for (Index tap = 0; tap < 9; ++tap) {
        sum += energies[((row + (tap / 3)) * side) + column + (tap % 3)];
      }
      weakest = std::min(weakest, sum);
    }
  }
  return weakest;
}

bool WinogradPlan::needs_direct_sum(const LayerCall& call, const Workspace& work, const Pixel& tile,
                                    const PatchEnergies& energies) const {
  if (!std::isfinite(energies.whole)) {
    return true;
  }
  const bool is_measurable = energies.whole >= min_measurable_energy;
  const float least = energies.whole * min_share_of_energy;
  if (is_measurable && weakest_centre(tile, energies) >= least) {
    return false;
  }
  copy_patch(call, work, tile);
  const std::span patch(work.direct_patch, weights_->points() * weights_->inputs);
  return is_measurable ? weakest_window(call, work, tile) < least
                       : std::ranges::any_of(patch, [](float value) { return value != 0; });
}

void WinogradPlan::copy_patch(const LayerCall& call, const Workspace& work,
                              const Pixel& tile) const {
  const Index side = weights_->tile + 2;
  const Pixel corner = corner_of(tile);
  float* first = work.direct_patch;
  for (std::size_t index = 0; index < part_count(call); ++index) {
    const WinogradPatch part = part_of(call, index, work.group);
    for (Index point = 0; point < side * side; ++point) {
      float* to = first + (point * weights_->inputs);
      const Pixel pixel{corner.image, corner.y + (point / side), corner.x + (point % side)};
      if (pixel.y >= 0 && pixel.y < input_[1] && pixel.x >= 0 && pixel.x < input_[2]) {
        std::copy_n(part.input + (input_index(pixel) * part.pixel_stride), part.channels, to);
      } else {
        std::fill_n(to, part.channels, 0.0F);
      }
    }
    first += part.channels;
  }
}

void WinogradPlan::sum_directly(const LayerCall& call, const Workspace& work, Index panel_index,
                                const Pixel& tile) const {
  copy_patch(call, work, tile);
  const Panel& panel = weights_->direct_layout.panels()[panel_index];
  const PackedMatrix filters{weights_->direct_layout, call.weights + weights_->direct_offset(),
                             call.bias};
  for (Index row = 0; row < tile_rows(tile); ++row) {
    const Index position = output_offset({tile.image, tile.y + row, tile.x}) + panel.first_column;
    const GemmOperands operands{
        .a = work.direct_patch + (row * (weights_->tile + 2) * weights_->inputs),
        .c = call.output + position,
        .c_stride = weights_->groups * weights_->outputs,
        .residual = call.residual != nullptr ? call.residual + position : nullptr,
        .activation = call.activation};
    direct_.run_rows(filters, panel, operands, 0, tile_columns(tile));
  }
}

}  // namespace opdock::cpu
