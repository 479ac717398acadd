// Fused (flash) attention, by cuDNN.
#pragma once

#include <array>

#include "context.hpp"

namespace opdock::cuda {

/// The elements from the first to the last of q, k, v and the result.
std::array<std::int64_t, 4> operand_spans(const gpu::Attention& attention);

/// In float16 precision only the mask stays float32, since its large negatives would not fit.
gpu::Routine plan_cudnn_attention(cudnnHandle_t handle, const gpu::Attention& attention,
                                  Precision precision);

}  // namespace opdock::cuda
