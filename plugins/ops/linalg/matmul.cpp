// The portable matmul: a blocked GEMM, with NumPy's rules for vectors and batches.
#include <algorithm>
#include <array>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/gemm.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/matmul.hpp>
#include <opdock/shapes/sizes.hpp>

#include "matrix_algebra.hpp"

namespace opdock::ops {
namespace {

void infer_matmul(const Inference& node) {
  const DType dtype = require_dtype(node.common_dtype(), is_number);
  node.set_output(0, dtype);
  node.set_output(0, dtype,
                  matmul_shape(node.shape(0), node.property<bool>("transpose_a"), node.shape(1),
                               node.property<bool>("transpose_b")));
}

/// A block of one output matrix. The offsets are those of its first row in a, of its first column
/// in b, and of its corner in the output.
struct GemmBlock {
  std::int64_t a_offset;
  std::int64_t b_offset;
  std::int64_t output_offset;
  std::int64_t height;
  std::int64_t width;
};

/// Where matrix `position` of the broadcast batch begins in an operand.
std::int64_t matrix_offset(const MatrixStack& stack, const Shape& batch, std::int64_t position) {
  return offset_of(position, batch, broadcast_strides(stack.batch, batch.size())) * stack.rows *
         stack.columns;
}

template <class T>
void multiply_block(const Call& call, const MatrixStack& a, const MatrixStack& b,
                    const GemmBlock& block) {
  const T* panel = call.input(1).data_as<T>() + block.b_offset;
  std::int64_t panel_stride = b.row_stride;
  Buffer<T> packed;
  if (b.column_stride != 1) {
    packed = Buffer<T>(b.rows * block.width);
    for (std::int64_t column = 0; column < block.width; ++column) {
      for (std::int64_t row = 0; row < b.rows; ++row) {
        packed[(row * block.width) + column] = panel[(column * b.column_stride) + row];
      }
    }
    panel = packed.data();
    panel_stride = block.width;
  }
  const T* left = call.input(0).data_as<T>() + block.a_offset;
  T* output = call.output(0).data_as<T>() + block.output_offset;
  for (std::int64_t row = 0; row < block.height; ++row) {
    std::array<GemmAccumulator<T>, panel_width> sums{};
    gemv_accumulate(left + (row * a.row_stride), a.column_stride, panel, panel_stride, a.columns,
                    block.width, sums.data());
    std::copy_n(sums.begin(), block.width, output + (row * b.columns));
  }
}

void run_matmul(const Call& call) {
  constexpr std::int64_t block_height = 64;
  if (call.output(0).size() == 0) {
    return;
  }
  const auto a = MatrixStack::left(call.input(0).dims(), call.property<bool>("transpose_a"));
  const auto b = MatrixStack::right(call.input(1).dims(), call.property<bool>("transpose_b"));
  const Shape batch = broadcast_shapes(a.batch, b.batch);
  const std::int64_t down = divide_rounding_up(a.rows, block_height);
  const std::int64_t across = divide_rounding_up(b.columns, panel_width);
  auto* multiply = &multiply_block<float>;
  dispatch<Numbers>(call.output(0).dtype(),
                    [&]<class T>() { multiply = &multiply_block<GemmElement<T>>; });
  const auto multiply_blocks = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t matrix = task / down / across;
      const std::int64_t column = task / down % across * panel_width;
      const std::int64_t row = task % down * block_height;
      multiply(call, a, b,
               {.a_offset = matrix_offset(a, batch, matrix) + (row * a.row_stride),
                .b_offset = matrix_offset(b, batch, matrix) + (column * b.column_stride),
                .output_offset = (((matrix * a.rows) + row) * b.columns) + column,
                .height = std::min(block_height, a.rows - row),
                .width = std::min(panel_width, b.columns - column)});
    }
  };
  const std::int64_t area = std::min(block_height, a.rows) * std::min(panel_width, b.columns);
  call.threads().parallel_for(element_count(batch) * across * down, grain_for(area * a.columns),
                              multiply_blocks);
}

Values matmul_gradient(const Backward& node) {
  Value a = node.input(0);
  Value b = node.input(1);
  Value g = node.grad(0);
  const bool transpose_a = a.rank() > 1 && node.property<bool>("transpose_a");
  const bool transpose_b = b.rank() > 1 && node.property<bool>("transpose_b");
  if (b.rank() == 1) {
    b = unsqueeze(b, {-1});
    g = unsqueeze(g, {-1});
  }
  if (a.rank() == 1) {
    a = unsqueeze(a, {0});
    g = unsqueeze(g, {-2});
  }
  // With one matrix on the right, the batch is just more rows, which a single GEMM sums over.
  if (b.rank() == 2 && a.rank() > 2 && !transpose_a) {
    a = a.apply("flatten", {{"axis", -1}});
    g = g.apply("flatten", {{"axis", -1}});
  }
  const auto fitted = [&](Value gradient, Value operand, std::size_t input) {
    const Value sum = unbroadcast(gradient, operand);
    return operand == node.input(input) ? sum : reshape_like(sum, node.input(input));
  };
  Values gradients(2);
  if (node.needs(0)) {
    gradients[0] = fitted(
        transpose_a ? times(b, g, transpose_b, true) : times(g, b, false, !transpose_b), a, 0);
  }
  if (node.needs(1)) {
    gradients[1] =
        fitted(transpose_b ? times(g, a, true, transpose_a) : times(a, g, !transpose_a), b, 1);
  }
  return gradients;
}

}  // namespace

OPDOCK_REGISTER(matmul, registry) {
  registry.op("matmul", "The matrix product, as numpy.matmul; a flag swaps the last two axes first")
      .inputs({"a", "b"})
      .property("transpose_a", false)
      .property("transpose_b", false)
      .infer(infer_matmul)
      .kernel(widen_halves(run_matmul))
      .gradient(matmul_gradient);
}

}  // namespace opdock::ops
