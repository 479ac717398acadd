// A task takes a block of tiles through one panel of outputs, in its thread's own memory:
//   weights   [panel, cell, input, panel's outputs]
//   patches   [cell, vector of inputs, tile, lane], kept for the block's next panel
//   products  [tile, cell, panel's outputs]
#include "winograd.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "common/sizes.hpp"

namespace opdock::cpu {
namespace {

using ops::divide_rounding_up;

/// One cache line, which keeps strides that are powers of two off the same cache sets.
constexpr Index stride_skew = 16;

/// [image, y, x].
using Pixel = std::array<Index, 3>;

/// One element of a pixel's window.
struct WindowTerm {
  float value;
  Index input;
  Index tap;
};

struct WinogradWeights {
  Index cells() const { return (tile + 2) * (tile + 2); }

  /// The sign of a filter's tap, or 0, from its first transformed cell. Along each axis the outer
  /// taps are multiples of the outer cells, and the middle one of the difference of cells 1 and 2.
  float tap_sign(const float* first, const Panel& panel, Index tap) const {
    const auto share = [&](Index position, Index cell) {
      if (position != 1) {
        return cell == position / 2 * (tile + 1) ? 1 : 0;
      }
      return (cell == 1 ? 1 : (cell == 2 ? -1 : 0)) * (tile == 2 ? 1 : -1);
    };
    double sum = 0;
    double rounding = 0;
    for (Index cell = 0; cell < cells(); ++cell) {
      if (const int factor =
              share(tap / 3, cell % (tile + 2)) * share(tap % 3, cell / (tile + 2))) {
        const double weight = first[cell * inputs * panel.width];
        sum += factor * weight;
        rounding += 4 * std::abs(weight) * std::numeric_limits<float>::epsilon();
      }
    }
    return std::abs(sum) > rounding ? static_cast<float>(std::copysign(1, sum)) : 0;
  }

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
        repair_tiles(call, work, panel);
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
    /// If it is set, the tiles are these single pixels.
    std::vector<Pixel> pixels;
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

  static std::size_t part_count(const LayerCall& call) {
    return std::max<std::size_t>(call.parts.size(), 1);
  }

  /// Where some of a group's input channels lie.
  WinogradPatch part_of(const LayerCall& call, std::size_t part, Index group) const {
    const TensorView source(call.parts.empty() ? nullptr : call.parts[part]);
    WinogradPatch patch{};
    patch.input = source ? source.data<float>() : call.input + (group * weights_->inputs);
    patch.channels = source ? source.dim(-1) : weights_->inputs;
    patch.pixel_stride = source ? patch.channels : input_[3];
    patch.row_stride = input_[2] * patch.pixel_stride;
    return patch;
  }

  void spread(const LayerCall& call, const Workspace& work) const {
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

  /// Makes the tiles whose patches are not finite give what a direct convolution would.
  void repair_tiles(const LayerCall& call, const Workspace& work, const Panel& panel) const {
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

  [[gnu::cold, gnu::noinline]] void repair_tile(const LayerCall& call, const Panel& panel,
                                                const Pixel& first) const {
    const auto [image, top, left] = first;
    Workspace alone;
    for (Index y = top; y < std::min(top + weights_->tile, window_.output[0]); ++y) {
      for (Index x = left; x < std::min(left + weights_->tile, window_.output[1]); ++x) {
        alone.pixels.push_back({image, y, x});
      }
    }
    // In a 4x4 tile a NaN reaches pixels whose windows do not hold it. So each is computed again,
    // from a patch that is zero outside its window.
    if (weights_->tile == 4) {
      prepare(alone, panel.group, 0, std::ssize(alone.pixels));
      spread(call, alone);
      multiply(call, alone, panel);
      gather(call, alone, panel);
    }
    for (const Pixel& pixel : alone.pixels) {
      sum_infinities(call, panel, pixel);
    }
  }

  /// The terms of a pixel's window that are not finite, up to the first NaN.
  std::vector<WindowTerm> unbounded_terms(const LayerCall& call, Index group,
                                          const Pixel& pixel) const {
    std::vector<WindowTerm> terms;
    for (Index tap = 0; tap < 9; ++tap) {
      const Index y = pixel[1] + (tap / 3) - window_.pad_begin[0];
      const Index x = pixel[2] + (tap % 3) - window_.pad_begin[1];
      if (y < 0 || y >= input_[1] || x < 0 || x >= input_[2]) {
        continue;
      }
      Index input = 0;
      for (std::size_t part = 0; part < part_count(call); ++part) {
        const WinogradPatch source = part_of(call, part, group);
        const Index cell = (((pixel[0] * input_[1]) + y) * input_[2]) + x;
        for (Index channel = 0; channel < source.channels; ++channel, ++input) {
          const float value = source.input[(cell * source.pixel_stride) + channel];
          if (std::isnan(value)) {
            return {{value, input, tap}};
          }
          if (std::isinf(value)) {
            terms.push_back({value, input, tap});
          }
        }
      }
    }
    return terms;
  }

  /// The transforms subtract an infinity from itself. Beside one, the finite terms do not count.
  void sum_infinities(const LayerCall& call, const Panel& panel, const Pixel& pixel) const {
    const std::vector<WindowTerm> terms = unbounded_terms(call, panel.group, pixel);
    if (terms.empty() || std::isnan(terms.front().value)) {
      return;
    }
    const Index cell = (((pixel[0] * window_.output[0]) + pixel[1]) * window_.output[1]) + pixel[2];
    const Index position = (cell * weights_->groups * weights_->outputs) + panel.first_column;
    const Clamp clamp = call.activation.clamp;
    for (Index column = 0; column < panel.columns; ++column) {
      float sum = call.bias != nullptr ? call.bias[panel.first_column + column] : 0;
      sum += call.residual != nullptr ? call.residual[position + column] : 0;
      for (auto term = terms.begin(); term != terms.end() && !std::isnan(sum); ++term) {
        const float* cells = call.weights + panel.offset + (term->input * panel.width) + column;
        sum += term->value * weights_->tap_sign(cells, panel, term->tap);
      }
      call.output[position + column] = std::min(std::max(sum, clamp.low), clamp.high);
    }
    call.activation.apply_function(kernels_, call.output + position, panel.columns);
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
