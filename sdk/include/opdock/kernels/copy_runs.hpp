// Copies many runs of bytes of one length, where a call to memcpy for each would cost more than a
// short run does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace opdock {

/// Calls body(copy) once. copy(to, from) copies `bytes` bytes, and is compiled for that length's
/// class, so keep the loop over the runs inside `body`.
template <class Body>
void with_run_copier(std::int64_t bytes, const Body& body) {
  // A run of Size to 2 * Size bytes is its first Size bytes and its last, which may overlap.
  const auto by_ends = [&]<std::int64_t Size>() {
    body([last = bytes - Size](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, Size);
      std::memcpy(to + last, from + last, Size);
    });
  };
  if (bytes == 1) {
    body([](std::byte* to, const std::byte* from) { *to = *from; });
  } else if (bytes == 4) {
    body([](std::byte* to, const std::byte* from) { std::memcpy(to, from, 4); });
  } else if (bytes == 0 || bytes > 128) {
    body([bytes](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); });
  } else if (bytes < 4) {
    by_ends.template operator()<2>();
  } else if (bytes < 8) {
    by_ends.template operator()<4>();
  } else if (bytes <= 16) {
    by_ends.template operator()<8>();
  } else if (bytes <= 32) {
    by_ends.template operator()<16>();
  } else if (bytes <= 64) {
    by_ends.template operator()<32>();
  } else {
    by_ends.template operator()<64>();
  }
}

/// Copies `count` runs of `bytes` bytes, which lie these many bytes apart.
[[gnu::noinline]] inline void copy_runs(const std::byte* from, std::int64_t from_stride,
                                        std::byte* to, std::int64_t to_stride, std::int64_t count,
                                        std::int64_t bytes) {
  with_run_copier(bytes, [=](const auto copy) {
#pragma GCC unroll 2
    for (std::int64_t run = 0; run < count; ++run) {
      copy(to + (run * to_stride), from + (run * from_stride));
    }
  });
}

}  // namespace opdock
