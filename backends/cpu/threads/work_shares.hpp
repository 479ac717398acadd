// Work stealing with cache affinity. Each thread starts on its own share of a range, where it finds
// the data that it left in its cache in the layer before, and then steals from whoever is behind.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <opdock/kernels/small_buffer.hpp>
#include <tuple>
#include <utility>

namespace opdock::cpu {

class WorkShares {
 public:
  static constexpr std::uint64_t max_units = 1U << 16U;

  WorkShares(std::uint64_t units, std::size_t count) : shares_(count) {
    for (std::size_t index = 0; index < count; ++index) {
      shares_[index].left.store(packed(index * units / count, (index + 1) * units / count),
                                std::memory_order_relaxed);
    }
  }

  /// Calls work(begin, end) until no unit is left. Any number of the shares' threads may call it.
  template <class Work>
  void work_on(std::size_t own, const Work& work) {
    for (std::size_t offset = 0; offset < shares_.size(); ++offset) {
      Share& share = shares_[(own + offset) % shares_.size()];
      for (auto [begin, end] = claim(share, offset == 0); begin < end;
           std::tie(begin, end) = claim(share, offset == 0)) {
        work(begin, end);
      }
    }
  }

 private:
  struct alignas(64) Share {
    std::atomic<std::uint64_t> left;
  };

  static std::uint64_t packed(std::uint64_t begin, std::uint64_t end) {
    return (begin << 32U) | end;
  }

  /// Half of what is left: from the front for the owner, and from the back for others.
  static std::pair<std::uint64_t, std::uint64_t> claim(Share& share, bool is_owner) {
    std::uint64_t left = share.left.load(std::memory_order_relaxed);
    for (;;) {
      const std::uint64_t begin = left >> 32U;
      const std::uint64_t end = left & 0xFFFFFFFFU;
      if (begin == end) {
        return {0, 0};
      }
      const std::uint64_t taken = std::max<std::uint64_t>((end - begin) / 2, 1);
      const std::uint64_t cut = is_owner ? begin + taken : end - taken;
      if (share.left.compare_exchange_weak(left, is_owner ? packed(cut, end) : packed(begin, cut),
                                           std::memory_order_relaxed)) {
        return is_owner ? std::pair(begin, cut) : std::pair(cut, end);
      }
    }
  }

  SmallBuffer<Share> shares_;
};

}  // namespace opdock::cpu
