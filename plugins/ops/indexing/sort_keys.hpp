// Maps the elements of every dtype to uint64 keys of the same order, so that sorting is compiled
// once.
#pragma once

#include <cstdint>
#include <opdock/kernels/buffer.hpp>
#include <opdock/tensor.hpp>

namespace opdock::ops {

/// For each number or string, a key that compares as it does. Every NaN has the largest key.
Buffer<std::uint64_t> sort_keys(TensorView tensor);

/// The keys of `count` numbers that lie `stride` apart, from position `first` on.
void read_sort_keys(TensorView tensor, std::int64_t first, std::int64_t stride, std::int64_t count,
                    std::uint64_t* keys);

}  // namespace opdock::ops
