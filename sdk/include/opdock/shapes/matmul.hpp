// The shape rule of matmul, and its operands as batches of strided matrices for a GEMM.
#pragma once

#include <cstdint>
#include <opdock/shape.hpp>

namespace opdock {

/// A dense operand of matmul as a batch of matrices. Element (row, column) of each is at
/// row * row_stride + column * column_stride.
struct MatrixStack {
  Shape batch;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t row_stride = 1;
  std::int64_t column_stride = 1;

  /// The left operand, where a vector is one row. Fails for a scalar.
  static MatrixStack left(Dims dims, bool transposed) {
    return dims.size() == 1 ? MatrixStack{{}, 1, dims[0], 1, 1} : of(dims, transposed);
  }
  /// The right operand, where a vector is one column. Fails for a scalar.
  static MatrixStack right(Dims dims, bool transposed) {
    return dims.size() == 1 ? MatrixStack{{}, dims[0], 1, 1, 1} : of(dims, transposed);
  }

 private:
  static MatrixStack of(Dims dims, bool transposed) {
    require(!dims.empty(), "a matrix product needs operands of rank 1 or more");
    const Dims leading = dims.first(dims.size() - 2);
    const std::int64_t height = dims[dims.size() - 2];
    const std::int64_t width = dims.back();
    return transposed ? MatrixStack{leading, width, height, 1, width}
                      : MatrixStack{leading, height, width, width, 1};
  }
};

/// The shape of numpy.matmul(a, b). A flag swaps the last two axes of its operand first. Sizes may
/// be symbolic. Fails if the inner sizes differ or the batches do not broadcast.
inline Shape matmul_shape(const Shape& a, bool transpose_a, const Shape& b, bool transpose_b) {
  const MatrixStack left = MatrixStack::left(a, transpose_a);
  const MatrixStack right = MatrixStack::right(b, transpose_b);
  require(may_equal(left.columns, right.rows), "cannot multiply shapes ", a, " and ", b,
          ": the inner sizes are ", left.columns, " and ", right.rows);
  Shape shape = broadcast_shapes(left.batch, right.batch);
  if (a.size() > 1) {
    shape.push_back(left.rows);
  }
  if (b.size() > 1) {
    shape.push_back(right.columns);
  }
  return shape;
}

}  // namespace opdock
