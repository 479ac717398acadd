// Matrix products and their epilogues, by cuBLASLt.
#pragma once

#include <array>

#include "context.hpp"

namespace opdock::cuda {

/// The elements from the first to the last of the left operand, and of the right one.
std::array<std::int64_t, 2> operand_spans(const gpu::Product& product);

/// In float16 the two operands are that, and every other tensor is float32.
gpu::Routine plan_cublas_product(cublasLtHandle_t handle, const gpu::Product& product,
                                 Precision precision);

}  // namespace opdock::cuda
