#include "weight_memory.hpp"

#include <memory>
#include <mutex>
#include <opdock/limits.hpp>

namespace opdock::cpu {
namespace {

/// The block that is being filled. It lives for as long as a tensor in it does.
struct OpenBlock {
  /// Nobody waits for it, since a forked child may inherit it held.
  std::mutex mutex;
  std::weak_ptr<Tensor> block;
  std::int64_t used = 0;
};

OpenBlock& open_block() {
  // Never destroyed, since a model may outlive the statics.
  static OpenBlock& open = *new OpenBlock;
  return open;
}

/// A pack that turns out to exist already is dropped at once, and must leave no hole.
void take_back_if_last(const Tensor& block, std::int64_t start, std::int64_t end) {
  OpenBlock& open = open_block();
  const std::unique_lock lock(open.mutex, std::try_to_lock);
  if (lock && open.used == end && open.block.lock().get() == &block) {
    open.used = start;
  }
}

}  // namespace

Tensor allocate_weights(DType dtype, std::int64_t size) {
  constexpr std::int64_t block_bytes = std::int64_t{32} << 20U;
  constexpr std::int64_t huge_page = std::int64_t{2} << 20U;
  constexpr std::int64_t min_shared = 16 << 10;
  const std::int64_t bytes = (multiply_dims(size, size_of(dtype)) + 63) / 64 * 64;
  // A whole block counts against the memory limit, and must not be what exceeds a small one.
  const bool has_room = limit_of(Limit::memory) / 32 >= block_bytes;
  if (bytes < min_shared || bytes > block_bytes / 2 || !has_room) {
    return {dtype, {size}};
  }
  OpenBlock& open = open_block();
  std::unique_lock lock(open.mutex, std::try_to_lock);
  if (!lock) {
    return {dtype, {size}};
  }
  std::shared_ptr<Tensor> block = open.block.lock();
  if (!block || open.used + bytes > block_bytes) {
    open.block = block = std::make_shared<Tensor>(DType::uint8, Shape{block_bytes});
    open.used =
        static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(block->bytes()) % huge_page);
  }
  const std::int64_t start = std::exchange(open.used, open.used + bytes);
  lock.unlock();
  const auto release = [=](const void* /*data*/) {
    take_back_if_last(*block, start, start + bytes);
  };
  std::byte* data = block->bytes() + start;
  return Tensor::wrap(dtype, {size}, data, std::shared_ptr<const void>(data, release));
}

}  // namespace opdock::cpu
