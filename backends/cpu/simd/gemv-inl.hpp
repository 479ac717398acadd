// GEMV, for attention's decode step. The matrix, a head of the KV cache, is read in place, since
// packing it would cost as much as the multiplication.

template <Index Rows>
HWY_INLINE void gemv_rows(const float* x, const float* matrix, Index stride, Index depth,
                          float* y) {
  Floats sums[Rows];
  std::fill_n(sums, Rows, splat(0.0F));
  for (Index done = 0; done < depth; done += lanes) {
    const Floats factors = load(x + done, depth - done);
#pragma GCC unroll 4
    for (Index row = 0; row < Rows; ++row) {
      sums[row] =
          hn::MulAdd(factors, load(matrix + (row * stride) + done, depth - done), sums[row]);
    }
  }
#pragma GCC unroll 4
  for (Index row = 0; row < Rows; ++row) {
    y[row] = sum_of(sums[row]);
  }
}

void gemv(const float* x, const float* matrix, Index stride, Index rows, Index depth, float* y) {
  Index row = 0;
  for (; row + 4 <= rows; row += 4) {
    gemv_rows<4>(x, matrix + (row * stride), stride, depth, y + row);
  }
  for (; row < rows; ++row) {
    gemv_rows<1>(x, matrix + (row * stride), stride, depth, y + row);
  }
}

template <Index Vectors>
HWY_INLINE void gemv_transposed_columns(const float* x, const float* matrix, Index stride,
                                        Index rows, Index count, float* y) {
  Floats sums[Vectors];
  std::fill_n(sums, Vectors, splat(0.0F));
  for (Index row = 0; row < rows; ++row, matrix += stride) {
    const Floats factor = splat(x[row]);
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      sums[vector] = hn::MulAdd(factor, load(matrix + (vector * lanes), count), sums[vector]);
    }
  }
#pragma GCC unroll 4
  for (Index vector = 0; vector < Vectors; ++vector) {
    store(sums[vector], y + (vector * lanes), count);
  }
}

void gemv_transposed(const float* x, const float* matrix, Index stride, Index rows, Index width,
                     float* y) {
  Index done = 0;
  for (; done + (4 * lanes) <= width; done += 4 * lanes) {
    gemv_transposed_columns<4>(x, matrix + done, stride, rows, lanes, y + done);
  }
  for (; done < width; done += lanes) {
    gemv_transposed_columns<1>(x, matrix + done, stride, rows, width - done, y + done);
  }
}
