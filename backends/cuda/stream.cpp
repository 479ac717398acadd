#include "stream.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "compiler.hpp"

namespace opdock::cuda {
namespace {

/// A transfer goes through two pinned chunks: the CPU copies one while the bus carries the other.
constexpr std::size_t chunk_bytes = std::size_t{1} << 20;

/// A library that sets itself up on a stream's first use can spoil one capture, but not the next.
constexpr int max_capture_attempts = 3;

struct CapturedBatch {
  Owned<CUgraphExec> graph;
  int attempts = 0;
};

}  // namespace

Stream::Stream(std::shared_ptr<Context> context) : context_(std::move(context)) {
  const Context::Scope scope(*context_);
  CUstream stream = nullptr;
  // Work on the default stream, the host program's for one, would spoil a blocking stream's
  // capture.
  driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  stream_ = context_->own(stream, driver().cuStreamDestroy);
  void* staging = nullptr;
  driver().cuMemAllocHost(&staging, 2 * chunk_bytes);
  staging_ = context_->own(staging, driver().cuMemFreeHost);
}

cudnnHandle_t Stream::cudnn_handle() {
  if (!cudnn_) {
    const Context::Scope scope(*context_);
    Owned<cudnnHandle_t> handle = context_->new_cudnn_handle();
    cudnn().cudnnSetStream(handle.get(), raw());
    cudnn_ = std::move(handle);
  }
  return cudnn_.get();
}

void Stream::launch(const gpu::Program& program, std::size_t groups,
                    std::span<const gpu::Address> buffers, std::span<const std::int32_t> words) {
  require(groups <= std::numeric_limits<std::int32_t>::max(), ErrorCode::limit, "a kernel of ",
          groups, " groups is too large for CUDA");
  std::vector<void*> pointers(buffers.size());
  std::vector<void*> parameters(buffers.size() + 1);
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    pointers[index] = pointer_to(buffers[index]);
    parameters[index] = static_cast<void*>(&pointers[index]);
  }
  parameters.back() = const_cast<std::int32_t*>(words.data());
  const Context::Scope scope(*context_);
  driver().cuLaunchKernel(static_cast<const Module&>(program).entry(),
                          static_cast<unsigned>(groups), 1, 1, threads_per_group, 1, 1, 0, raw(),
                          parameters.data(), nullptr);
}

std::byte* Stream::staging_for(std::size_t offset) const {
  return static_cast<std::byte*>(staging_.get()) + (offset % (2 * chunk_bytes));
}

void Stream::upload(const void* from, gpu::Address to, std::size_t bytes) {
  const Context::Scope scope(*context_);
  for (std::size_t offset = 0; offset < bytes; offset += chunk_bytes) {
    const std::size_t size = std::min(chunk_bytes, bytes - offset);
    std::memcpy(staging_for(offset), static_cast<const std::byte*>(from) + offset, size);
    if (offset > 0) {
      driver().cuStreamSynchronize(raw());  // Frees the half that is filled next.
    }
    driver().cuMemcpyHtoDAsync(device_pointer(pointer_to(to)) + offset, staging_for(offset), size,
                               raw());
  }
  driver().cuStreamSynchronize(raw());
}

void Stream::download(gpu::Address from, void* to, std::size_t bytes) {
  const Context::Scope scope(*context_);
  const auto size_at = [&](std::size_t offset) { return std::min(chunk_bytes, bytes - offset); };
  const auto request = [&](std::size_t offset) {
    if (offset < bytes) {
      driver().cuMemcpyDtoHAsync(staging_for(offset), device_pointer(pointer_to(from)) + offset,
                                 size_at(offset), raw());
    }
  };
  request(0);
  for (std::size_t offset = 0; offset < bytes; offset += chunk_bytes) {
    driver().cuStreamSynchronize(raw());
    request(offset + chunk_bytes);
    std::memcpy(static_cast<std::byte*>(to) + offset, staging_for(offset), size_at(offset));
  }
}

void Stream::finish() {
  const Context::Scope scope(*context_);
  driver().cuStreamSynchronize(raw());
}

Owned<CUgraphExec> Stream::capture(const std::function<void()>& queue) {
  if (context_->uses_cudnn()) {
    cudnn_handle();  // Making one allocates, and the batch's first run may have had another stream.
  }
  // In this mode other threads may go on allocating and synchronising.
  driver().cuStreamBeginCapture(raw(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  bool is_whole = true;
  try {
    queue();
  } catch (...) {
    is_whole = false;  // The plain run that follows reports whatever is not due to the capture.
  }
  CUgraph graph = nullptr;
  if (driver().cuStreamEndCapture.attempt(raw(), &graph) != CUDA_SUCCESS) {
    return nullptr;
  }
  const Owned<CUgraph> owner = context_->own(graph, driver().cuGraphDestroy);
  CUgraphExec executable = nullptr;
  if (!is_whole ||
      driver().cuGraphInstantiateWithFlags.attempt(&executable, graph, 0) != CUDA_SUCCESS) {
    return nullptr;
  }
  return context_->own(executable, driver().cuGraphExecDestroy);
}

void Stream::queue_batch(const std::function<void()>& queue, std::shared_ptr<void>& memo) {
  if (!memo) {
    queue();
    memo = std::make_shared<CapturedBatch>();
    return;
  }
  const Context::Scope scope(*context_);
  auto& captured = *static_cast<CapturedBatch*>(memo.get());
  if (!captured.graph && captured.attempts < max_capture_attempts) {
    ++captured.attempts;
    captured.graph = capture(queue);
  }
  if (captured.graph) {
    driver().cuGraphLaunch(captured.graph.get(), raw());
  } else {
    queue();
  }
}

}  // namespace opdock::cuda
