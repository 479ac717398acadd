#include "blas.hpp"

#include <algorithm>
#include <opdock/kernels/openblas.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::cpu {

Blas::Blas() : gemm_(OpenBlas::get().symbol<Gemm>("cblas_dgemm")) {}

const Blas& Blas::get() {
  static const Blas blas;
  return blas;
}

void Blas::multiply(const double* a, const MatrixStack& left, Index rows, const double* b,
                    const MatrixStack& right, double* c) const {
  // The values of CBLAS_ORDER and CBLAS_TRANSPOSE in cblas.h.
  constexpr int row_major = 101;
  constexpr int as_is = 111;
  constexpr int transposed = 112;
  const auto is_row_major = [](const MatrixStack& matrix) {
    return matrix.column_stride == 1 && matrix.row_stride >= matrix.columns;
  };
  const auto leading = [&](const MatrixStack& matrix) {
    return static_cast<int>(is_row_major(matrix) ? matrix.row_stride
                                                 : std::max(matrix.column_stride, matrix.rows));
  };
  // Tiles of the result bound the time between polls for cancellation, and how much of its buffer
  // OpenBLAS touches. They are large, since it packs both operands again for each.
  constexpr Index widest_tile = 4096;
  constexpr Index min_height = 256;
  constexpr Index max_work = Index{1} << 33;
  const Index across = divide_rounding_up(right.columns, widest_tile);
  const Index row_work = left.columns * right.columns / across;
  const Index down = divide_rounding_up(rows, std::max(min_height, max_work / row_work));
  for (Index tile = 0; tile < down * across; ++tile) {
    const Index top = tile % down * rows / down;
    const Index height = ((tile % down + 1) * rows / down) - top;
    const Index first = tile / down * right.columns / across;
    const Index width = ((tile / down + 1) * right.columns / across) - first;
    gemm_(row_major, is_row_major(left) ? as_is : transposed,
          is_row_major(right) ? as_is : transposed, static_cast<int>(height),
          static_cast<int>(width), static_cast<int>(left.columns), 1, a + (top * left.row_stride),
          leading(left), b + (first * right.column_stride), leading(right), 0,
          c + (top * right.columns) + first, static_cast<int>(right.columns));
  }
}

}  // namespace opdock::cpu
