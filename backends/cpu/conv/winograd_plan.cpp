#include "winograd_plan.hpp"

#include <atomic>

namespace opdock::cpu {
namespace {

GemmPlan direct_gemm(const WinogradWeights& weights, const Kernels& kernels) {
  const Index row = (weights.tile + 2) * weights.inputs;
  const Index taps = 3 * weights.inputs;
  return {kernels, {{weights.tile}, {weights.inputs}}, {{0, taps}, {row, taps}, {2 * row, taps}}};
}

}  // namespace

WinogradPlan::WinogradPlan(std::shared_ptr<const WinogradWeights> weights,
                           const ConvGeometry& geometry, const Kernels& kernels)
    : kernels_(kernels),
      weights_(std::move(weights)),
      input_{geometry.input[0], geometry.input[1], geometry.input[2], geometry.input[3]},
      output_{geometry.window.output[0], geometry.window.output[1]},
      pad_begin_{geometry.window.pad_begin[0], geometry.window.pad_begin[1]},
      grid_{input_[0], divide_rounding_up(output_[0], weights_->tile),
            divide_rounding_up(output_[1], weights_->tile)},
      direct_(direct_gemm(*weights_, kernels)) {}

void WinogradPlan::operator()(const LayerCall& call) const {
  static std::atomic<std::uint64_t> calls = 0;
  const std::uint64_t serial = ++calls;
  const std::vector<Panel>& panels = weights_->layout.panels();
  const Index tiles = element_count(grid_);
  const Index blocks = block_count(call.threads.count());
  call.threads.parallel_for(blocks * std::ssize(panels), 1, [&](Index begin, Index end) {
    Workspace& work = own_workspace();
    for (Index task = begin; task < end; ++task) {
      const Index block = task / std::ssize(panels);
      const Index first = block * tiles / blocks;
      const Panel& panel = panels[task % std::ssize(panels)];
      if (work.serial != serial || work.first != first || work.group != panel.group) {
        prepare(work, panel.group, first, ((block + 1) * tiles / blocks) - first);
        transform_inputs(call, work);
        work.serial = serial;
      }
      multiply(call, work, panel);
      transform_outputs(call, work, task % std::ssize(panels));
    }
  });
}

WinogradPlan::Workspace& WinogradPlan::own_workspace() {
  thread_local Workspace work;
  return work;
}

/// Each block reads all the weights. It takes 30 tiles to hide fetching them from beyond the L2
/// cache, and with more than about 500 KiB of patches that cache no longer holds those.
Index WinogradPlan::block_count(Index workers) const {
  const Index tile_bytes = weights_->points() * weights_->inputs * 4;
  const bool streams = weights_->layout.size() * 4 > (256 << 10);
  const Index max_tiles =
      streams ? std::clamp<Index>((500 << 10) / tile_bytes, 30, max_block_tiles) : 24;
  const Index tiles = element_count(grid_);
  const Index panels = std::ssize(weights_->layout.panels());
  return even_block_count(tiles, max_tiles, panels, workers, 12);
}

void WinogradPlan::prepare(Workspace& work, Index group, Index first, Index tiles) const {
  const Index lanes = kernels_.lanes;
  const Index rows = divide_rounding_up(tiles, 2) * 2;
  work.serial = 0;
  work.group = group;
  work.first = first;
  work.tiles = tiles;
  work.vector_stride = rows * lanes;
  const Index point_size = divide_rounding_up(weights_->inputs, lanes) * work.vector_stride;
  work.point_stride = (divide_rounding_up(point_size, stride_skew) | 1) * stride_skew;
  const Index patch_floats = weights_->points() * work.point_stride;
  const Index sum_floats = rows * sums_stride(kernels_.tile_vectors * lanes);
  const Index floats = patch_floats + sum_floats + (weights_->points() * weights_->inputs);
  if (!work.memory || work.memory.size() < floats) {
    work.memory = Tensor::zeros(DType::float32, {floats});
  }
  work.patches = work.memory.data<float>();
  work.sums = work.patches + patch_floats;
  work.direct_patch = work.sums + sum_floats;
}

WinogradPatch WinogradPlan::part_of(const LayerCall& call, std::size_t part, Index group) const {
  const TensorView source(call.parts.empty() ? nullptr : call.parts[part]);
  WinogradPatch patch{};
  patch.input = source ? source.data<float>() : call.input + (group * weights_->inputs);
  patch.channels = source ? source.dim(-1) : weights_->inputs;
  patch.pixel_stride = source ? patch.channels : input_[3];
  patch.row_stride = input_[2] * patch.pixel_stride;
  return patch;
}

void WinogradPlan::transform_inputs(const LayerCall& call, Workspace& work) const {
  const Index side = weights_->tile + 2;
  const auto inside = [side](Index start, Index extent) {
    const auto before = [&](Index edge) {
      return (1U << std::clamp<Index>(edge - start, 0, side)) - 1;
    };
    return before(extent) & ~before(0);
  };
  std::array<PatchEnergies, max_block_tiles> energies{};
  Index done = 0;
  for (std::size_t part = 0; part < part_count(call); ++part) {
    WinogradPatch patch = part_of(call, part, work.group);
    patch.point_stride = work.point_stride;
    patch.vector_stride = work.vector_stride;
    float* points = work.patches + (done / kernels_.lanes * work.vector_stride);
    patch.importance = importance_of(call, work.group) + done;
    for_each_tile(work, [&](Index index, const Pixel& tile) {
      const Pixel corner = corner_of(tile);
      patch.corner = input_index(corner) * patch.pixel_stride;
      patch.rows_inside = inside(corner.y, input_[1]);
      patch.columns_inside = inside(corner.x, input_[2]);
      patch.points = points + (index * kernels_.lanes);
      weights_->transforms.input(patch, energies[index]);
      // Now, while the patch is in the L1 cache.
      if (part + 1 == part_count(call)) {
        work.is_direct[index] = needs_direct_sum(call, work, tile, energies[index]);
      }
    });
    done += patch.channels;
  }
}

void WinogradPlan::multiply(const LayerCall& call, const Workspace& work,
                            const Panel& panel) const {
  constexpr Index cache_line = 64;
  const Index tiles = divide_rounding_up(work.tiles, max_tile_rows);
  WinogradGemm gemm{
      .a = work.patches,
      .vector_stride = work.vector_stride,
      .rows = work.tiles,
      .depth = weights_->inputs,
      .b = call.weights + panel.offset,
      .c = work.sums,
      .c_stride = sums_stride(panel.width),
      .prefetch_step = std::min(divide_rounding_up(panel.width * 4, tiles), cache_line)};
  const auto run = kernels_.winograd_gemms[(panel.width / kernels_.lanes) - 1];
  for (Index point = 0; point < weights_->points(); ++point) {
    run(gemm);
    gemm.a += work.point_stride;
    gemm.b += weights_->inputs * panel.width;
    gemm.c += panel.width;
  }
}

void WinogradPlan::transform_outputs(const LayerCall& call, const Workspace& work,
                                     Index panel_index) const {
  const Panel& panel = weights_->layout.panels()[panel_index];
  WinogradTile tile{};
  tile.point_stride = panel.width;
  tile.channels = panel.columns;
  tile.bias = call.bias != nullptr ? call.bias + panel.first_column : nullptr;
  tile.pixel_stride = weights_->groups * weights_->outputs;
  tile.row_stride = output_[1] * tile.pixel_stride;
  tile.clamp = call.activation.clamp;
  const std::array<Index, 4> pixels{0, tile.pixel_stride, 2 * tile.pixel_stride,
                                    3 * tile.pixel_stride};
  for_each_tile(work, [&](Index index, const Pixel& first) {
    if (work.is_direct[index]) [[unlikely]] {
      sum_directly(call, work, panel_index, first);
      return;
    }
    const Index position = output_offset(first) + panel.first_column;
    tile.sums = work.sums + (index * sums_stride(panel.width));
    tile.rows = tile_rows(first);
    tile.columns = tile_columns(first);
    tile.output = call.output + position;
    tile.residual = call.residual != nullptr ? call.residual + position : nullptr;
    weights_->transforms.output(tile);
    for (Index row = 0; call.activation.function && row < tile.rows; ++row) {
      call.activation.apply_function(kernels_, tile.output + (row * tile.row_stride), pixels.data(),
                                     tile.columns, panel.columns);
    }
  });
}

}  // namespace opdock::cpu
