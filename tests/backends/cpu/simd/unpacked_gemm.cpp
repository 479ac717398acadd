// The GEMMs that read their operands in place, and the copies that pack them.
#include "simd/unpacked_gemm.hpp"

#include "check.hpp"

namespace opdock::cpu::test {
namespace {

void check_in_place(void (*multiply)(const UnpackedGemm&), bool has_dots, Index rows, Index columns,
                    Index depth) {
  const Index a_step = has_dots ? 1 : 2;
  const Index a_stride = (a_step * depth) + 1;
  const Index b_row = has_dots ? 1 : columns + 1;
  const Index b_column = has_dots ? depth + 1 : 1;
  const Index c_stride = columns + 2;
  const Array<float> a = noise(((rows - 1) * a_stride) + ((depth - 1) * a_step) + 1);
  const Array<float> b = noise(((depth - 1) * b_row) + ((columns - 1) * b_column) + 1);
  const Array<float> before = noise(((rows - 1) * c_stride) + columns);
  for (const bool accumulates : {false, true}) {
    Array<float> c = before;
    multiply({a.data(), a_stride, a_step, b.data(), has_dots ? b_column : b_row, c.data(), c_stride,
              rows, columns, depth, accumulates});
    expect_each(c, [&](Index index) -> double {
      const Index column = index % c_stride;
      if (column >= columns) {
        return before[index];
      }
      return (accumulates ? before[index] : 0) + sum_over(depth, [&](Index step) {
               return double{a[(index / c_stride * a_stride) + (step * a_step)]} *
                      b[(step * b_row) + (column * b_column)];
             });
    });
  }
}

SIMD_CHECK(unpacked_gemms) {
  for (const Index rows : {1, 2, 3, 4, 5, 6, 7, 17}) {
    for (Index vectors = 0; vectors < 6; ++vectors) {
      check_in_place(entry(kernels.unpacked_gemm), false, rows, (vectors * kernels.lanes) + 1, 7);
      check_in_place(entry(kernels.unpacked_gemm), false, rows, (vectors + 1) * kernels.lanes, 1);
      check_in_place(entry(kernels.dot_gemm), true, rows, vectors + 3, (vectors * 8) + 1);
    }
    check_in_place(entry(kernels.dot_gemm), true, rows, 1, kernels.lanes);
  }
}

SIMD_CHECK(packing) {
  for (const Index rows : lengths(kernels)) {
    for (const Index columns : lengths(kernels)) {
      const Index width = in_whole_vectors(columns, kernels);
      const Array<float> from = noise(rows * columns);
      Array<float> to = noise(rows * width);
      entry(kernels.pack_rows)(from.data(), columns, rows, columns, to.data(), width);
      expect_each(to, [&](Index i) {
        return i % width < columns ? from[(i / width * columns) + (i % width)] : 0;
      });
      to = noise(rows * width);
      entry(kernels.pack_columns)(from.data(), rows, rows, columns, to.data(), width);
      expect_each(to, [&](Index i) {
        return i % width < columns ? from[(i % width * rows) + (i / width)] : 0;
      });
    }
  }
}

}  // namespace
}  // namespace opdock::cpu::test
