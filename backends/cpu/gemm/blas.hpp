// GEMM by OpenBLAS, which is opened on first use. Each call runs on one thread of our own pool.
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
  template <class T>
  void multiply(const T* a, const MatrixStack& left, Index rows, const T* b,
                const MatrixStack& right, T* c) const;

 private:
  template <class T>
  using Gemm = void (*)(int order, int transpose_a, int transpose_b, int m, int n, int k, T alpha,
                        const T* a, int lda, const T* b, int ldb, T beta, T* c, int ldc);

  Blas();

  Gemm<float> sgemm_;
  Gemm<double> dgemm_;
};

}  // namespace opdock::cpu
