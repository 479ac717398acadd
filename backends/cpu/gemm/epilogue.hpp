// The epilogue of a GEMM or convolution: the residual add and the activation, applied while the
// tile is in registers or L1.
#pragma once

#include <opdock/graph.hpp>

#include "gemm.hpp"

namespace opdock::cpu {

struct Epilogue {
  Value residual;  ///< or nothing
  Activation activation;
  Value result;  ///< the last value that it covers
};

/// Matches the nodes that can be fused after `value`, a float32 of known rank.
Epilogue find_epilogue(Value value, const Kernels& kernels);

}  // namespace opdock::cpu
