#include "winograd_plan.hpp"

#include <atomic>
#include <cmath>

namespace opdock::cpu {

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
        spread(call, work);
        work.serial = serial;
      }
      multiply(call, work, panel);
      gather(call, work, panel);
      repair_tiles(call, work, panel);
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
  const Index tile_bytes = weights_->cells() * weights_->inputs * 4;
  const bool streams = weights_->layout.size() * 4 > (256 << 10);
  const Index most_tiles = streams ? std::clamp<Index>((500 << 10) / tile_bytes, 30, 54) : 24;
  const Index tiles = element_count(grid_);
  const Index panels = std::ssize(weights_->layout.panels());
  Index blocks = ops::divide_rounding_up(tiles, most_tiles);
  while (blocks * panels % workers != 0 && blocks * panels < 8 * workers &&
         tiles / (blocks + 1) >= 12) {
    ++blocks;
  }
  return blocks;
}

void WinogradPlan::prepare(Workspace& work, Index group, Index first, Index tiles) const {
  const Index lanes = kernels_.lanes;
  const Index rows = ops::divide_rounding_up(tiles, 2) * 2;
  work.serial = 0;
  work.group = group;
  work.first = first;
  work.tiles = tiles;
  work.vector_stride = rows * lanes;
  const Index cell_size = ops::divide_rounding_up(weights_->inputs, lanes) * work.vector_stride;
  work.cell_stride = (ops::divide_rounding_up(cell_size, stride_skew) | 1) * stride_skew;
  const Index patch_floats = weights_->cells() * work.cell_stride;
  const Index floats = patch_floats + (rows * product_stride(kernels_.tile_vectors * lanes));
  if (!work.memory || work.memory.size() < floats) {
    work.memory = Tensor::zeros(DType::float32, {floats});
  }
  work.patches = work.memory.data<float>();
  work.products = work.patches + patch_floats;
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

void WinogradPlan::spread(const LayerCall& call, const Workspace& work) const {
  const Index side = tile_side(work) + 2;
  const auto inside = [side](Index start, Index extent) {
    const auto before = [&](Index edge) {
      return (1U << std::clamp<Index>(edge - start, 0, side)) - 1;
    };
    return before(extent) & ~before(0);
  };
  Index done = 0;
  for (std::size_t part = 0; part < part_count(call); ++part) {
    WinogradPatch patch = part_of(call, part, work.group);
    patch.cell_stride = work.cell_stride;
    patch.vector_stride = work.vector_stride;
    float* cells = work.patches + (done / kernels_.lanes * work.vector_stride);
    for_each_tile(work, [&](Index tile, Index image, Index y, Index x) {
      const Index top = y - window_.pad_begin[0];
      const Index left = x - window_.pad_begin[1];
      patch.corner = ((((image * input_[1]) + top) * input_[2]) + left) * patch.pixel_stride;
      patch.rows_inside = inside(top, input_[1]);
      patch.columns_inside = inside(left, input_[2]);
      patch.cells = cells + (tile * kernels_.lanes);
      weights_->transforms.input(patch);
    });
    done += patch.channels;
  }
}

void WinogradPlan::multiply(const LayerCall& call, const Workspace& work,
                            const Panel& panel) const {
  constexpr Index cache_line = 64;
  const Index tiles = ops::divide_rounding_up(work.tiles, max_tile_rows);
  WinogradProduct product{
      .a = work.patches,
      .vector_stride = work.vector_stride,
      .rows = work.tiles,
      .depth = weights_->inputs,
      .b = call.weights + panel.offset,
      .c = work.products,
      .c_stride = product_stride(panel.width),
      .prefetch_step = std::min(ops::divide_rounding_up(panel.width * 4, tiles), cache_line)};
  const auto run = kernels_.winograd_products[(panel.width / kernels_.lanes) - 1];
  for (Index cell = 0; cell < weights_->cells(); ++cell) {
    run(product);
    product.a += work.cell_stride;
    product.b += weights_->inputs * panel.width;
    product.c += panel.width;
  }
}

void WinogradPlan::gather(const LayerCall& call, const Workspace& work, const Panel& panel) const {
  const Index height = window_.output[0];
  const Index width = window_.output[1];
  WinogradTile tile{};
  tile.cell_stride = panel.width;
  tile.channels = panel.columns;
  tile.bias = call.bias != nullptr ? call.bias + panel.first_column : nullptr;
  tile.pixel_stride = weights_->groups * weights_->outputs;
  tile.row_stride = width * tile.pixel_stride;
  tile.clamp = call.activation.clamp;
  const std::array<Index, 4> pixels{0, tile.pixel_stride, 2 * tile.pixel_stride,
                                    3 * tile.pixel_stride};
  for_each_tile(work, [&](Index index, Index image, Index y, Index x) {
    const Index position =
        (((((image * height) + y) * width) + x) * tile.pixel_stride) + panel.first_column;
    tile.products = work.products + (index * product_stride(panel.width));
    tile.rows = std::min(tile_side(work), height - y);
    tile.columns = std::min(tile_side(work), width - x);
    tile.output = call.output + position;
    tile.residual = call.residual != nullptr ? call.residual + position : nullptr;
    weights_->transforms.output(tile);
    for (Index row = 0; call.activation.function && row < tile.rows; ++row) {
      call.activation.apply_function(kernels_, tile.output + (row * tile.row_stride), pixels.data(),
                                     tile.columns, panel.columns);
    }
  });
}

void WinogradPlan::repair_tiles(const LayerCall& call, const Workspace& work,
                                const Panel& panel) const {
  const Index side = weights_->tile + 2;
  // Between them, these cells read all of the patch but its corners, each of which reaches only
  // the pixel that it should.
  const std::array<Index, 5> probed{1, side, side + 1, (2 * side) - 1, ((side - 1) * side) + 1};
  for_each_tile(work, [&](Index tile, Index image, Index top, Index left) {
    const float* products = work.products + (tile * product_stride(panel.width));
    float probe = 0;
    for (const Index cell : probed) {
      probe += products[cell * panel.width];
    }
    if (!std::isfinite(probe)) [[unlikely]] {
      repair_tile(call, panel, {image, top, left});
    }
  });
}

}  // namespace opdock::cpu
