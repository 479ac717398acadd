// Reads a tensor of indices a chunk at a time, and checks them on the way.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <opdock/kernel.hpp>
#include <opdock/shapes/indices.hpp>
#include <span>
#include <utility>

namespace opdock::ops {

/// Indices into an axis, of int32 or int64. A negative one counts from the end.
class IndexReader {
 public:
  IndexReader(TensorView indices, std::int64_t extent) : indices_(indices), extent_(extent) {}

  /// Up to `wanted` indices from `first` on, none of them negative. They last until the next call.
  std::span<const std::int64_t> read(std::int64_t first, std::int64_t wanted) {
    const std::int64_t count = std::min(wanted, std::ssize(chunk_));
    const std::int64_t* given = chunk_.data();
    if (indices_.dtype() == DType::int64) {
      given = indices_.data_as<std::int64_t>() + first;
    } else {
      std::copy_n(indices_.data_as<std::int32_t>() + first, count, chunk_.begin());
    }
    // The sign bit of this is set by any index outside [0, extent), and the loop vectorizes.
    std::int64_t outside = 0;
#pragma GCC unroll 4
    for (std::int64_t index = 0; index < count; ++index) {
      outside |= given[index] | (extent_ - 1 - given[index]);
    }
    if (outside < 0) {
      std::transform(given, given + count, chunk_.begin(),
                     [&](std::int64_t index) { return checked_index(index, extent_); });
      given = chunk_.data();
    }
    return {given, static_cast<std::size_t>(count)};
  }

  void check_all() {
    for (std::int64_t done = 0, size = indices_.size(); done < size;) {
      check_stop();
      done += std::ssize(read(done, size - done));
    }
  }

 private:
  TensorView indices_;
  std::int64_t extent_;
  std::array<std::int64_t, 1024> chunk_;
};

/// For gather_elements and scatter_elements: calls visit(position, offset) for the indices
/// [begin, end) of input 1, in order, with the offset in input 0 of the element that each names.
template <class Visit>
void for_each_indexed_element(const Call& call, std::int64_t begin, std::int64_t end,
                              const Visit visit) {
  const Dims data = call.input(0).dims();
  const Dims dims = call.input(1).dims();
  const std::size_t axis = indexed_axis(call, data.size());
  Shape strides = strides_of(data);
  const std::int64_t index_stride = std::exchange(strides[axis], 0);
  const std::int64_t column_stride = strides.back();
  const std::int64_t width = dims.back();
  IndexReader reader(call.input(1), data[axis]);
  for (std::int64_t position = begin; position < end;) {
    std::span<const std::int64_t> indices = reader.read(position, end - position);
    while (!indices.empty()) {
      const std::int64_t count = std::min(std::ssize(indices), width - (position % width));
      std::int64_t offset = offset_of(position, dims, strides);
#pragma GCC unroll 4
      for (const std::int64_t index : indices.first(count)) {
        visit(position++, offset + (index * index_stride));
        offset += column_stride;
      }
      indices = indices.subspan(count);
    }
  }
}

}  // namespace opdock::ops
