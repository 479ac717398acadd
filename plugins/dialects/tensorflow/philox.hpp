// Philox 4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"), with the layout
// of key and counter that TensorFlow uses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace opdock::dialects {

/// A stream of 32-bit words, four for each value of a 128-bit counter. It is a uniform random bit
/// generator.
class Philox {
 public:
  using result_type = std::uint32_t;

  Philox(std::uint64_t key, std::uint64_t counter_low, std::uint64_t counter_high)
      : key_(key), low_(counter_low), high_(counter_high) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }

  result_type operator()() {
    if (used_ == block_.size()) {
      encrypt_counter();
      advance(1);
      used_ = 0;
    }
    return block_[used_++];
  }

  /// Two words, the low one first.
  std::uint64_t wide() {
    const std::uint64_t low = (*this)();
    return low | (std::uint64_t{(*this)()} << 32U);
  }

  /// The stream that starts this many values of the counter later.
  Philox skipping(std::uint64_t blocks) const {
    Philox later(key_, low_, high_);
    later.advance(blocks);
    return later;
  }

 private:
  static result_type lower(std::uint64_t pair) { return static_cast<result_type>(pair); }
  static result_type upper(std::uint64_t pair) { return lower(pair >> 32U); }

  void advance(std::uint64_t blocks) {
    low_ += blocks;
    high_ += low_ < blocks ? 1 : 0;
  }

  void encrypt_counter() {
    block_ = {lower(low_), upper(low_), lower(high_), upper(high_)};
    for (result_type round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * block_[0];
      const std::uint64_t second = std::uint64_t{0xCD9E8D57} * block_[2];
      block_ = {upper(second) ^ block_[1] ^ (lower(key_) + (round * 0x9E3779B9)), lower(second),
                upper(first) ^ block_[3] ^ (upper(key_) + (round * 0xBB67AE85)), lower(first)};
    }
  }

  std::uint64_t key_;
  std::uint64_t low_;
  std::uint64_t high_;
  std::array<result_type, 4> block_{};
  std::size_t used_ = block_.size();
};

}  // namespace opdock::dialects
