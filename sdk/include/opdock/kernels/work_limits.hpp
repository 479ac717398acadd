// Memory-limit checks and cancellation polling, so that no model can make a kernel exceed the run's
// limits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/limits.hpp>

namespace opdock {

/// Fails, naming `what`, if count * bytes_each is over the memory limit. Call it before making many
/// small objects, which the host does not count, and before a Buffer whose length no existing
/// tensor bounds, since a vector refuses a vast one without naming the limit.
inline void check_room(std::int64_t count, std::size_t bytes_each, const char* what) {
  require(count >= 0, "a size cannot be ", count);
  std::uint64_t bytes = 0;
  check_limit(Limit::memory, __builtin_mul_overflow(count, bytes_each, &bytes) ? UINT64_MAX : bytes,
              what);
}

/// check_room for a loop that makes `count` tensors, and would take long to reach the limit.
inline void check_room_for_tensors(std::int64_t count) {
  constexpr std::size_t min_tensor_bytes = 128;
  check_room(count, min_tensor_bytes, "a list of tensors");
}

/// Polls for cancellation in a loop whose iterations are too short to call check_stop in each.
class StopCheck {
 public:
  /// Counts so many more operations, and calls check_stop about once in a million.
  void after(std::int64_t operations) {
    constexpr std::int64_t operations_between_checks = 1 << 20;
    unchecked_ += operations;
    if (unchecked_ >= operations_between_checks) {
      unchecked_ = 0;
      check_stop();
    }
  }

 private:
  std::int64_t unchecked_ = 0;
};

/// Wraps a comparator so that a sort polls for cancellation.
template <class Less>
auto stoppable(StopCheck& stop, Less less) {
  return [&stop, less](const auto& left, const auto& right) {
    stop.after(1);
    return less(left, right);
  };
}

}  // namespace opdock
