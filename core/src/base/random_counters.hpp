// The RNG state of one model or one factory op: how many numbers each seeded node has drawn.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace opdock::core {

/// Names a node's counter. The nodes of a factory op, which stem from no file, have the id 0.
using CounterId = std::uint64_t;

inline CounterId new_counter_id() {
  static std::atomic<CounterId> last = 0;
  return ++last;
}

class RandomCounters {
 public:
  /// See opdock_host::call_advance.
  std::uint64_t advance(CounterId id, std::uint64_t amount) {
    const std::lock_guard lock(mutex_);
    std::uint64_t& counter = counters_[id];
    return std::exchange(counter, counter + amount);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<CounterId, std::uint64_t> counters_;
};

}  // namespace opdock::core
