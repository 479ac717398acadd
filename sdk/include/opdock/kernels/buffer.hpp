// A kernel's scratch memory, which counts against the run's memory limit.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <opdock/limits.hpp>
#include <opdock/tensor.hpp>
#include <vector>

namespace opdock {

namespace detail {

/// A smaller block is not worth a call to the host.
inline constexpr std::size_t min_counted_bytes = 16 << 10;
/// The tensor's handle lies before the block, which keeps the tensor's alignment.
inline constexpr std::size_t header_bytes = 64;

[[gnu::noinline]] inline void* allocate_counted(std::size_t bytes) {
  check_limit(Limit::memory, bytes, "its working memory");
  Tensor tensor(DType::uint8, {static_cast<std::int64_t>(bytes + header_bytes)});
  std::byte* header = tensor.bytes();
  *reinterpret_cast<const opdock_tensor**>(header) = tensor.release();
  return header + header_bytes;
}

inline void release_counted(void* block) {
  std::byte* header = static_cast<std::byte*>(block) - header_bytes;
  Tensor::adopt(*reinterpret_cast<const opdock_tensor**>(header));
}

}  // namespace detail

/// Keeps each large block in a tensor, which the host counts with all else that the run holds.
template <class T>
struct CountedAllocator {
  using value_type = T;

  CountedAllocator() = default;
  template <class Other>
  CountedAllocator(const CountedAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return is_counted(count) ? static_cast<T*>(detail::allocate_counted(count * sizeof(T)))
                             : std::allocator<T>().allocate(count);
  }
  void deallocate(T* block, std::size_t count) {
    if (is_counted(count)) {
      detail::release_counted(block);
    } else {
      std::allocator<T>().deallocate(block, count);
    }
  }
  bool operator==(const CountedAllocator&) const = default;

 private:
  static bool is_counted(std::size_t count) {
    return count * sizeof(T) >= detail::min_counted_bytes;
  }
};

/// Use it in place of std::vector for anything whose length follows from a tensor's shape or
/// contents. Blocks under 16 KiB are not counted, so keep many short lists in one Buffer.
template <class T>
using Buffer = std::vector<T, CountedAllocator<T>>;

/// A copy of the elements, converted to the number type T. To only read them, see elements.hpp.
template <class T>
Buffer<T> buffer_of(TensorView tensor) {
  Buffer<T> result(static_cast<std::size_t>(tensor.size()));
  convert(tensor.bytes(), tensor.dtype(), result.data(), dtype_of<T>, result.size());
  return result;
}

/// A tensor of rank 1 with a copy of the values.
template <class T>
Tensor tensor_of(const Buffer<T>& values) {
  Tensor tensor(dtype_of<T>, {std::ssize(values)});
  std::ranges::copy(values, tensor.data<T>());
  return tensor;
}

}  // namespace opdock
