// The register tile of products and convolutions: 6 rows by 4 vectors with 32 registers (AVX-512,
// NEON) and by 2 with 16 (AVX2). That leaves room for one row of the panel and one broadcast, and
// six row pointers still fit the integer registers, so the left operand needs no packing.

constexpr Index tile_vectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

/// A panel streams from the L2 cache, this many floats ahead of its use.
constexpr Index panel_lookahead = 256;

template <Index Rows, Index Vectors>
class TileSums {
 public:
  HWY_INLINE void clear() {
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
#pragma GCC unroll 6
      for (Index row = 0; row < Rows; ++row) {
        sums_[row][vector] = splat(0.0F);
      }
    }
  }

  HWY_INLINE void step(const float* const (&rows)[Rows], Index position, const float* panel) {
    Floats weights[Vectors];
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      weights[vector] = load(panel + (vector * lanes));
      if (vector * lanes % 16 == 0) {
        __builtin_prefetch(panel + (vector * lanes) + panel_lookahead);
      }
    }
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      const Floats factor = splat(rows[row][position]);
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        sums_[row][vector] = hn::MulAdd(factor, weights[vector], sums_[row][vector]);
      }
    }
  }

  HWY_INLINE void add(const float* rows, const Index* offsets, Index last_lanes) {
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      const float* from = rows + offsets[row];
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        sums_[row][vector] +=
            load(from + (vector * lanes), vector + 1 < Vectors ? lanes : last_lanes);
      }
    }
  }

  HWY_INLINE void clamp(Floats low, Floats high) {
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        sums_[row][vector] = at_most(at_least(sums_[row][vector], low), high);
      }
    }
  }

  HWY_INLINE void write(float* rows, const Index* offsets, Index last_lanes) const {
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      float* to = rows + offsets[row];
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        store(sums_[row][vector], to + (vector * lanes), vector + 1 < Vectors ? lanes : last_lanes);
      }
    }
  }

 private:
  Floats sums_[Rows][Vectors];
};

template <Index Rows, Index Vectors>
void product_tile(const ProductTile& tile) {
  constexpr Index width = Vectors * lanes;
  const Index last_lanes = tile.columns - (width - lanes);
  TileSums<Rows, Vectors> sums;
  sums.clear();
  const float* panel = tile.b;
  const char* ahead = tile.prefetch;
  const Index prefetch_step = tile.prefetch_step;
  const Index a_step = tile.a_step;
  for (const Run* run = tile.runs; run != tile.runs + tile.run_count; ++run) {
    const float* rows[Rows];
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      rows[row] = tile.a + tile.row_offsets[row] + run->offset;
    }
    const float* const pairs_end = panel + ((run->length & ~Index{1}) * width);
    Index position = 0;
    for (; panel != pairs_end; position += 2 * a_step, panel += 2 * width, ahead += prefetch_step) {
      __builtin_prefetch(ahead, 0, 2);
      sums.step(rows, position, panel);
      sums.step(rows, position + a_step, panel + width);
    }
    if ((run->length & 1) != 0) {
      sums.step(rows, position, panel);
      panel += width;
    }
  }
  // The bias and the earlier blocks come last, or every product would be rounded at their size.
  if (tile.bias != nullptr) {
    constexpr std::array<Index, Rows> same_row{};
    sums.add(tile.bias, same_row.data(), last_lanes);
  }
  if (tile.accumulates) {
    sums.add(tile.c, tile.c_offsets, last_lanes);
  }
  if (tile.residual != nullptr) {
    sums.add(tile.residual, tile.c_offsets, last_lanes);
  }
  if (tile.clamps) {
    sums.clamp(splat(tile.clamp.low), splat(tile.clamp.high));
  }
  sums.write(tile.c, tile.c_offsets, last_lanes);
}

template <Index Rows = max_tile_rows, Index Vectors = tile_vectors>
constexpr void list_product_tiles(Kernels& kernels) {
  kernels.product[Rows - 1][Vectors - 1] = product_tile<Rows, Vectors>;
  if constexpr (Vectors > 1) {
    list_product_tiles<Rows, Vectors - 1>(kernels);
  } else if constexpr (Rows > 1) {
    list_product_tiles<Rows - 1>(kernels);
  }
}
