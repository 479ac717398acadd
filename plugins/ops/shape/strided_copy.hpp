// The strided copy with which permute, slice, pad, concat, split, tile and broadcast move elements.
#pragma once

#include <cstdint>
#include <opdock/kernel.hpp>

namespace opdock::ops {

/// The elements of a tensor at first + index . strides. A stride may be zero or negative.
struct Strided {
  TensorView tensor;
  Shape strides;
  std::int64_t first = 0;
};

/// Copies the element at every index within `shape`. Both tensors have one dtype.
void copy_strided(Threads threads, Dims shape, const Strided& from, const Strided& to);

/// Fills output 0, in row-major order, from `from`.
inline void copy_to_output(const Call& call, Dims shape, const Strided& from) {
  copy_strided(call.threads(), shape, from, {call.output(0), strides_of(shape)});
}

}  // namespace opdock::ops
