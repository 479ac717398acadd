// Convolutions and their epilogues, by cuDNN.
#pragma once

#include "context.hpp"

namespace opdock::cuda {

Shape result_shape(const gpu::Convolution& convolution);

/// With float16 precision every tensor is float16.
gpu::Routine plan_cudnn_convolution(cudnnHandle_t handle, const gpu::Convolution& convolution,
                                    Precision precision);

}  // namespace opdock::cuda
