// Random choices that are the same on every platform, which those of <random> are not.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <opdock/shape.hpp>
#include <utility>

namespace opdock::test {

/// Compilers evaluate arguments in different orders, so only one argument of a call, or operand of
/// an operator, may draw numbers. The entries of a braced list are in order.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) { state_ = next(); }

  void rewind(const Random& earlier) { state_ = earlier.state_; }

  std::int64_t below(std::uint64_t limit) { return static_cast<std::int64_t>(next() % limit); }
  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  bool one_in(std::int64_t count) { return below(count) == 0; }
  double uniform(double low, double high) {
    return low + ((high - low) * static_cast<double>(next() >> 40U) * 0x1p-24);
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  Shape permutation(std::size_t rank) {
    Shape order;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      order.insert(below(axis + 1), static_cast<std::int64_t>(axis));
    }
    return order;
  }

 private:
  /// SplitMix64.
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBULL;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t state_;
};

}  // namespace opdock::test
