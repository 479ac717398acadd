// The int4 GEMV, and the dequantisation of a panel. Each lane is a column, so a weight costs a
// mask, a conversion and an FMA, and the zero point and the scale are applied once for each block.

/// The hardware's prefetcher stops at each page.
constexpr Index int4_lookahead = 512;

struct BlockHeader {
  Floats scales;
  Floats zero_points;
};

[[gnu::always_inline]] inline BlockHeader read_header(const float*& data, bool has_zero_points) {
  __builtin_prefetch(data + int4_lookahead);
  BlockHeader header{load<Floats>(data), splat(default_int4_zero_point)};
  data += lanes;
  if (has_zero_points) {
    __builtin_prefetch(data + int4_lookahead);
    header.zero_points = load<Floats>(data);
    data += lanes;
  }
  return header;
}

template <Index Rows>
void int4_gemv(const Int4Strip& strip, const float* factors, float* results) {
  // Enough separate sums to hide the latency of a multiply-add.
  constexpr Index chains = (Rows + 3) / Rows;
  const Index row_stride = strip.blocks * ((strip.block_words * int4_per_word) + 1);
  const float* data = strip.data;
  Floats totals[Rows] = {};
  for (Index block = 0; block < strip.blocks; ++block, ++factors) {
    const BlockHeader header = read_header(data, strip.has_zero_points);
    Floats sums[Rows][chains] = {};
    for (Index word = 0; word < strip.block_words; ++word, data += lanes) {
      __builtin_prefetch(data + int4_lookahead);
      const Ints words = load<Ints>(data);
#pragma GCC unroll 8
      for (Index position = 0; position < int4_per_word; ++position, ++factors) {
        const Ints half = position < 4 ? words : words >> 16;
        const Floats values = to_floats(half & (15 << (4 * (position % 4))));
#pragma GCC unroll 4
        for (Index row = 0; row < Rows; ++row) {
          Floats& sum = sums[row][position % chains];
          sum = multiply_add(values, splat(factors[row * row_stride]), sum);
        }
      }
    }
#pragma GCC unroll 4
    for (Index row = 0; row < Rows; ++row) {
      Floats sum = sums[row][0];
#pragma GCC unroll 4
      for (Index chain = 1; chain < chains; ++chain) {
        sum += sums[row][chain];
      }
      sum = multiply_add(-header.zero_points, splat(factors[row * row_stride]), sum);
      totals[row] = multiply_add(sum, header.scales, totals[row]);
    }
  }
#pragma GCC unroll 4
  for (Index row = 0; row < Rows; ++row) {
    store(totals[row], results + (row * sums_stride));
  }
}

void dequantize_int4(const Int4Strip& strip, float* weights, Index stride) {
  const float* data = strip.data;
  for (Index block = 0; block < strip.blocks; ++block) {
    const BlockHeader header = read_header(data, strip.has_zero_points);
    for (Index word = 0; word < strip.block_words; ++word, data += lanes) {
      __builtin_prefetch(data + int4_lookahead);
      const Ints words = load<Ints>(data);
#pragma GCC unroll 8
      for (int position = 0; position < int4_per_word; ++position, weights += stride) {
        const Floats values = to_floats((words >> (4 * position)) & 15);
        store((values - header.zero_points) * header.scales, weights);
      }
    }
  }
}
