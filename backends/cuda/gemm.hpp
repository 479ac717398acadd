// GEMMs and their epilogues, by cuBLASLt.
#pragma once

#include <array>

#include "context.hpp"

namespace opdock::cuda {

/// The elements from the first to the last of the left operand, and of the right one.
std::array<std::int64_t, 2> operand_spans(const gpu::Gemm& gemm);

/// With float16 precision the two operands are float16, and every other tensor is float32.
gpu::Routine plan_cublas_gemm(cublasLtHandle_t handle, const gpu::Gemm& gemm, Precision precision);

}  // namespace opdock::cuda
