// The tiles of matrix products, and products of one vector.
#include "check.hpp"

namespace opdock::cpu::test {
namespace {

void expect_product_tile(const Kernels& kernels, Index rows, Index vectors, bool is_last) {
  const Index width = vectors * kernels.lanes;
  const Index columns = is_last ? width - kernels.lanes + 1 : width;
  const Index a_step = is_last ? 2 : 1;
  const Array<Run> runs{{.offset = 1, .length = 5}, {.offset = 12, .length = 4}};
  constexpr Index depth = 9;
  const Index row_length = 12 + (3 * a_step) + 1;
  const Array<Index> row_offsets = offsets(rows, row_length);
  const Array<Index> c_offsets = offsets(rows, columns);
  const Array<float> a = noise(rows * row_length);
  const Array<float> b = noise(depth * width);
  const Ending ending(is_last, columns, rows * columns);
  const Array<float> before = noise(rows * columns);
  Array<float> c = before;
  entry(kernels.product[rows - 1][vectors - 1])({.a = a.data(),
                                                 .row_offsets = row_offsets.data(),
                                                 .a_step = a_step,
                                                 .runs = runs.data(),
                                                 .run_count = 2,
                                                 .b = b.data(),
                                                 .c = c.data(),
                                                 .c_offsets = c_offsets.data(),
                                                 .columns = columns,
                                                 .accumulates = is_last,
                                                 .clamps = is_last,
                                                 .bias = ending.bias(),
                                                 .residual = ending.residual(),
                                                 .clamp = ending.clamp,
                                                 .prefetch = nullptr,
                                                 .prefetch_step = 0});
  expect_each(c, [&](Index i) {
    const double sum = sum_over(depth, [&](Index step) {
      const Index position = step < 5 ? 1 + (step * a_step) : 12 + ((step - 5) * a_step);
      return a[(i / columns * row_length) + position] * b[(step * width) + (i % columns)];
    });
    return ending.applied(sum + (is_last ? before[i] : 0), i % columns, i);
  });
}

SIMD_CHECK(product) {
  for (Index rows = 1; rows <= max_tile_rows; ++rows) {
    for (Index vectors = 1; vectors <= kernels.tile_vectors; ++vectors) {
      expect_product_tile(kernels, rows, vectors, false);
      expect_product_tile(kernels, rows, vectors, true);
    }
  }
}

SIMD_CHECK(matrix_vector) {
  constexpr Index rows = 7;
  for (const Index width : lengths(kernels)) {
    const Index stride = width + 2;
    const Array<float> matrix = noise(((rows - 1) * stride) + width);
    const Array<float> across = noise(width);
    const Array<float> down = noise(rows);
    Array<float> y = noise(rows);
    entry(kernels.dot_rows)(across.data(), matrix.data(), stride, rows, width, y.data());
    expect_each(y, [&](Index row) {
      return sum_over(width, [&](Index i) { return across[i] * matrix[(row * stride) + i]; });
    });
    y = noise(width);
    entry(kernels.mix_rows)(down.data(), matrix.data(), stride, rows, width, y.data());
    expect_each(y, [&](Index i) {
      return sum_over(rows, [&](Index row) { return down[row] * matrix[(row * stride) + i]; });
    });
  }
}

}  // namespace
}  // namespace opdock::cpu::test
