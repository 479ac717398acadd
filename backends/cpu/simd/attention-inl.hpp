// Attention keeps its scores as [key, query], so a vector holds neighbouring queries and the
// softmax needs no sum across lanes.

/// Each round unzips pairs of rows, and log2(lanes) rounds transpose.
HWY_INLINE void transpose_vectors([[maybe_unused]] std::array<Floats, lanes>& rows) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (Index round = 1; round < lanes; round *= 2) {
    const std::array<Floats, lanes> before = rows;
#pragma GCC unroll 8
    for (Index pair = 0; pair < lanes / 2; ++pair) {
      rows[pair] = hn::ConcatEven(Tag<float>(), before[(2 * pair) + 1], before[2 * pair]);
      rows[pair + (lanes / 2)] =
          hn::ConcatOdd(Tag<float>(), before[(2 * pair) + 1], before[2 * pair]);
    }
  }
#endif
}

HWY_INLINE void transpose_tile(const float* from, Index from_stride, Index rows, Index columns,
                               float factor, float* to, Index to_stride) {
  std::array<Floats, lanes> tile;
#pragma GCC unroll 16
  for (Index row = 0; row < lanes; ++row) {
    tile[row] =
        row < rows ? load(from + (row * from_stride), columns) * splat(factor) : splat(0.0F);
  }
  transpose_vectors(tile);
#pragma GCC unroll 16
  for (Index column = 0; column < lanes; ++column) {
    if (column < columns) {
      store(tile[column], to + (column * to_stride), rows);
    }
  }
}

void transpose_scaled(const float* from, Index from_stride, Index rows, Index columns, float factor,
                      float* to, Index to_stride) {
  for (Index row = 0; row < rows; row += lanes) {
    for (Index column = 0; column < columns; column += lanes) {
      const float* source = from + (row * from_stride) + column;
      float* target = to + (column * to_stride) + row;
      if (row + lanes <= rows && column + lanes <= columns) {
        transpose_tile(source, from_stride, lanes, lanes, factor, target, to_stride);
      } else {
        transpose_tile(source, from_stride, rows - row, columns - column, factor, target,
                       to_stride);
      }
    }
  }
}

void scale_columns(float* values, Index rows, Index width, const float* factors) {
  for (Index column = 0; column < width; column += lanes) {
    const Floats factor = load(factors + column);
    for (float* at = values + column; at < values + (rows * width); at += width) {
      store(load(at) * factor, at);
    }
  }
}

template <bool IsMasked>
HWY_INLINE void softmax_vector(const ScoreBlock& block, Index column) {
  const auto score = [&](Index key) HWY_ATTR {
    const Floats plain = load(block.scores + (key * block.width) + column);
    return IsMasked ? plain + splat(block.key_mask[key]) : plain;
  };
  const Floats earlier = load(block.largest + column);
  // A NaN may be lost here, but it reaches the result through the sum.
  Floats largest = earlier;
  Floats second = earlier;
  for (Index key = 0; key < block.keys; key += 2) {
    largest = hn::Max(largest, score(key));
    second = hn::Max(second, score(std::min(key + 1, block.keys - 1)));
  }
  largest = hn::Max(largest, second);
  Floats sum = splat(0.0F);
#pragma GCC unroll 2
  for (Index key = 0; key < block.keys; ++key) {
    const Floats weight = exp_of_negative(score(key) - largest);
    store(weight, block.scores + (key * block.width) + column);
    sum += weight;
  }
  const Floats correction = exp_of_negative(earlier - largest);
  store(hn::MulAdd(load(block.sums + column), correction, sum), block.sums + column);
  store(largest, block.largest + column);
  store(correction, block.corrections + column);
}

void online_softmax(const ScoreBlock& given) {
  const ScoreBlock block = given;
  for (Index column = 0; column < block.width; column += lanes) {
    block.key_mask != nullptr ? softmax_vector<true>(block, column)
                              : softmax_vector<false>(block, column);
  }
}
