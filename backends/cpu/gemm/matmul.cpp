// Batched matmul whose right operand changes from run to run, by our GEMM or by OpenBLAS.
#include <algorithm>
#include <limits>
#include <opdock/fusion/node_queries.hpp>
#include <opdock/shapes/sizes.hpp>

#include "blas.hpp"
#include "claims.hpp"
#include "gemm.hpp"

namespace opdock::cpu {
namespace {

struct BatchedGemm {
  BatchedGemm(const Inference& inference, bool transpose_a, bool transpose_b)
      : left(MatrixStack::left(inference.shape(0), transpose_a)),
        right(MatrixStack::right(inference.shape(1), transpose_b)),
        batch(broadcast_shapes(left.batch, right.batch)),
        left_strides(broadcast_strides(left.batch, batch.size())),
        right_strides(broadcast_strides(right.batch, batch.size())) {}

  /// Calls multiply(a, first_row, rows, b, c) on pieces that cover the output, in parallel.
  template <class T, class Multiply>
  void for_each_piece(const Call& call, const Multiply& multiply) const {
    const Index matrices = element_count(batch);
    const Index wanted = divide_rounding_up(call.threads().count(), matrices);
    const Index work = left.rows * left.columns * right.columns;
    const Index parts = std::clamp<Index>(std::min(left.rows / 8, work >> 18), 1, wanted);
    const auto run_pieces = [&](Index begin, Index end) {
      for (Index piece = begin; piece < end; ++piece) {
        const Index matrix = piece / parts;
        const Index first = piece % parts * left.rows / parts;
        const Index rows = ((piece % parts + 1) * left.rows / parts) - first;
        multiply(call.input(0).data<T>() +
                     (offset_of(matrix, batch, left_strides) * left.rows * left.columns),
                 first, rows,
                 call.input(1).data<T>() +
                     (offset_of(matrix, batch, right_strides) * right.rows * right.columns),
                 call.output(0).data<T>() + (((matrix * left.rows) + first) * right.columns));
      }
    };
    call.threads().parallel_for(matrices * parts, grain_for(work / parts / 8), run_pieces);
  }

  MatrixStack left;
  MatrixStack right;
  Shape batch;
  Shape left_strides;
  Shape right_strides;
};

RunFunction packed_gemm(const BatchedGemm& gemm, const Kernels& kernels) {
  const MatrixStack& left = gemm.left;
  const GemmPlan plan(kernels, {{left.rows}, {left.row_stride}}, {{0, left.columns}}, {},
                      left.column_stride);
  return [gemm, plan, &kernels](const Call& call) {
    const MatrixStack& right = gemm.right;
    gemm.for_each_piece<float>(
        call, [&](const float* a, Index first, Index rows, const float* b, float* c) {
          thread_local PackingBuffer buffer;
          const PackedMatrix packed = buffer.pack(kernels, right.rows, right.columns,
                                                  {b, right.row_stride, right.column_stride});
          plan.run_rows(packed, {a, 0, c, right.columns, nullptr, {}}, first, rows);
        });
  };
}

template <class T>
RunFunction blas_gemm(const BatchedGemm& gemm) {
  require(std::max({gemm.left.rows, gemm.left.columns, gemm.right.columns}) <=
              std::numeric_limits<int>::max(),
          ErrorCode::limit, "a matrix is too large for OpenBLAS");
  return [gemm, &blas = Blas::get()](const Call& call) {
    gemm.for_each_piece<T>(call, [&](const T* a, Index first, Index rows, const T* b, T* c) {
      blas.multiply(a + (first * gemm.left.row_stride), gemm.left, rows, b, gemm.right, c);
    });
  };
}

RunFunction choose_gemm(const BatchedGemm& gemm, const Type& output, const Kernels& kernels) {
  if (element_count(output.shape) == 0 || gemm.left.columns == 0) {
    return [](const Call& call) {
      std::fill_n(call.output(0).bytes(), call.output(0).byte_size(), std::byte{0});
    };
  }
  if (output.dtype == DType::float64) {
    return blas_gemm<double>(gemm);
  }
  // Packing on every call is as fast as OpenBLAS on many rows, and several times slower on one. So
  // our GEMM takes only small operands, which spares a small model from opening that library.
  const bool many_rows = gemm.left.rows >= 32;
  const bool packs = gemm.right.rows * gemm.right.columns <= (many_rows ? 256 * 256 : 32 * 32);
  return packs ? packed_gemm(gemm, kernels) : blas_gemm<float>(gemm);
}

/// Whether a 2-D matmul's only reader transposes it, as in the gradient of transposed weights.
bool is_only_transposed(Node node) {
  const Node user = node.output().only_user();
  return user.is("permute") && order_of(user) == Shape{1, 0} &&
         node.input(0).type().shape.size() == 2 && node.input(1).type().shape.size() == 2;
}

}  // namespace

void claim_matmul(Node node, const Kernels& kernels) {
  if (!Floats::contains(node.output().dtype())) {
    return;
  }
  bool transpose_a = node.property<bool>("transpose_a");
  bool transpose_b = node.property<bool>("transpose_b");
  Values inputs = node.inputs();
  Value result = node.output();
  if (is_only_transposed(node)) {
    transpose_a = !std::exchange(transpose_b, !transpose_a);
    std::swap(inputs[0], inputs[1]);
    result = result.only_user().output();
  }
  Kernel kernel;
  kernel.plan = [=, &kernels](const Inference& inference) -> Plan {
    return {choose_gemm({inference, transpose_a, transpose_b}, inference.output(0), kernels)};
  };
  result.graph().claim("matmul", std::move(kernel), inputs, node, {result});
}

}  // namespace opdock::cpu
