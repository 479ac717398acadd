// Maps the elements of every dtype to uint64 keys of the same order, so that sorting is compiled
// once.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <opdock/kernels/buffer.hpp>
#include <opdock/tensor.hpp>
#include <type_traits>

namespace opdock::ops {

/// A key that compares as the number does. Every NaN has the largest.
template <class T>
std::uint64_t sort_key(T number) {
  constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
  if constexpr (std::is_floating_point_v<T>) {
    // Adding 0 turns -0 into 0.
    const auto bits = std::bit_cast<std::int64_t>(static_cast<double>(number) + 0.0);
    const auto flipped = static_cast<std::uint64_t>(bits >> 63) | sign_bit;
    return std::isnan(number) ? UINT64_MAX : static_cast<std::uint64_t>(bits) ^ flipped;
  } else {
    return static_cast<std::uint64_t>(number) ^ (std::is_signed_v<T> ? sign_bit : 0);
  }
}

/// For each number or string, a key that compares as it does.
Buffer<std::uint64_t> sort_keys(TensorView tensor);

}  // namespace opdock::ops
