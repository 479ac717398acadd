#include "matrix_batch.hpp"

#include <cmath>
#include <limits>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/sizes.hpp>

#include "lapack.hpp"

namespace opdock::ops {
namespace {

/// Matrix `position` of `batch`, from a tensor that broadcasts to it.
Matrix read_matrix(TensorView stack, const Shape& batch, std::int64_t position) {
  const BatchShape shape(stack.shape());
  // Half of the range, so that two sizes can be added.
  require(std::max(shape.rows, shape.columns) <= std::numeric_limits<int>::max() / 2,
          ErrorCode::limit, "matrices of shape ", stack.shape(), " are too large for LAPACK");
  Matrix flipped(static_cast<int>(shape.columns), static_cast<int>(shape.rows));
  const std::int64_t size = std::ssize(flipped.elements);
  const std::int64_t own = offset_of(position, batch, broadcast_strides(shape.batch, batch.size()));
  read_elements(stack, own * size, size, flipped.data());
  return flipped.transposed();
}

void write_matrix(const Matrix& matrix, TensorView stack, std::int64_t position) {
  const std::size_t size = matrix.elements.size();
  convert(matrix.transposed().data(), DType::float64,
          stack.bytes() + (position * size * size_of(stack.dtype())), stack.dtype(), size);
}

bool has_results(const Call& call) {
  for (std::size_t index = 0; index < call.output_count(); ++index) {
    if (call.output(index).size() > 0) {
      return true;
    }
  }
  return false;
}

void apply_to_batch(const Call& call, MatrixFunction function) {
  std::vector<TensorView> stacks;
  Shape batch;
  for (std::size_t index = 0; index < call.input_count(); ++index) {
    stacks.push_back(call.input(index));
    batch = broadcast_shapes(batch, BatchShape(stacks.back().shape()).batch);
  }
  const auto apply_to_range = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t position = begin; position < end; ++position) {
      Matrices inputs;
      for (const TensorView stack : stacks) {
        inputs.push_back(read_matrix(stack, batch, position));
      }
      const Matrices results = function(call, inputs);
      for (std::size_t index = 0; index < results.size(); ++index) {
        write_matrix(results[index], call.output(index), position);
      }
    }
  };
  const std::int64_t area = stacks[0].dim(-2) * stacks[0].dim(-1);
  call.threads().parallel_for(element_count(batch), grain_for(16 * area), apply_to_range);
}

}  // namespace

Matrix::Matrix(int row_count, int column_count, double value)
    : rows(row_count), columns(column_count) {
  const std::int64_t size = multiply_dims(rows, columns);
  check_room(size, sizeof(double), "a matrix for LAPACK");
  elements.assign(size, value);
}

Matrix Matrix::identity(int rows, int columns) {
  Matrix result(rows, columns);
  for (int index = 0; index < std::min(rows, columns); ++index) {
    result(index, index) = 1;
  }
  return result;
}

bool Matrix::is_finite() const {
  return std::ranges::all_of(elements, [](double element) { return std::isfinite(element); });
}

Matrix Matrix::transposed() const {
  Matrix result(columns, rows);
  StopCheck stop;
  for (int across = 0; rows > 0 && across < columns; ++across) {
    stop.after(rows);
    for (int down = 0; down < rows; ++down) {
      result(across, down) = (*this)(down, across);
    }
  }
  return result;
}

Matrix Matrix::resized(int row_count, int column_count) const {
  Matrix result(row_count, column_count);
  for (std::int64_t column = 0; column < std::min(columns, column_count); ++column) {
    std::copy_n(elements.data() + (column * rows), std::min(rows, row_count),
                result.data() + (column * row_count));
  }
  return result;
}

Matrix Matrix::lower_triangle() const {
  Matrix result = *this;
  for (std::int64_t column = 1; column < columns; ++column) {
    std::fill_n(result.data() + (column * rows), std::min<std::int64_t>(column, rows), 0.0);
  }
  return result;
}

RunFunction for_each_matrix(MatrixFunction function) {
  return [function](const Call& call) {
    if (has_results(call)) {
      apply_to_batch(call, function);
    }
  };
}

BatchShape::BatchShape(const Shape& shape) {
  require(shape.size() >= 2, "expected matrices, but got shape ", shape);
  batch = shape.slice(0, shape.size() - 2);
  rows = shape[batch.size()];
  columns = shape.back();
}

Shape BatchShape::with(const Shape& item) const {
  Shape shape = batch;
  shape.append(item);
  return shape;
}

std::int64_t BatchShape::order() const {
  require(may_equal(rows, columns), "expected square matrices, but got shape ",
          with({rows, columns}));
  return better_known(rows, columns);
}

std::int64_t BatchShape::shorter_side() const {
  return is_known(rows) && is_known(columns) ? std::min(rows, columns) : unknown_dim;
}

DType infer_matrix_dtype(const Inference& node) {
  const DType dtype = require_dtype(node.common_dtype(), is_float);
  for (std::size_t index = 0; index < node.output_count(); ++index) {
    node.set_output(index, dtype);
  }
  return dtype;
}

LuFactors::LuFactors(Matrix& matrix)
    : pivots(matrix.rows),
      is_singular(lapack("dgetrf_", matrix.rows, matrix.columns, matrix.data(), matrix.stride(),
                         pivots.data()) != 0) {}

}  // namespace opdock::ops
