// Index tuples, as gather_nd and scatter_nd read them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {

/// The shape of the slices of `data` that the tuples along the last axis of `indices` name.
inline Shape shape_of_slices(const Shape& data, const Shape& indices, std::size_t batch_rank) {
  require(batch_rank < indices.size() && batch_rank <= data.size(), "indices of shape ", indices,
          " and data of shape ", data, " need more axes than ", batch_rank, " batch axes");
  if (!is_known(indices.back())) {
    throw Deferred();
  }
  const std::size_t indexed_rank = batch_rank + static_cast<std::size_t>(indices.back());
  require(indexed_rank <= data.size(), "indices of shape ", indices,
          " name more axes than data of shape ", data, " has");
  Shape shape = indices.slice(0, indices.size() - 1);
  for (std::size_t axis = 0; axis < batch_rank; ++axis) {
    require(may_equal(shape[axis], data[axis]), "the batch axes of shapes ", data, " and ", indices,
            " differ");
    shape[axis] = better_known(shape[axis], data[axis]);
  }
  shape.append(data.slice(indexed_rank, data.size()));
  return shape;
}

/// Runs of `width` elements within a tensor.
struct Slices {
  Buffer<std::int64_t> offsets;
  std::int64_t width = 1;
};

/// The slices of shape_of_slices, in order. Every index is checked.
inline Slices locate_slices(Dims data, TensorView indices, std::size_t batch_rank) {
  const auto depth = static_cast<std::size_t>(indices.dims().back());
  const Dims tuples = indices.dims().first(indices.rank() - 1);
  const std::int64_t per_batch = element_count(tuples.subspan(batch_rank));
  const Elements<std::int64_t> entries(indices);
  const std::int64_t width = element_count(data.subspan(batch_rank + depth));
  // Any number of tuples can be empty, and name nothing to copy or to check.
  const std::int64_t count = depth == 0 && width == 0 ? 0 : element_count(tuples);
  check_room(count, sizeof(std::int64_t), "locating the slices");
  Slices slices{Buffer<std::int64_t>(count), width};
  StopCheck stop;
  for (std::size_t tuple = 0; tuple < slices.offsets.size(); ++tuple) {
    stop.after(1);
    std::int64_t position = static_cast<std::int64_t>(tuple) / per_batch;
    for (std::size_t axis = 0; axis < depth; ++axis) {
      const std::int64_t extent = data[batch_rank + axis];
      position = (position * extent) + checked_index(entries[(tuple * depth) + axis], extent);
    }
    slices.offsets[tuple] = position * slices.width;
  }
  return slices;
}

}  // namespace opdock::ops
