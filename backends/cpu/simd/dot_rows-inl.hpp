// A GEMM of up to 4 columns, which would leave most lanes of the microkernel idle. Here a vector
// runs along the depth, and the lanes of each sum are added at the end.

template <Index Rows, Index Columns>
HWY_INLINE void dot_step(const float* const (&rows)[Rows], Index position, const float* weights,
                         Index depth, Index count, Floats (&sums)[Rows][Columns]) {
  Floats factors[Columns];
#pragma GCC unroll 4
  for (Index column = 0; column < Columns; ++column) {
    factors[column] = load(weights + (column * depth), count);
  }
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) {
    const Floats values = load(rows[row] + position, count);
#pragma GCC unroll 4
    for (Index column = 0; column < Columns; ++column) {
      sums[row][column] = hn::MulAdd(values, factors[column], sums[row][column]);
    }
  }
}

template <Index Rows, Index Columns>
HWY_INLINE void dot_tile(const DotRows& job, Index first) {
  const float* rows[Rows];
  Floats sums[Rows][Columns];
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) {
    rows[row] = job.a + job.row_offsets[first + row];
#pragma GCC unroll 4
    for (Index column = 0; column < Columns; ++column) {
      sums[row][column] = splat(0.0F);
    }
  }
  const float* weights = job.b;
  for (const Run& run : std::span(job.runs, job.run_count)) {
    Index done = run.offset == Run::skipped ? run.length : 0;
    for (; done + lanes <= run.length; done += lanes) {
      dot_step(rows, run.offset + done, weights + done, job.depth, lanes, sums);
    }
    if (done < run.length) {
      dot_step(rows, run.offset + done, weights + done, job.depth, run.length - done, sums);
    }
    weights += run.length;
  }
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (Index column = 0; column < Columns; ++column) {
      job.c[job.c_offsets[first + row] + column] = sum_of(sums[row][column]);
    }
  }
}

template <Index Columns>
void dot_rows(const DotRows& given) {
  // At most 12 sums, which leaves registers for the weights on every target.
  constexpr Index rows = Columns <= 2 ? 6 : 3;
  const DotRows job = given;
  Index row = 0;
  for (; row + rows <= job.rows; row += rows) {
    dot_tile<rows, Columns>(job, row);
  }
  for (; row < job.rows; ++row) {
    dot_tile<1, Columns>(job, row);
  }
  for (const Index offset : std::span(job.c_offsets, job.rows)) {
    for (Index column = 0; column < Columns; ++column) {
      float sum = job.c[offset + column] + (job.bias != nullptr ? job.bias[column] : 0);
      sum += job.residual != nullptr ? job.residual[offset + column] : 0;
      job.c[offset + column] = std::min(std::max(sum, job.clamp.low), job.clamp.high);
    }
  }
}
