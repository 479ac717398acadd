// The float64 GEMM of OpenBLAS, which is opened on first use. Each call runs on one thread of our
// own pool.
#pragma once

#include <opdock/shapes/matmul.hpp>

#include "simd/kernels.hpp"

namespace opdock::cpu {

class Blas {
 public:
  /// Fails if the library cannot be opened.
  static const Blas& get();

  /// c[rows, b.columns] = a b, for `rows` rows of `a`. Each operand has one stride of 1, every
  /// size is positive and fits an int.
  void multiply(const double* a, const MatrixStack& left, Index rows, const double* b,
                const MatrixStack& right, double* c) const;

 private:
  using Gemm = void (*)(int order, int transpose_a, int transpose_b, int m, int n, int k,
                        double alpha, const double* a, int lda, const double* b, int ldb,
                        double beta, double* c, int ldc);

  Blas();

  Gemm gemm_;
};

}  // namespace opdock::cpu
