// GEMMs that read both operands in place, for shapes that do not repay packing, and the copies that
// pack for the others. The order of an element's sum does not depend on the tile that it falls in.

/// With 6 rows, as many as leave registers for one row of B and a broadcast.
constexpr Index unpacked_vectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

template <Index Rows, Index Vectors, bool IsWhole>
HWY_INLINE void unpacked_tile(const UnpackedGemm& gemm, const float* a, const float* b, float* c,
                              Index last_lanes) {
  const auto count_of = [=](Index vector) {
    return IsWhole || vector + 1 < Vectors ? lanes : last_lanes;
  };
  Floats sums[Rows * Vectors];
#pragma GCC unroll 24
  for (Floats& sum : sums) {
    sum = splat(0.0F);
  }
  for (Index step = 0; step < gemm.depth; ++step, a += gemm.a_step, b += gemm.b_stride) {
    Floats line[Vectors];
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      line[vector] = load(b + (vector * lanes), count_of(vector));
    }
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      const Floats factor = splat(a[row * gemm.a_stride]);
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        Floats& sum = sums[(row * Vectors) + vector];
        sum = hn::MulAdd(factor, line[vector], sum);
      }
    }
  }
  const Index c_stride = gemm.c_stride;
  const bool accumulates = gemm.accumulates;
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row, c += c_stride) {
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      float* to = c + (vector * lanes);
      const Floats sum = sums[(row * Vectors) + vector];
      store(accumulates ? sum + load(to, count_of(vector)) : sum, to, count_of(vector));
    }
  }
}

/// The tile of fewer columns than the widest.
template <Index Rows, Index Vectors = unpacked_vectors>
HWY_INLINE void unpacked_edge(const UnpackedGemm& gemm, const float* a, const float* b, float* c,
                              Index columns) {
  if constexpr (Vectors > 0) {
    if (const Index last_lanes = columns - ((Vectors - 1) * lanes); last_lanes > 0) {
      unpacked_tile<Rows, Vectors, false>(gemm, a, b, c, last_lanes);
    } else {
      unpacked_edge<Rows, Vectors - 1>(gemm, a, b, c, columns);
    }
  }
}

template <Index Rows>
HWY_NOINLINE void unpacked_rows(const UnpackedGemm& gemm, Index first_row) {
  constexpr Index width = unpacked_vectors * lanes;
  const float* a = gemm.a + (first_row * gemm.a_stride);
  float* c = gemm.c + (first_row * gemm.c_stride);
  Index done = 0;
  for (; done + width <= gemm.columns; done += width) {
    unpacked_tile<Rows, unpacked_vectors, true>(gemm, a, gemm.b + done, c + done, lanes);
  }
  unpacked_edge<Rows>(gemm, a, gemm.b + done, c + done, gemm.columns - done);
}

void unpacked_gemm(const UnpackedGemm& gemm) {
  constexpr std::array by_height{unpacked_rows<1>, unpacked_rows<2>, unpacked_rows<3>,
                                 unpacked_rows<4>, unpacked_rows<5>, unpacked_rows<6>};
  for (Index row = 0; row < gemm.rows;) {
    // The last two tiles are even, since a flat one cannot keep the FMA units busy.
    const Index left = gemm.rows - row;
    const Index height = left <= 6 ? left : std::min<Index>((left + 1) / 2, 6);
    by_height[height - 1](gemm, row);
    row += height;
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Transposes the 4 x 4 matrix in each 128-bit block of four vectors.
HWY_INLINE void transpose_blocks(Floats (&rows)[4]) {
  const Tag<float> tag;
  const Floats low_even = hn::InterleaveLower(tag, rows[0], rows[2]);
  const Floats low_odd = hn::InterleaveLower(tag, rows[1], rows[3]);
  const Floats high_even = hn::InterleaveUpper(tag, rows[0], rows[2]);
  const Floats high_odd = hn::InterleaveUpper(tag, rows[1], rows[3]);
  rows[0] = hn::InterleaveLower(tag, low_even, low_odd);
  rows[1] = hn::InterleaveUpper(tag, low_even, low_odd);
  rows[2] = hn::InterleaveLower(tag, high_even, high_odd);
  rows[3] = hn::InterleaveUpper(tag, high_even, high_odd);
}

/// Its 128-bit blocks lie `stride` apart in memory.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D tag, const float* from, Index stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(tag, from);
  } else {
    constexpr Index half_blocks = hn::MaxLanes(D()) / 8;
    return hn::Combine(tag, load_blocks(hn::Half<D>(), from + (half_blocks * stride), stride),
                       load_blocks(hn::Half<D>(), from, stride));
  }
}

template <class D>
HWY_INLINE void store_sum_of_blocks(D tag, hn::Vec<D> values, float* to) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    hn::StoreU(values, tag, to);
  } else {
    const hn::Half<D> half;
    store_sum_of_blocks(half, hn::LowerHalf(half, values) + hn::UpperHalf(half, values), to);
  }
}
#endif

HWY_INLINE void store_four_sums(Floats (&sums)[4], float* to) {
#if HWY_TARGET == HWY_SCALAR
  for (Index index = 0; index < 4; ++index) {
    to[index] = sum_of(sums[index]);
  }
#else
  transpose_blocks(sums);
  store_sum_of_blocks(Tag<float>(), (sums[0] + sums[1]) + (sums[2] + sums[3]), to);
#endif
}

template <Index Rows>
HWY_INLINE void add_dot_terms(Floats (&sums)[Rows][4], const float* a, Index a_stride,
                              const float* const (&b)[4], Index step, Index count) {
  Floats lines[Rows];
#pragma GCC unroll 4
  for (Index row = 0; row < Rows; ++row) {
    lines[row] = load(a + (row * a_stride) + step, count);
  }
#pragma GCC unroll 4
  for (Index column = 0; column < 4; ++column) {
    const Floats factors = load(b[column] + step, count);
#pragma GCC unroll 4
    for (Index row = 0; row < Rows; ++row) {
      sums[row][column] = hn::MulAdd(lines[row], factors, sums[row][column]);
    }
  }
}

/// Four columns, whose sums are reduced together. Any beyond the last repeat it.
template <Index Rows>
HWY_NOINLINE void dot_tile(const UnpackedGemm& gemm, Index first_row, Index first_column) {
  const Index columns = std::min<Index>(gemm.columns - first_column, 4);
  const float* a = gemm.a + (first_row * gemm.a_stride);
  const float* b[4];
  Floats sums[Rows][4];
#pragma GCC unroll 4
  for (Index column = 0; column < 4; ++column) {
    b[column] = gemm.b + ((first_column + std::min(column, columns - 1)) * gemm.b_stride);
#pragma GCC unroll 4
    for (Index row = 0; row < Rows; ++row) {
      sums[row][column] = splat(0.0F);
    }
  }
  Index step = 0;
  for (; step + lanes <= gemm.depth; step += lanes) {
    add_dot_terms(sums, a, gemm.a_stride, b, step, lanes);
  }
  if (step < gemm.depth) {
    add_dot_terms(sums, a, gemm.a_stride, b, step, gemm.depth - step);
  }
#pragma GCC unroll 4
  for (Index row = 0; row < Rows; ++row) {
    float* c = gemm.c + ((first_row + row) * gemm.c_stride) + first_column;
    std::array<float, 4> totals;
    const bool is_direct = columns == 4 && !gemm.accumulates;
    store_four_sums(sums[row], is_direct ? c : totals.data());
    for (Index column = 0; !is_direct && column < columns; ++column) {
      c[column] = totals[column] + (gemm.accumulates ? c[column] : 0.0F);
    }
  }
}

void dot_gemm(const UnpackedGemm& gemm) {
  constexpr Index max_height = HWY_TARGET == HWY_AVX2 ? 3 : 4;
  constexpr std::array by_height{dot_tile<1>, dot_tile<2>, dot_tile<3>, dot_tile<max_height>};
  for (Index column = 0; column < gemm.columns; column += 4) {
    for (Index row = 0; row < gemm.rows; row += max_height) {
      by_height[std::min(max_height, gemm.rows - row) - 1](gemm, row, column);
    }
  }
}

void pack_rows(const float* from, Index from_stride, Index rows, Index columns, float* to,
               Index to_stride) {
  for (Index row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
    for (Index column = 0; column < columns; column += lanes) {
      store(load(from + column, columns - column), to + column);
    }
  }
}

/// A square of `lanes` rows. Each cache line is read in one go, since rows that lie a power of two
/// apart evict each other.
HWY_INLINE void transpose_square(const float* from, Index from_stride, float* to, Index to_stride) {
#if HWY_TARGET == HWY_SCALAR
  (void)from_stride;
  (void)to_stride;
  *to = *from;
#else
  Floats square[lanes / 4][4];
#pragma GCC unroll 16
  for (Index index = 0; index < lanes; ++index) {
    const Index line = index / (lanes / 4);
    const Index block = index % (lanes / 4);
    square[block][line] =
        load_blocks(Tag<float>(), from + (line * from_stride) + (block * 4), 4 * from_stride);
  }
#pragma GCC unroll 4
  for (auto& block : square) {
    transpose_blocks(block);
#pragma GCC unroll 4
    for (const Floats& line : block) {
      store(line, to);
      to += to_stride;
    }
  }
#endif
}

void pack_columns(const float* from, Index from_stride, Index rows, Index columns, float* to,
                  Index to_stride) {
  for (Index column = 0; column < columns; column += lanes) {
    const float* lines = from + (column * from_stride);
    const Index count = std::min(lanes, columns - column);
    if (count == lanes && rows >= lanes) {
      for (Index next = 0; next < rows; next += lanes) {
        const Index row = std::min(next, rows - lanes);
        transpose_square(lines + row, from_stride, to + (row * to_stride) + column, to_stride);
      }
      continue;
    }
    for (Index row = 0; row < rows; ++row) {
      float* line = to + (row * to_stride) + column;
      store(splat(0.0F), line);
      for (Index lane = 0; lane < count; ++lane) {
        line[lane] = lines[(lane * from_stride) + row];
      }
    }
  }
}
