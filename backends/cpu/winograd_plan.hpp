// A Winograd convolution for one shape. A task takes a block of tiles through one panel of outputs,
// in its thread's own memory:
//   weights   [panel, cell, input, panel's outputs]
//   patches   [cell, vector of inputs, tile, lane], kept for the block's next panel
//   products  [tile, cell, panel's outputs]
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "common/sizes.hpp"
#include "filters.hpp"

namespace opdock::cpu {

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

class WinogradPlan {
 public:
  WinogradPlan(std::shared_ptr<const WinogradWeights> weights, const Placement& placement,
               const Kernels& kernels)
      : kernels_(kernels),
        weights_(std::move(weights)),
        input_(placement.input),
        window_(placement.window),
        grid_{input_[0], ops::divide_rounding_up(window_.output[0], weights_->tile),
              ops::divide_rounding_up(window_.output[1], weights_->tile)} {}

  void operator()(const LayerCall& call) const;

 private:
  /// One cache line, which keeps strides that are powers of two off the same cache sets.
  static constexpr Index stride_skew = 16;

  /// [image, y, x].
  using Pixel = std::array<Index, 3>;

  /// One element of a pixel's window.
  struct WindowTerm {
    float value;
    Index input;
    Index tap;
  };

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
  [[gnu::noinline]] static Workspace& own_workspace();

  Index block_count(Index workers) const;

  Index product_stride(Index width) const { return (weights_->cells() * width) + stride_skew; }

  void prepare(Workspace& work, Index group, Index first, Index tiles) const;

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
  WinogradPatch part_of(const LayerCall& call, std::size_t part, Index group) const;

  void spread(const LayerCall& call, const Workspace& work) const;
  void multiply(const LayerCall& call, const Workspace& work, const Panel& panel) const;
  void gather(const LayerCall& call, const Workspace& work, const Panel& panel) const;

  /// Makes the tiles whose patches are not finite give what a direct convolution would.
  void repair_tiles(const LayerCall& call, const Workspace& work, const Panel& panel) const;

  [[gnu::cold, gnu::noinline]] void repair_tile(const LayerCall& call, const Panel& panel,
                                                const Pixel& first) const;

  /// The terms of a pixel's window that are not finite, up to the first NaN.
  std::vector<WindowTerm> unbounded_terms(const LayerCall& call, Index group,
                                          const Pixel& pixel) const;

  /// The transforms subtract an infinity from itself. Beside one, the finite terms do not count.
  void sum_infinities(const LayerCall& call, const Panel& panel, const Pixel& pixel) const;

  const Kernels& kernels_;
  std::shared_ptr<const WinogradWeights> weights_;
  Shape input_;
  ops::Window window_;
  /// Tiles: [image, down, across].
  Shape grid_;
};

}  // namespace opdock::cpu
