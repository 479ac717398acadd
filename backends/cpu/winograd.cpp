// A task takes a block of tiles through one panel of outputs, in its thread's own memory:
//   weights   [panel, cell, input, panel's outputs]
//   patches   [cell, vector of inputs, tile, lane], kept for the block's next panel
//   products  [tile, cell, panel's outputs]
#include "winograd.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>

#include "common/sizes.hpp"

namespace opdock::cpu {
namespace {

using ops::divide_rounding_up;

/// One cache line, which keeps strides that are powers of two off the same cache sets.
constexpr Index stride_skew = 16;

struct WinogradWeights {
  Index cells() const { return (tile + 2) * (tile + 2); }

  Index groups;
  Index inputs;   ///< of one group
  Index outputs;  ///< of one group
  Index tile;
  const WinogradTransforms& transforms;
  /// Of a matrix whose depth is every input of every cell.
  PanelLayout layout = {};
};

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

class WinogradPlan {
 public:
  WinogradPlan(std::shared_ptr<const WinogradWeights> weights, const Placement& placement,
               const Kernels& kernels)
      : kernels_(kernels),
        weights_(std::move(weights)),
        input_(placement.input),
        window_(placement.window),
        grid_{input_[0], divide_rounding_up(window_.output[0], weights_->tile),
              divide_rounding_up(window_.output[1], weights_->tile)} {}

  void operator()(const LayerCall& call) const {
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
        if (weights_->tile == 4) {
          confine_nans(call, work, panel);
        }
      }
    });
  }

 private:
  struct Workspace {
    /// Of the call whose patches it holds.
    std::uint64_t serial = 0;
    Index group = 0;
    Index first = 0;
    Index tiles = 0;
    /// If it is set, the tiles are single pixels: [image, y, x] of each.
    std::vector<std::array<Index, 3>> pixels;
    Index vector_stride = 0;
    Index cell_stride = 0;
    float* patches = nullptr;
    float* products = nullptr;
    Tensor memory;
  };

  /// Out of line, or the compiler would look it up again at each use.
  [[gnu::noinline]] static Workspace& own_workspace() {
    thread_local Workspace work;
    return work;
  }

  /// Each block reads all the weights. It takes 30 tiles to hide fetching them from beyond the L2
  /// cache, and with more than about 500 KiB of patches that cache no longer holds those.
  Index block_count(Index workers) const {
    const Index tile_bytes = weights_->cells() * weights_->inputs * 4;
    const bool streams = weights_->layout.size() * 4 > (256 << 10);
    const Index most_tiles = streams ? std::clamp<Index>((500 << 10) / tile_bytes, 30, 54) : 24;
    const Index tiles = element_count(grid_);
    const Index panels = std::ssize(weights_->layout.panels());
    Index blocks = divide_rounding_up(tiles, most_tiles);
    while (blocks * panels % workers != 0 && blocks * panels < 8 * workers &&
           tiles / (blocks + 1) >= 12) {
      ++blocks;
    }
    return blocks;
  }

  Index product_stride(Index width) const { return (weights_->cells() * width) + stride_skew; }

  void prepare(Workspace& work, Index group, Index first, Index tiles) const {
    const Index lanes = kernels_.lanes;
    const Index rows = divide_rounding_up(tiles, 2) * 2;
    work.serial = 0;
    work.group = group;
    work.first = first;
    work.tiles = tiles;
    work.vector_stride = rows * lanes;
    const Index cell_size = divide_rounding_up(weights_->inputs, lanes) * work.vector_stride;
    work.cell_stride = (divide_rounding_up(cell_size, stride_skew) | 1) * stride_skew;
    const Index patch_floats = weights_->cells() * work.cell_stride;
    const Index floats = patch_floats + (rows * product_stride(kernels_.tile_vectors * lanes));
    if (!work.memory || work.memory.size() < floats) {
      work.memory = Tensor::zeros(DType::float32, {floats});
    }
    work.patches = work.memory.data<float>();
    work.products = work.patches + patch_floats;
  }

  Index tile_side(const Workspace& work) const { return work.pixels.empty() ? weights_->tile : 1; }

  /// Calls visit(tile, image, y, x) with the first output pixel of each of the block's tiles.
  template <class Visit>
  void for_each_tile(const Workspace& work, const Visit& visit) const {
    if (!work.pixels.empty()) {
      for (Index tile = 0; tile < work.tiles; ++tile) {
        visit(tile, work.pixels[tile][0], work.pixels[tile][1], work.pixels[tile][2]);
      }
      return;
    }
    Index image = work.first / (grid_[1] * grid_[2]);
    Index y = work.first / grid_[2] % grid_[1];
    Index x = work.first % grid_[2];
    for (Index tile = 0; tile < work.tiles; ++tile) {
      visit(tile, image, y * weights_->tile, x * weights_->tile);
      if (++x == grid_[2]) {
        x = 0;
        y = y + 1 == grid_[1] ? 0 : y + 1;
        image += y == 0 ? 1 : 0;
      }
    }
  }

  void spread(const LayerCall& call, const Workspace& work) const {
    const Index side = tile_side(work) + 2;
    const auto inside = [side](Index start, Index extent) {
      const auto before = [&](Index edge) {
        return (1U << std::clamp<Index>(edge - start, 0, side)) - 1;
      };
      return before(extent) & ~before(0);
    };
    WinogradPatch patch{};
    patch.cell_stride = work.cell_stride;
    patch.vector_stride = work.vector_stride;
    Index done = 0;
    for (std::size_t part = 0; part < std::max<std::size_t>(call.parts.size(), 1); ++part) {
      const TensorView source(call.parts.empty() ? nullptr : call.parts[part]);
      patch.input = source ? source.data<float>() : call.input + (work.group * weights_->inputs);
      patch.channels = source ? source.dim(-1) : weights_->inputs;
      patch.pixel_stride = source ? patch.channels : input_[3];
      patch.row_stride = input_[2] * patch.pixel_stride;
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

  void multiply(const LayerCall& call, const Workspace& work, const Panel& panel) const {
    constexpr Index cache_line = 64;
    const Index tiles = divide_rounding_up(work.tiles, max_tile_rows);
    WinogradProduct product{
        .a = work.patches,
        .vector_stride = work.vector_stride,
        .rows = work.tiles,
        .depth = weights_->inputs,
        .b = call.weights + panel.offset,
        .c = work.products,
        .c_stride = product_stride(panel.width),
        .prefetch_step = std::min(divide_rounding_up(panel.width * 4, tiles), cache_line)};
    const auto run = kernels_.winograd_products[(panel.width / kernels_.lanes) - 1];
    for (Index cell = 0; cell < weights_->cells(); ++cell) {
      run(product);
      product.a += work.cell_stride;
      product.b += weights_->inputs * panel.width;
      product.c += panel.width;
    }
  }

  void gather(const LayerCall& call, const Workspace& work, const Panel& panel) const {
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
        call.activation.apply_function(kernels_, tile.output + (row * tile.row_stride),
                                       pixels.data(), tile.columns, panel.columns);
      }
    });
  }

  /// A NaN or an infinity reaches pixels of a 4x4 tile whose windows do not hold it. Each pixel of
  /// such a tile is computed again, from a patch that is zero outside its window.
  void confine_nans(const LayerCall& call, const Workspace& work, const Panel& panel) const {
    for_each_tile(work, [&](Index tile, Index image, Index top, Index left) {
      const float* products = work.products + (tile * product_stride(panel.width));
      // Between them, these cells read all of the patch but its corners, which do not spread.
      float probe = 0;
      for (const Index cell : {1, 6, 7, 11, 31}) {
        probe += products[cell * panel.width];
      }
      if (std::isfinite(probe)) [[likely]] {
        return;
      }
      Workspace alone;
      for (Index y = top; y < std::min(top + 4, window_.output[0]); ++y) {
        for (Index x = left; x < std::min(left + 4, window_.output[1]); ++x) {
          alone.pixels.push_back({image, y, x});
        }
      }
      prepare(alone, panel.group, 0, std::ssize(alone.pixels));
      spread(call, alone);
      multiply(call, alone, panel);
      gather(call, alone, panel);
    });
  }

  const Kernels& kernels_;
  std::shared_ptr<const WinogradWeights> weights_;
  Shape input_;
  ops::Window window_;
  /// Tiles: [image, down, across].
  Shape grid_;
};

}  // namespace

Index winograd_tile_for(Node convolution) {
  const Shape weights = convolution.input(1).shape();
  const ops::WindowSettings settings = ops::WindowSettings::read(convolution.properties());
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

Filters winograd_filters(const FilterLayout& layout, Index tile, const Kernels& kernels) {
  const auto weights = std::make_shared<WinogradWeights>(WinogradWeights{
      layout.groups, layout.inputs, layout.outputs, tile, kernels.winograd[(tile / 2) - 1]});
  weights->layout.reset(kernels, weights->cells() * layout.inputs, layout.outputs, layout.groups);
  const auto pack = [layout, weights, &kernels](const float* filters, float* packed,
                                                Threads threads) {
    const std::vector<Panel>& panels = weights->layout.panels();
    threads.parallel_for(std::ssize(panels) * layout.inputs, 32, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        transform_filters(*weights, layout, kernels.lanes, panels[task / layout.inputs],
                          task % layout.inputs, filters, packed);
      }
    });
  };
  const auto plan = [weights, &kernels](const Placement& placement) {
    return LayerPlan{WinogradPlan(weights, placement, kernels)};
  };
  return {{weights->layout.size(), pack}, plan, layout.groups == 1};
}

}  // namespace opdock::cpu
