// Attention in one kernel, by cuDNN.
#pragma once

#include <array>

#include "context.hpp"

namespace opdock::cuda {

/// The elements from the first to the last of q, k, v and the result.
std::array<std::int64_t, 4> operand_spans(const gpu::Attention& attention);

/// In float16 every tensor is that but the mask, whose large negative numbers would not fit.
gpu::Routine plan_cudnn_attention(cudnnHandle_t handle, const gpu::Attention& attention,
                                  Precision precision);

}  // namespace opdock::cuda
