// Products of one vector with a matrix that is read where it lies, since packing it would cost as
// much as the product.

template <Index Rows>
HWY_INLINE void dot_some_rows(const float* x, const float* matrix, Index stride, Index depth,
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

void dot_rows(const float* x, const float* matrix, Index stride, Index rows, Index depth,
              float* y) {
  Index row = 0;
  for (; row + 4 <= rows; row += 4) {
    dot_some_rows<4>(x, matrix + (row * stride), stride, depth, y + row);
  }
  for (; row < rows; ++row) {
    dot_some_rows<1>(x, matrix + (row * stride), stride, depth, y + row);
  }
}

template <Index Vectors>
HWY_INLINE void mix_some_columns(const float* x, const float* matrix, Index stride, Index rows,
                                 Index count, float* y) {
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

void mix_rows(const float* x, const float* matrix, Index stride, Index rows, Index width,
              float* y) {
  Index done = 0;
  for (; done + (4 * lanes) <= width; done += 4 * lanes) {
    mix_some_columns<4>(x, matrix + done, stride, rows, lanes, y + done);
  }
  for (; done < width; done += lanes) {
    mix_some_columns<1>(x, matrix + done, stride, rows, width - done, y + done);
  }
}
