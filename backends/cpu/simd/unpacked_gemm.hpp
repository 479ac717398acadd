// The arguments of the GEMMs that read both operands in place.
#pragma once

#include "kernels.hpp"

namespace opdock::cpu {

/// C[rows, columns] = A[rows, depth] B[depth, columns]. No size is 0.
struct UnpackedGemm {
  const float* a;
  Index a_stride;  ///< from row to row
  Index a_step;    ///< along a row
  const float* b;
  Index b_stride;
  float* c;
  Index c_stride;
  Index rows;
  Index columns;
  Index depth;
  bool accumulates;  ///< add to `c`
};

}  // namespace opdock::cpu
