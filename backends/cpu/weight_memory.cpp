#include "weight_memory.hpp"

#include <memory>
#include <mutex>
#include <opdock/limits.hpp>

namespace opdock::cpu {

Tensor allocate_weights(DType dtype, std::int64_t size) {
  constexpr std::int64_t block_bytes = std::int64_t{32} << 20U;
  constexpr std::int64_t huge_page = std::int64_t{2} << 20U;
  constexpr std::int64_t least_shared = 16 << 10;
  const std::int64_t bytes = (multiply_dims(size, size_of(dtype)) + 63) / 64 * 64;
  // A whole block counts against the memory limit, and must not be what exceeds a small one.
  const bool has_room = limit_of(Limit::memory) / 32 >= block_bytes;
  if (bytes < least_shared || bytes > block_bytes / 2 || !has_room) {
    return {dtype, {size}};
  }
  // A block lives for as long as a tensor in it does.
  static std::mutex mutex;
  static std::weak_ptr<Tensor> current;
  static std::int64_t used = 0;
  // Nobody waits for the lock, which a forked child may inherit held.
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) {
    return {dtype, {size}};
  }
  std::shared_ptr<Tensor> block = current.lock();
  if (!block || used + bytes > block_bytes) {
    current = block = std::make_shared<Tensor>(DType::uint8, Shape{block_bytes});
    used = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(block->bytes()) % huge_page);
  }
  std::byte* data = block->bytes() + std::exchange(used, used + bytes);
  return Tensor::wrap(dtype, {size}, data, block);
}

}  // namespace opdock::cpu
