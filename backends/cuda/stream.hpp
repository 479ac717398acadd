// The stream of one run: launches, pinned transfers, and batches captured as CUDA graphs.
#pragma once

#include <memory>

#include "context.hpp"

namespace opdock::cuda {

class Stream : public gpu::Stream {
 public:
  explicit Stream(std::shared_ptr<Context> context);

  static Stream& of(gpu::Stream& stream) { return static_cast<Stream&>(stream); }

  const Context& context() const { return *context_; }
  CUstream raw() const { return stream_.get(); }
  /// Bound to this stream, and made on first use.
  cudnnHandle_t cudnn_handle();

  void launch(const gpu::Program& program, std::size_t groups,
              std::span<const gpu::Address> buffers, std::span<const std::int32_t> words) override;
  void upload(const void* from, gpu::Address to, std::size_t bytes) override;
  void download(gpu::Address from, void* to, std::size_t bytes) override;
  void finish() override;
  void queue_batch(const std::function<void()>& queue, std::shared_ptr<void>& memo) override;

 private:
  /// The half of the pinned buffer through which the bytes at this offset of a transfer pass.
  std::byte* staging_for(std::size_t offset) const;
  /// Empty if the work cannot be captured. Either way none of it has run.
  Owned<CUgraphExec> capture(const std::function<void()>& queue);

  std::shared_ptr<Context> context_;
  Owned<CUstream> stream_;
  Owned<void*> staging_;
  Owned<cudnnHandle_t> cudnn_;
};

}  // namespace opdock::cuda
