#include "split_and_join.hpp"

#include <cstring>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

/// Rows of a tensor that begin `stride` elements apart.
struct Rows {
  TensorView tensor;
  std::int64_t start;
  std::int64_t stride;
};

void copy_rows(const Rows& from, const Rows& to, std::int64_t count, std::int64_t length) {
  const DType dtype = from.tensor.dtype();
  require(!is_container(dtype), "expected a tensor, but got a ", dtype);
  const std::size_t width = size_of(dtype);
  for (std::int64_t row = 0; length > 0 && row < count; ++row) {
    const std::int64_t source = from.start + (row * from.stride);
    const std::int64_t target = to.start + (row * to.stride);
    if (dtype == DType::string) {
      for (std::int64_t index = 0; index < length; ++index) {
        to.tensor.set_string(target + index, from.tensor.string(source + index));
      }
    } else {
      std::memcpy(to.tensor.bytes() + (target * width), from.tensor.bytes() + (source * width),
                  length * width);
    }
  }
}

Tensor cut(TensorView x, std::size_t axis, std::int64_t start, std::int64_t length,
           const Shape& shape) {
  const AxisSplit split(x.dims(), axis);
  Tensor piece(x.dtype(), shape);
  const std::int64_t row = length * split.inner;
  copy_rows({x, start * split.inner, split.extent * split.inner}, {piece, 0, row}, split.outer,
            row);
  return piece;
}

Shape joined_shape(const std::vector<Tensor>& pieces, std::size_t axis, bool stack) {
  const Tensor& first = pieces.front();
  Shape expected = first.shape();
  std::int64_t extent = 0;
  for (const Tensor& piece : pieces) {
    if (!stack && piece.rank() == first.rank()) {
      expected[axis] = piece.dims()[axis];
      extent = add_dims(extent, expected[axis]);
    }
    if (piece.dtype() != first.dtype() || !same_dims(piece.dims(), expected)) {
      fail("cannot join ", first.dtype(), first.shape(), " and ", piece.dtype(), piece.shape());
    }
  }
  if (stack) {
    expected.insert(axis, std::ssize(pieces));
  } else {
    expected[axis] = extent;
  }
  return expected;
}

}  // namespace

Tensor piece_of(TensorView x, std::size_t axis, std::int64_t start, std::int64_t length) {
  Shape shape = x.shape();
  shape[axis] = length;
  return cut(x, axis, start, length, shape);
}

Tensor layer_of(TensorView x, std::size_t axis, std::int64_t position) {
  Shape shape = x.shape();
  shape.erase(axis);
  return cut(x, axis, position, 1, shape);
}

void join_into_output(const Call& call, std::size_t output, const std::vector<Tensor>& pieces,
                      std::int64_t axis, bool stack) {
  const DType dtype = pieces.front().dtype();
  require(!is_container(dtype), "expected tensors to join, but got a ", dtype);
  const std::size_t along = normalize_axis(axis, pieces.front().rank() + (stack ? 1 : 0));
  const TensorView result = call.allocate(output, dtype, joined_shape(pieces, along, stack));
  const AxisSplit split(result.dims(), along);
  std::int64_t start = 0;
  for (const Tensor& piece : pieces) {
    const std::int64_t row = (stack ? 1 : piece.dims()[along]) * split.inner;
    copy_rows({piece, 0, row}, {result, start, split.extent * split.inner}, split.outer, row);
    start += row;
  }
}

}  // namespace opdock::ops
