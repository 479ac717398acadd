// Plans the calls of cuBLASLt and cuDNN at the backend's precision.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "float16.hpp"
#include "stream.hpp"

namespace opdock::cuda {

/// Several threads may plan at once. Its routines must not outlive it.
class Planner {
 public:
  Planner(const std::shared_ptr<Context>& context, Precision precision);

  gpu::Routine plan(const gpu::Gemm& gemm);
  gpu::Routine plan(const gpu::Convolution& convolution);
  gpu::Routine plan(const gpu::Attention& attention);

 private:
  gpu::Routine at_precision(gpu::Routine routine, const OperandSpans& spans) const;
  /// Declines a routine whose fused relu turns a NaN into 0. Neither library promises either way,
  /// so the routine is tried once on NaNs.
  gpu::Routine if_it_keeps_nans(gpu::Routine routine, const gpu::Epilogue& epilogue,
                                std::int64_t largest_input, std::int64_t result_size);

  Precision precision_;
  Owned<cublasLtHandle_t> cublas_;
  std::optional<Float16Converter> converter_;

  /// Guards the rest.
  std::mutex mutex_;
  Stream stream_;
  /// cuDNN compiles a kernel for each, which the layers of a model can share.
  std::map<std::vector<std::int64_t>, std::weak_ptr<const gpu::Routine>> attentions_;
};

}  // namespace opdock::cuda
