#include "result_pool.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/run_budget.hpp"
#include "storage.hpp"

namespace opdock::core {
namespace {

constexpr std::size_t smallest_pooled = std::size_t{64} << 10U;
constexpr std::size_t largest_pooled = std::size_t{16} << 20U;
constexpr std::size_t max_idle_bytes = std::size_t{64} << 20U;

/// The lock is only ever tried, so neither contention nor a fork while it is held can stall a run.
/// It has no destructor, since results can outlive static objects.
class ResultPool {
 public:
  /// A block of `bytes` or somewhat more, or nothing.
  Tensor take(std::size_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    for (std::size_t index = lock ? count_ : 0; index-- > 0;) {
      const std::size_t size = TensorView(idle_[index]).byte_size();
      if (size >= bytes && size - bytes <= bytes / 4) {
        return remove(index);
      }
    }
    return {};
  }

  void keep(Tensor block) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      return;
    }
    while (count_ == idle_.size() || bytes_ + block.byte_size() > max_idle_bytes) {
      remove(0);
    }
    bytes_ += block.byte_size();
    idle_[count_++] = block.release();
  }

 private:
  Tensor remove(std::size_t index) {
    Tensor block = Tensor::adopt(idle_[index]);
    std::copy(idle_.begin() + index + 1, idle_.begin() + count_, idle_.begin() + index);
    --count_;
    bytes_ -= block.byte_size();
    return block;
  }

  std::mutex mutex_;
  /// Owned; the oldest first.
  std::array<const opdock_tensor*, 256> idle_{};
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

constinit ResultPool result_pool;

void return_to_pool(void* block) {
  result_pool.keep(Tensor::adopt(static_cast<const opdock_tensor*>(block)));
}

}  // namespace

Tensor allocate_result(DType dtype, Dims dims) {
  const std::size_t bytes = byte_size(dtype, dims);
  if (bytes < smallest_pooled || bytes > largest_pooled ||
      bytes > current_limit(OPDOCK_LIMIT_MEMORY) || !is_convertible(dtype)) {
    return allocate_tensor(dtype, dims);
  }
  Tensor block = result_pool.take(bytes);
  if (!block) {
    // A block outlives the call, which is charged for the tensor in it instead.
    const RunBudget::Scope uncounted(nullptr);
    // With room for a result that grows from run to run.
    block = allocate_tensor(DType::uint8, Shape{static_cast<std::int64_t>(bytes + (bytes / 8))});
  }
  std::byte* data = block.bytes();
  Tensor result =
      wrap_memory(dtype, dims, data, return_to_pool, const_cast<opdock_tensor*>(block.release()));
  charge(storage_of(result.raw()), sizeof(Storage) + bytes);
  return result;
}

bool is_pooled(TensorView tensor) { return storage_of(tensor.raw()).release == return_to_pool; }

}  // namespace opdock::core
