// Batched matmul whose right operand changes from run to run, by our GEMM or, in float64, by
// OpenBLAS.
#include <algorithm>
#include <limits>
#include <opdock/fusion/node_queries.hpp>
#include <opdock/shapes/sizes.hpp>

#include "blas.hpp"
#include "claims.hpp"
#include "dynamic_gemm.hpp"

namespace opdock::cpu {
namespace {

struct BatchedGemm {
  BatchedGemm(const Inference& inference, bool transpose_a, bool transpose_b)
      : left(MatrixStack::left(inference.shape(0), transpose_a)),
        right(MatrixStack::right(inference.shape(1), transpose_b)) {
    // Matrices that share their right operand are the rows of one.
    if (element_count(right.batch) == 1 && left.column_stride == 1) {
      left = {{}, element_count(left.batch) * left.rows, left.columns, left.columns, 1};
    }
    const Shape all = broadcast_shapes(left.batch, right.batch);
    const Shape all_left = broadcast_strides(left.batch, all.size());
    const Shape all_right = broadcast_strides(right.batch, all.size());
    for (std::size_t axis = 0; axis < all.size(); ++axis) {
      add_batch_axis(all[axis], all_left[axis] * left.rows * left.columns,
                     all_right[axis] * right.rows * right.columns);
    }
  }

  /// Merges it with the one before if it can, since each axis costs divisions.
  void add_batch_axis(Index size, Index left_stride, Index right_stride) {
    if (size == 1) {
      return;
    }
    if (batch.back() == 1 || (left_strides.back() == left_stride * size &&
                              right_strides.back() == right_stride * size)) {
      batch.back() *= size;
      left_strides.back() = left_stride;
      right_strides.back() = right_stride;
    } else {
      batch.push_back(size);
      left_strides.push_back(left_stride);
      right_strides.push_back(right_stride);
    }
  }

  /// Calls multiply(a, b, c, piece, stop) for each piece of each matrix, in parallel.
  template <class T, class Multiply>
  void for_each_piece(const Call& call, Index pieces, Index piece_work,
                      const Multiply& multiply) const {
    constexpr Index min_shared_work = 1 << 19;
    const T* all_a = call.input(0).data<T>();
    const T* all_b = call.input(1).data<T>();
    T* all_c = call.output(0).data<T>();
    const auto run_pieces = [&](Index task, Index end) {
      StopCheck stop;
      Index matrix = task / pieces;
      Index piece = task % pieces;
      while (task < end) {
        Index a = offset_of(matrix, batch, left_strides);
        Index b = offset_of(matrix, batch, right_strides);
        for (Index index = matrix % batch.back(); index < batch.back() && task < end; ++index) {
          T* c = all_c + (matrix++ * left.rows * right.columns);
          for (; piece < pieces && task < end; ++piece, ++task) {
            multiply(all_a + a, all_b + b, c, piece, stop);
          }
          piece = 0;
          a += left_strides.back();
          b += right_strides.back();
        }
      }
    };
    const Index tasks = element_count(batch) * pieces;
    const Index grain = std::max(divide_rounding_up(min_shared_work, piece_work),
                                 tasks / (16 * call.threads().count()));
    call.threads().parallel_for(tasks, grain, run_pieces);
  }

  MatrixStack left;
  MatrixStack right;
  Shape batch{1};
  /// In elements.
  Shape left_strides{0};
  Shape right_strides{0};
};

RunFunction float32_gemm(const BatchedGemm& gemm, const Kernels& kernels, Index threads) {
  const DynamicGemm plan(kernels, gemm.left, gemm.right, element_count(gemm.batch), threads);
  return [gemm, plan](const Call& call) {
    gemm.for_each_piece<float>(call, plan.pieces(), plan.piece_work(),
                               [&](const float* a, const float* b, float* c, Index piece,
                                   StopCheck& stop) { plan.run(a, b, c, piece, stop); });
  };
}

RunFunction float64_gemm(const BatchedGemm& gemm, Index threads) {
  const Index rows = gemm.left.rows;
  require(std::max({gemm.left.column_stride, gemm.left.columns, gemm.right.columns}) <=
              std::numeric_limits<int>::max(),
          ErrorCode::limit, "a matrix is too large for OpenBLAS");
  const Index work = rows * gemm.left.columns * gemm.right.columns;
  const Index pieces = std::clamp<Index>(std::min(rows / 8, work >> 18), 1,
                                         divide_rounding_up(threads, element_count(gemm.batch)));
  return [=, &blas = Blas::get()](const Call& call) {
    const auto multiply = [&](const double* a, const double* b, double* c, Index piece,
                              StopCheck& stop) {
      const Index first = piece * rows / pieces;
      stop.after(work / pieces);
      blas.multiply(a + (first * gemm.left.row_stride), gemm.left,
                    ((piece + 1) * rows / pieces) - first, b, gemm.right,
                    c + (first * gemm.right.columns));
    };
    gemm.for_each_piece<double>(call, pieces, 2 * work / pieces, multiply);
  };
}

RunFunction choose_gemm(const Inference& inference, bool transpose_a, bool transpose_b,
                        const Kernels& kernels) {
  if (element_count(inference.shape(0)) == 0 || element_count(inference.shape(1)) == 0) {
    return [](const Call& call) {
      std::fill_n(call.output(0).bytes(), call.output(0).byte_size(), std::byte{0});
    };
  }
  const BatchedGemm gemm(inference, transpose_a, transpose_b);
  const Index threads = inference.threads().count();
  return inference.dtype(0) == DType::float64 ? float64_gemm(gemm, threads)
                                              : float32_gemm(gemm, kernels, threads);
}

/// Whether a 2-D matmul's only reader transposes it, as in the gradient of transposed weights.
bool is_only_transposed(Node node) {
  const Node user = node.output().only_user();
  return user.is("permute") && order_of(user) == Shape{1, 0} &&
         node.input(0).type().shape.size() == 2 && node.input(1).type().shape.size() == 2;
}

}  // namespace

bool is_matrix_times_varying_vectors(Node node) {
  constexpr Index max_columns = 4;
  const Index columns =
      MatrixStack::right(node.input(1).shape(), node.property<bool>("transpose_b")).columns;
  const bool has_dots = columns == 1 || node.property<bool>("transpose_b");
  return !node.input(1).is_constant() && is_known(columns) && columns <= max_columns && has_dots;
}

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
    return {choose_gemm(inference, transpose_a, transpose_b, kernels)};
  };
  result.graph().claim("matmul", std::move(kernel), inputs, node, {result});
}

}  // namespace opdock::cpu
