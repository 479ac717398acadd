// Index tuples, as gather_nd and scatter_nd read them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/kernel.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/small_buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>
#include <span>
#include <utility>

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
  std::span<std::int64_t> offsets;
  std::int64_t width = 1;
};

/// A kernel whose scratch memory has room for `count` offsets.
inline Plan plan_with_offsets(std::int64_t count, RunFunction run) {
  check_room(count, sizeof(std::int64_t), "locating the slices");
  return {std::move(run), static_cast<std::size_t>(count) * sizeof(std::int64_t)};
}

inline std::span<std::int64_t> planned_offsets(const Call& call) {
  const TensorView scratch = call.scratch();
  return scratch ? std::span(scratch.data_as<std::int64_t>(),
                             scratch.byte_size() / sizeof(std::int64_t))
                 : std::span<std::int64_t>();
}

/// For a kernel that calls locate_slices.
inline Plan plan_slices(const Inference& node, std::size_t batch_rank, RunFunction run) {
  const Shape data = node.known_shape(0);
  const Shape indices = node.known_shape(1);
  // Any number of tuples can be empty, and name nothing to copy or to check.
  const bool are_empty =
      indices.back() == 0 && element_count(data.slice(batch_rank, data.size())) == 0;
  return plan_with_offsets(are_empty ? 0 : element_count(indices.slice(0, indices.size() - 1)),
                           std::move(run));
}

/// The slices of input 0 that input 1 names, in the order of shape_of_slices. Every index is
/// checked.
inline Slices locate_slices(const Call& call, std::size_t batch_rank) {
  const Dims data = call.input(0).dims();
  const TensorView indices = call.input(1);
  const auto depth = static_cast<std::size_t>(indices.dims().back());
  const Dims tuples = indices.dims().first(indices.rank() - 1);
  const std::int64_t per_batch = element_count(tuples.subspan(batch_rank));
  const SmallBuffer<std::int64_t> converted(indices.dtype() == DType::int64 ? 0 : indices.size());
  read_elements(indices, 0, std::ssize(converted), converted.data());
  const std::int64_t* entries =
      converted.empty() ? indices.data_as<std::int64_t>() : converted.data();
  const Slices slices{planned_offsets(call), element_count(data.subspan(batch_rank + depth))};
  const auto locate = [=](std::int64_t begin, std::int64_t end) {
    for (std::int64_t tuple = begin; tuple < end; ++tuple) {
      std::int64_t position = batch_rank > 0 ? tuple / per_batch : 0;
      for (std::size_t axis = 0; axis < depth; ++axis) {
        const std::int64_t extent = data[batch_rank + axis];
        position = (position * extent) + checked_index(entries[(tuple * depth) + axis], extent);
      }
      slices.offsets[tuple] = position * slices.width;
    }
  };
  call.threads().parallel_for(std::ssize(slices.offsets), grain_for(2), locate);
  return slices;
}

}  // namespace opdock::ops
