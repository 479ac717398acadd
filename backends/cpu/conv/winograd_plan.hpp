// A Winograd convolution for one shape. A task takes a block of tiles through one panel of outputs,
// in its thread's own memory:
//   weights   [panel, point, input, panel's outputs]
//   patches   [point, vector of inputs, tile, lane], kept for the block's next panel
//   sums      [tile, point, panel's outputs], the results of one GEMM for each point
// The weights are followed by the plain filters, for the tiles that need a direct sum, and by the
// importance of each input channel, by which those tiles are found: see winograd_fallback.cpp.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "filters.hpp"

namespace opdock::cpu {

struct WinogradWeights {
  Index points() const { return (tile + 2) * (tile + 2); }
  Index direct_offset() const { return layout.size(); }
  /// Each group's channel importances are padded to whole vectors.
  Index importance_offset(Index group) const {
    return layout.size() + direct_layout.size() + (group * padded_inputs);
  }

  Index groups;
  Index inputs;  ///< of one group
  Index padded_inputs;
  Index outputs;  ///< of one group
  Index tile;
  const WinogradTransforms& transforms;
  /// The transformed filters: K is points() * inputs.
  PanelLayout layout = {};
  /// The original 3x3 filters, for the direct fallback: K is 9 * inputs.
  PanelLayout direct_layout = {};
};

class WinogradPlan {
 public:
  WinogradPlan(std::shared_ptr<const WinogradWeights> weights, const ConvGeometry& geometry,
               const Kernels& kernels);

  void operator()(const LayerCall& call) const;

 private:
  /// One cache line, which keeps strides that are powers of two off the same cache sets.
  static constexpr Index stride_skew = 16;

  static constexpr Index max_block_tiles = 54;

  /// A tile is identified by its first output pixel.
  struct Pixel {
    Index image = 0;
    Index y = 0;
    Index x = 0;
  };

  struct Workspace {
    /// Of the call whose patches it holds.
    std::uint64_t serial = 0;
    Index group = 0;
    Index first = 0;
    Index tiles = 0;
    std::array<bool, max_block_tiles> is_direct{};
    Index vector_stride = 0;
    Index point_stride = 0;
    float* patches = nullptr;
    float* sums = nullptr;
    /// One patch as it is: [row, column, input].
    float* direct_patch = nullptr;
    Tensor memory;
  };

  /// Out of line, or the compiler would look it up again at each use.
  [[gnu::noinline]] static Workspace& own_workspace();

  Index block_count(Index workers) const;

  Index sums_stride(Index width) const { return (weights_->points() * width) + stride_skew; }

  void prepare(Workspace& work, Index group, Index first, Index tiles) const;

  /// Calls visit(index, tile) for each of the block's tiles.
  template <class Visit>
  void for_each_tile(const Workspace& work, const Visit& visit) const {
    Index image = work.first / (grid_[1] * grid_[2]);
    Index y = work.first / grid_[2] % grid_[1];
    Index x = work.first % grid_[2];
    for (Index index = 0; index < work.tiles; ++index) {
      visit(index, Pixel{image, y * weights_->tile, x * weights_->tile});
      if (++x == grid_[2]) {
        x = 0;
        y = y + 1 == grid_[1] ? 0 : y + 1;
        image += y == 0 ? 1 : 0;
      }
    }
  }

  /// How much of a tile is in the output.
  Index tile_rows(const Pixel& tile) const { return std::min(weights_->tile, output_[0] - tile.y); }
  Index tile_columns(const Pixel& tile) const {
    return std::min(weights_->tile, output_[1] - tile.x);
  }
  Index output_offset(const Pixel& pixel) const {
    return ((((pixel.image * output_[0]) + pixel.y) * output_[1]) + pixel.x) * weights_->groups *
           weights_->outputs;
  }
  /// The first input pixel of a tile's patch. It may lie beyond the image.
  Pixel corner_of(const Pixel& tile) const {
    return {tile.image, tile.y - pad_begin_[0], tile.x - pad_begin_[1]};
  }
  Index input_index(const Pixel& pixel) const {
    return (((pixel.image * input_[1]) + pixel.y) * input_[2]) + pixel.x;
  }
  const float* importance_of(const LayerCall& call, Index group) const {
    return call.weights + weights_->importance_offset(group);
  }

  static std::size_t part_count(const LayerCall& call) {
    return std::max<std::size_t>(call.parts.size(), 1);
  }

  /// Where some of a group's input channels lie.
  WinogradPatch part_of(const LayerCall& call, std::size_t part, Index group) const;

  void transform_inputs(const LayerCall& call, Workspace& work) const;
  void multiply(const LayerCall& call, const Workspace& work, const Panel& panel) const;
  void transform_outputs(const LayerCall& call, const Workspace& work, Index panel_index) const;

  // In winograd_fallback.cpp.
  /// A quick lower bound of weakest_window, from pixels of which every window holds one.
  float weakest_centre(const Pixel& tile, const PatchEnergies& energies) const;
  /// The least energy of the window of any of the tile's pixels, from `direct_patch`.
  float weakest_window(const LayerCall& call, const Workspace& work, const Pixel& tile) const;
  bool needs_direct_sum(const LayerCall& call, const Workspace& work, const Pixel& tile,
                        const PatchEnergies& energies) const;
  void copy_patch(const LayerCall& call, const Workspace& work, const Pixel& tile) const;
  void sum_directly(const LayerCall& call, const Workspace& work, Index panel_index,
                    const Pixel& tile) const;

  const Kernels& kernels_;
  std::shared_ptr<const WinogradWeights> weights_;
  std::array<Index, 4> input_;
  std::array<Index, 2> output_;
  std::array<Index, 2> pad_begin_;
  /// Tiles: [image, down, across].
  std::array<Index, 3> grid_;
  /// One row of a tile, from `direct_patch`.
  GemmPlan direct_;
};

}  // namespace opdock::cpu
