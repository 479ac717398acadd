// The Philox stream from which a call of one of TensorFlow's random ops draws.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/kernel.hpp>
#include <random>

#include "philox.hpp"

namespace opdock::dialects {

/// The values of the counter that TensorFlow sets aside for each result, used or not.
inline constexpr std::uint64_t blocks_per_result = 256;

/// The stream of the properties `seed` and `seed2`, of which the call takes the next `blocks`
/// values of the counter. If both seeds are 0, it is a new stream.
inline Philox reserved_stream(const Call& call, std::uint64_t blocks) {
  const auto seed = static_cast<std::uint64_t>(call.property<std::int64_t>("seed"));
  const auto seed2 = static_cast<std::uint64_t>(call.property<std::int64_t>("seed2"));
  if (seed != 0 || seed2 != 0) {
    return {seed, call.advance(blocks), seed2};
  }
  std::random_device device;
  std::uniform_int_distribution<std::uint64_t> any;
  return {any(device), 0, any(device)};
}

/// The stream of the key in one input and the counter in the next.
inline Philox keyed_stream(const Call& call, std::size_t key) {
  require(call.has_input(key) && call.has_input(key + 1), "it needs a key and a counter");
  const auto counter = call.input(key + 1).to_vector<std::uint64_t>();
  require(counter.size() >= 2, "the counter needs 2 elements, but has ", counter.size());
  return {call.input(key).scalar<std::uint64_t>(), counter[0], counter[1]};
}

/// A number in [0, 1) whose random bits are the dtype's stored significand.
inline double draw_fraction(Philox& stream, DType dtype) {
  std::uint64_t word = stream();
  int bits = 23;
  if (dtype == DType::float64) {
    word = (word << 32U) | stream();
    bits = 52;
  } else if (is_half(dtype)) {
    bits = dtype == DType::float16 ? 10 : 7;
  }
  const std::uint64_t levels = std::uint64_t{1} << bits;
  return static_cast<double>(word & (levels - 1)) / static_cast<double>(levels);
}

}  // namespace opdock::dialects
