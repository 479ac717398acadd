// Working memory that is usually short, so that a steady run need not allocate it.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <opdock/kernels/buffer.hpp>
#include <span>
#include <type_traits>

namespace opdock {

/// `count` value-initialised elements: within the object if they fit, and otherwise in a Buffer.
template <class T, std::size_t InlineBytes = 4096>
class SmallBuffer : public std::span<T> {
 public:
  explicit SmallBuffer(std::size_t count) : spilled_(count > inline_count ? count : 0) {
    T* first = spilled_.empty() ? reinterpret_cast<T*>(inline_.data()) : spilled_.data();
    if (spilled_.empty()) {
      std::uninitialized_value_construct_n(first, count);
    }
    std::span<T>::operator=({first, count});
  }
  SmallBuffer(const SmallBuffer&) = delete;
  SmallBuffer& operator=(const SmallBuffer&) = delete;
  ~SmallBuffer() = default;

 private:
  static_assert(std::is_trivially_destructible_v<T>);
  static constexpr std::size_t inline_count = InlineBytes / sizeof(T);

  alignas(T) std::array<std::byte, InlineBytes> inline_;
  Buffer<T> spilled_;
};

}  // namespace opdock
