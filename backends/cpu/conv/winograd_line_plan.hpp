// A one-dimensional Winograd convolution for one shape. Its axis is called x, and the other one y.
//   patches   [point, image, padded y, tile, input], and then each tile's 4 energies
//   weights   [panel, point, tap along y, chunk, input, panel's outputs]
//   sums      [point, tile, panel's outputs], for one block of tiles, in a thread's own memory
// The patches of a large input are made a slab at a time, in a thread's own memory too.
// With a dilation d, the pixels of a tile are d apart, and d tiles interleave.
#pragma once

#include <memory>

#include "filters.hpp"
#include "simd/layers.hpp"

namespace opdock::cpu {

/// The transformed filters follow the plain ones, and are followed by each input's importance.
struct LineWeights {
  Index depth() const { return rows * chunks * inputs; }
  Index importance_offset() const { return plain.size() + layout.size(); }
  /// The position of a tap in the row-major order of the window.
  Index tap_at(Index y, Index x) const { return is_vertical ? (x * rows) + y : (y * taps) + x; }

  Index inputs;
  Index outputs;
  /// Whether x is the first of two spatial axes.
  bool is_vertical;
  Index rows;  ///< of the window
  Index taps;  ///< along x
  Index points;
  Index chunks;
  const LineTransforms& transforms;
  PanelLayout plain = {};
  PanelLayout layout = {};
};

class WinogradLinePlan {
 public:
  WinogradLinePlan(std::shared_ptr<const LineWeights> weights, const ConvGeometry& geometry,
                   const Kernels& kernels);

  /// Whether it takes less time than a direct convolution.
  bool is_worthwhile() const;
  std::size_t scratch_bytes() const;
  void operator()(const LayerCall& call) const;

 private:
  struct Axis {
    Index input = 1;
    Index output = 1;
    Index stride = 1;
    Index dilation = 1;
    Index pad = 0;
    Index input_step = 0;
    Index output_step = 0;
  };

  /// A tile of the output, or of the padded input.
  struct Place {
    Index image;
    Index y;
    Index tile;
    Index x;  ///< of its first pixel
  };

  /// Some consecutive tiles of the padded input, transformed.
  struct Slab {
    float* points;
    Index point_stride;
    Index first;
    float* energies;
  };

  static Axis axis_of(const LineWeights& weights, const ConvGeometry& geometry, bool is_x);
  GemmPlan point_gemm() const;

  /// Calls visit(index, place) on `count` tiles of a grid [image, height, width], from `first` on.
  template <class Visit>
  void for_each_tile(Index height, Index width, Index first, Index count, const Visit& visit) const;

  /// The tile of the padded input at which an output tile's patch begins.
  Index corner_of(Index tile) const;
  Index slab_floats(Index tiles) const;
  Slab slab_in(float* memory, Index first, Index count) const;
  void run_in_slabs(const LayerCall& call) const;
  void run_whole(const LayerCall& call) const;
  void transform_inputs(const LayerCall& call, const Slab& slab, Index first, Index count) const;
  void run_block(const LayerCall& call, const Slab& slab, Index panel_index, Index first,
                 Index count) const;
  bool needs_direct_sum(const Slab& slab, const Place& place, Index pixels) const;
  void sum_directly(const LayerCall& call, Index panel_index, const Place& place,
                    Index pixels) const;
  Index output_offset(const Place& place) const;

  const Kernels& kernels_;
  std::shared_ptr<const LineWeights> weights_;
  Index images_;
  Axis x_;
  Axis y_;
  /// Along x: of the output, and of the padded input.
  Index tiles_;
  Index input_tiles_;
  Index input_rows_;
  /// How many more tiles than its first one a patch spans.
  Index halo_;
  /// The output tiles of a block.
  Index block_tiles_;
  /// 0 if the whole input is one slab, in the scratch.
  Index slabs_ = 0;
  GemmPlan gemm_;
  GemmPlan direct_;
};

}  // namespace opdock::cpu
