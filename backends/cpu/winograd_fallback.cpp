// Winograd's transforms mix a whole patch into every pixel of its tile, so each pixel's rounding
// error follows the patch's largest inputs and not those of its own window. A tile in which some
// window is far weaker than the patch is therefore computed again, as a direct convolution. So is
// one that holds an infinity or a NaN.
//
// The energy of some pixels is the sum of their squares, each channel's times its importance.
#include <cmath>

#include "winograd_plan.hpp"

namespace opdock::cpu {
namespace {

/// The patch may have 32 times the 2-norm of a window. In an even image it has twice that norm.
constexpr float least_share_of_energy = 1.0F / 1024;
/// Below this the squares underflow.
constexpr float least_measurable_energy = 1e-30F;

}  // namespace

bool WinogradPlan::is_inside(const Pixel& pixel) const {
  return pixel.y >= 0 && pixel.y < input_[1] && pixel.x >= 0 && pixel.x < input_[2];
}

WinogradPlan::Pixel WinogradPlan::patch_cell(const Pixel& tile, Index row, Index column) const {
  return {tile.image, tile.y + row - window_.pad_begin[0], tile.x + column - window_.pad_begin[1]};
}

const float* WinogradPlan::channels_at(const WinogradPatch& part, const Pixel& pixel) const {
  return part.input +
         (((((pixel.image * input_[1]) + pixel.y) * input_[2]) + pixel.x) * part.pixel_stride);
}

std::array<float, 4> WinogradPlan::energies_of(const LayerCall& call, Index group,
                                               const std::array<Pixel, 4>& pixels) const {
  std::array<float, 4> sums{};
  const float* importance = importance_of(call, group);
  for (std::size_t index = 0; index < part_count(call); ++index) {
    const WinogradPatch part = part_of(call, index, group);
    std::array<const float*, 4> channels;
    for (std::size_t pixel = 0; pixel < pixels.size(); ++pixel) {
      channels[pixel] = channels_at(part, is_inside(pixels[pixel]) ? pixels[pixel] : Pixel());
    }
    kernels_.pixel_energies(channels.data(), importance, part.channels, sums.data());
    importance += part.channels;
  }
  for (std::size_t pixel = 0; pixel < pixels.size(); ++pixel) {
    sums[pixel] = is_inside(pixels[pixel]) ? sums[pixel] : 0;
  }
  return sums;
}

float WinogradPlan::weakest_probe(const LayerCall& call, Index group, const Pixel& tile) const {
  // Row 2 of a patch is in its first three windows, and row 3 in the fourth. Row 1 is in two.
  const auto probes = [](Index windows) {
    return std::pair<Index, Index>(windows > 2 ? 2 : 1, std::max<Index>(windows - 1, 1));
  };
  const auto [top, bottom] = probes(tile_rows(tile));
  const auto [left, right] = probes(tile_columns(tile));
  return std::ranges::min(
      energies_of(call, group,
                  {patch_cell(tile, top, left), patch_cell(tile, top, right),
                   patch_cell(tile, bottom, left), patch_cell(tile, bottom, right)}));
}

float WinogradPlan::weakest_window(const LayerCall& call, Index group, const Pixel& tile) const {
  const Index side = weights_->tile + 2;
  std::array<float, 36> energies;
  for (Index first = 0; first < side * side; first += 4) {
    std::array<Pixel, 4> pixels;
    for (Index index = 0; index < 4; ++index) {
      pixels[index] = patch_cell(tile, (first + index) / side, (first + index) % side);
    }
    std::ranges::copy(energies_of(call, group, pixels), &energies[first]);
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
                                    float energy) const {
  if (!std::isfinite(energy)) {
    return true;
  }
  if (energy < least_measurable_energy) {
    copy_patch(call, work, tile);
    const std::span patch(work.direct_patch, weights_->cells() * weights_->inputs);
    return std::ranges::any_of(patch, [](float value) { return value != 0; });
  }
  const float least = energy * least_share_of_energy;
  return weakest_probe(call, work.group, tile) < least &&
         weakest_window(call, work.group, tile) < least;
}

void WinogradPlan::copy_patch(const LayerCall& call, const Workspace& work,
                              const Pixel& tile) const {
  const Index side = weights_->tile + 2;
  float* first = work.direct_patch;
  for (std::size_t index = 0; index < part_count(call); ++index) {
    const WinogradPatch part = part_of(call, index, work.group);
    for (Index cell = 0; cell < side * side; ++cell) {
      float* to = first + (cell * weights_->inputs);
      if (const Pixel pixel = patch_cell(tile, cell / side, cell % side); is_inside(pixel)) {
        std::copy_n(channels_at(part, pixel), part.channels, to);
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
    const ProductOperands operands{
        .a = work.direct_patch + (row * (weights_->tile + 2) * weights_->inputs),
        .c = call.output + position,
        .c_stride = weights_->groups * weights_->outputs,
        .residual = call.residual != nullptr ? call.residual + position : nullptr,
        .activation = call.activation};
    direct_.run_rows(filters, panel, operands, 0, tile_columns(tile));
  }
}

}  // namespace opdock::cpu
