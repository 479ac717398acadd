#include "planner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "attention.hpp"
#include "convolution.hpp"
#include "gemm.hpp"

namespace opdock::cuda {
namespace {

std::vector<std::int64_t> key_of(const gpu::Attention& attention) {
  const auto& [batch, heads, queries, keys, depth, value_depth, scale, masked, drops_nans, q, k, v,
               mask, result] = attention;
  std::vector<std::int64_t> key{batch, heads,       queries, keys,
                                depth, value_depth, masked,  drops_nans};
  key.push_back(std::bit_cast<std::int32_t>(scale));
  for (const gpu::Attention::Strides& strides : {q, k, v, mask, result}) {
    key.insert(key.end(), strides.begin(), strides.end());
  }
  return key;
}

/// Device memory in which every byte has one value, once the stream gets that far.
Owned<void*> filled_memory(const Stream& stream, std::size_t bytes, unsigned char value) {
  Owned<void*> memory(stream.context().allocate(bytes), [&stream](void* owned) {
    driver().cuStreamSynchronize.release(stream.raw());
    stream.context().deallocate(owned);
  });
  driver().cuMemsetD8Async(device_pointer(memory.get()), value, bytes, stream.raw());
  return memory;
}

}  // namespace

Planner::Planner(const std::shared_ptr<Context>& context, Precision precision)
    : precision_(precision), stream_(context) {
  const Context::Scope scope(*context);
  cublasLtHandle_t handle = nullptr;
  cublas().cublasLtCreate(&handle);
  cublas_ = context->own(handle, cublas().cublasLtDestroy);
  cudnn();  // So that a missing library stops the start, where `optional` applies, and not a run.
  if (precision == Precision::float16) {
    converter_.emplace(*context);
  }
}

gpu::Routine Planner::at_precision(gpu::Routine routine, const OperandSpans& spans) const {
  return converter_ ? converter_->around(std::move(routine), spans) : std::move(routine);
}

gpu::Routine Planner::if_it_keeps_nans(gpu::Routine routine, const gpu::Epilogue& epilogue,
                                       std::int64_t largest_input, std::int64_t result_size) {
  if (!routine.run || epilogue.activation != gpu::Activation::relu) {
    return routine;
  }
  constexpr unsigned char nan_byte = 0xFF;
  const auto nans =
      filled_memory(stream_, std::max(largest_input, result_size) * sizeof(float), nan_byte);
  const auto result = filled_memory(stream_, result_size * sizeof(float), 0);
  const auto scratch = filled_memory(stream_, routine.scratch_bytes + 1, 0);
  const gpu::Address input{nans.get()};
  routine.run(stream_, {{input, input}, input, input, {result.get()}, {scratch.get()}});
  float first = 0;
  stream_.download({result.get()}, &first, sizeof(first));
  return std::isnan(first) ? std::move(routine) : gpu::Routine();
}

gpu::Routine Planner::plan(const gpu::Gemm& gemm) {
  const std::lock_guard lock(mutex_);
  const Context::Scope scope(stream_.context());
  const auto [left, right] = operand_spans(gemm);
  return if_it_keeps_nans(
      at_precision(plan_cublas_gemm(cublas_.get(), gemm, precision_), {.inputs = {left, right}}),
      gemm.epilogue, std::max(left, right), gemm.batch * gemm.rows * gemm.columns);
}

gpu::Routine Planner::plan(const gpu::Convolution& convolution) {
  const std::lock_guard lock(mutex_);
  const Context::Scope scope(stream_.context());
  const std::int64_t x = element_count(convolution.x);
  const std::int64_t weights = element_count(convolution.weights);
  const std::int64_t result = element_count(result_shape(convolution));
  const OperandSpans spans{.inputs = {x, weights},
                           .bias = convolution.epilogue.bias ? convolution.weights[0] : 0,
                           .residual = convolution.epilogue.residual ? result : 0,
                           .result = result};
  return if_it_keeps_nans(
      at_precision(plan_cudnn_convolution(stream_.cudnn_handle(), convolution, precision_), spans),
      convolution.epilogue, std::max(x, weights), result);
}

gpu::Routine Planner::plan(const gpu::Attention& attention) {
  if (precision_ == Precision::float32) {
    return {};  // Every engine for attention uses the tensor cores.
  }
  const std::lock_guard lock(mutex_);
  const Context::Scope scope(stream_.context());
  std::erase_if(attentions_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const gpu::Routine>& cached = attentions_[key_of(attention)];
  std::shared_ptr<const gpu::Routine> routine = cached.lock();
  if (!routine) {
    const auto [q, k, v, result] = operand_spans(attention);
    routine = std::make_shared<const gpu::Routine>(
        at_precision(plan_cudnn_attention(stream_.cudnn_handle(), attention, precision_),
                     {.inputs = {q, k, v}, .result = result}));
    cached = routine;
  }
  if (!routine->run) {
    return {};
  }
  return {[routine](gpu::Stream& stream, const gpu::Operands& operands) {
            routine->run(stream, operands);
          },
          routine->scratch_bytes};
}

}  // namespace opdock::cuda
