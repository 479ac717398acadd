// The GEMM microkernel. Its tile (MR x NR) is 6 rows by 4 vectors with 32 registers (AVX-512,
// NEON), and by 2 with 16 (AVX2). That leaves room for one row of the panel and one broadcast. Six
// row pointers still fit the integer registers, so the left operand needs no packing.

constexpr Index tile_vectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

/// A panel streams from the L2 cache, this many floats ahead of its use.
constexpr Index panel_lookahead = 256;

template <class Weight>
HWY_INLINE Floats load_weights(const Weight* from) {
  if constexpr (std::is_same_v<Weight, float>) {
    return load(from);
  } else {
    return hn::PromoteTo(Tag<float>(), hn::LoadU(hn::Rebind<Weight, Tag<float>>(), from));
  }
}

template <class Weight>
void widen_weights(const void* weights, Index count, float* to) {
  for (Index done = 0; done < count; done += lanes) {
    store(load_weights(static_cast<const Weight*>(weights) + done), to + done);
  }
}

template <Index Rows, Index Vectors>
class Accumulators {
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

  template <class Weight>
  HWY_INLINE void step(const float* const (&rows)[Rows], Index position, const Weight* panel) {
    Floats weights[Vectors];
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      weights[vector] = load_weights(panel + (vector * lanes));
      // With few rows the loads are the limit, and a prefetch is one more.
      if constexpr (Rows > 3 && std::is_same_v<Weight, float>) {
        fetch_vector(panel + panel_lookahead, vector);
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

  static HWY_INLINE void fetch(const float* rows, const Index* offsets) {
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      const float* start = opaque(rows + offsets[row]);
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        fetch_vector(start, vector);
      }
    }
  }

  HWY_INLINE void add(const Accumulators& other) {
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        sums_[row][vector] += other.sums_[row][vector];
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

  HWY_INLINE void apply_epilogue(const GemmTile& tile, Index last_lanes) {
    // The bias and earlier blocks are added last, or each multiply-add would round at their size.
    if (tile.bias != nullptr) {
      constexpr std::array<Index, Rows> same_row{};
      add(tile.bias, same_row.data(), last_lanes);
    }
    if (tile.accumulates) {
      add(tile.c, tile.c_offsets, last_lanes);
    }
    if (tile.residual != nullptr) {
      add(tile.residual, tile.c_offsets, last_lanes);
    }
    if (tile.clamps) {
      clamp(splat(tile.clamp.low), splat(tile.clamp.high));
    }
    write(tile.c, tile.c_offsets, last_lanes);
  }

 private:
  Floats sums_[Rows][Vectors];
};

template <class Weight, Index Rows, Index Vectors>
void gemm_microkernel(const GemmTile& tile) {
  constexpr Index width = Vectors * lanes;
  Accumulators<Rows, Vectors> sums;
  sums.clear();
  // A small tile has too few accumulators to hide the latency of an FMA, so it keeps two sets.
  constexpr bool is_small = Rows * Vectors <= 6;
  Accumulators<Rows, Vectors> odd_sums = sums;
  sums.fetch(tile.c, tile.c_offsets);
  if (tile.residual != nullptr) {
    sums.fetch(tile.residual, tile.c_offsets);
  }
  const auto* panel = static_cast<const Weight*>(tile.b);
  const char* ahead = tile.prefetch;
  const Index prefetch_step = tile.prefetch_step;
  const Index a_step = tile.a_step;
  for (const Run* run = tile.runs; run != tile.runs + tile.run_count; ++run) {
    const float* rows[Rows];
    const float* start = opaque(tile.a + run->offset);
    const Index* offsets = opaque(tile.row_offsets);
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      rows[row] = start + offsets[row];
    }
    const Weight* const pairs_end = panel + ((run->length & ~Index{1}) * width);
    Index position = 0;
    for (; panel != pairs_end; position += 2 * a_step, panel += 2 * width, ahead += prefetch_step) {
      __builtin_prefetch(ahead, 0, 2);
      sums.step(rows, position, panel);
      (is_small ? odd_sums : sums).step(rows, position + a_step, panel + width);
    }
    if ((run->length & 1) != 0) {
      sums.step(rows, position, panel);
      panel += width;
    }
  }
  if constexpr (is_small) {
    sums.add(odd_sums);
  }
  // Read afresh, or every address that was prefetched would be kept on the stack until now.
  const GemmTile& reloaded = *opaque(&tile);
  if (const Index last_lanes = reloaded.columns - (width - lanes); last_lanes == lanes) {
    sums.apply_epilogue(reloaded, lanes);
  } else {
    sums.apply_epilogue(reloaded, last_lanes);
  }
}

template <class Weight, Index Rows = max_tile_rows, Index Vectors = tile_vectors>
constexpr void list_gemm_microkernels(PanelKernels& kernels) {
  kernels.microkernels[Rows - 1][Vectors - 1] = gemm_microkernel<Weight, Rows, Vectors>;
  if constexpr (Vectors > 1) {
    list_gemm_microkernels<Weight, Rows, Vectors - 1>(kernels);
  } else if constexpr (Rows > 1) {
    list_gemm_microkernels<Weight, Rows - 1>(kernels);
  }
}

constexpr void list_panel_kernels(Kernels& kernels) {
  auto& [float32, float16, bfloat16] = kernels.panels;
  list_gemm_microkernels<float>(float32);
  // The others would convert one weight at a time.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_NEON
  list_gemm_microkernels<hwy::float16_t>(float16);
  list_gemm_microkernels<hwy::bfloat16_t>(bfloat16);
  float16.widen = widen_weights<hwy::float16_t>;
  bfloat16.widen = widen_weights<hwy::bfloat16_t>;
#endif
}
