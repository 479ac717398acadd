// Runs a function of single matrices on the last two axes of tensors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <opdock/kernel.hpp>
#include <opdock/kernels/buffer.hpp>
#include <vector>

namespace opdock::ops {

/// Column-major doubles, as LAPACK wants them. A vector is one column.
struct Matrix {
  Matrix(int row_count, int column_count, double value = 0);
  static Matrix identity(int rows, int columns);

  double& operator()(std::int64_t row, std::int64_t column) {
    return elements[(column * rows) + row];
  }
  double operator()(std::int64_t row, std::int64_t column) const {
    return elements[(column * rows) + row];
  }
  double* data() { return elements.data(); }
  /// The leading dimension, which cannot be 0.
  int stride() const { return std::max(rows, 1); }

  bool is_finite() const;
  Matrix transposed() const;
  /// The top left corner, padded with zeros where this matrix is smaller.
  Matrix resized(int row_count, int column_count) const;
  /// A copy with zeros above the diagonal.
  Matrix lower_triangle() const;

  int rows;
  int columns;
  Buffer<double> elements;
};

using Matrices = std::vector<Matrix>;

/// Turns one matrix of each input, which it may overwrite, into one for each output.
using MatrixFunction = Matrices (*)(const Call& call, Matrices& inputs);

/// The kernel that applies `function` throughout the inputs' broadcast batch.
RunFunction for_each_matrix(MatrixFunction function);

/// The shape of a batch of matrices.
struct BatchShape {
  explicit BatchShape(const Shape& shape);

  /// The batch's axes, followed by these.
  Shape with(const Shape& item) const;
  /// The size of square matrices. Fails for others.
  std::int64_t order() const;
  std::int64_t shorter_side() const;

  Shape batch;
  std::int64_t rows;
  std::int64_t columns;
};

/// Gives every output the inputs' float dtype, and returns it.
DType infer_matrix_dtype(const Inference& node);

/// Replaces the matrix with its LU factors. Row i was swapped with row pivots[i], from 1.
struct LuFactors {
  explicit LuFactors(Matrix& matrix);

  Buffer<int> pivots;
  bool is_singular;
};

}  // namespace opdock::ops
