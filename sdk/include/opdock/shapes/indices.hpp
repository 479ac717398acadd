// Bounds and dtype checks for gather, scatter and other ops whose indices are a tensor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/kernel.hpp>

namespace opdock {

/// Returns `index` as a position in [0, extent), where a negative one counts from the end. Fails if
/// it is out of range.
inline std::int64_t checked_index(std::int64_t index, std::int64_t extent) {
  require(index >= -extent && index < extent, "index ", index,
          " is out of range for an axis of size ", extent);
  return index < 0 ? index + extent : index;
}

/// Checks that input 0 is a tensor and input 1 holds int32 or int64 indices. Gives output 0 the
/// dtype of input 0, and returns it.
inline DType infer_indexed_dtype(const Inference& node) {
  require(node.dtype(1) == DType::int32 || node.dtype(1) == DType::int64,
          "the indices must be int32 or int64, but are ", node.dtype(1));
  require(!is_container(node.dtype(0)), "expected a tensor, but got a ", node.dtype(0));
  node.set_output(0, node.dtype(0));
  return node.dtype(0);
}

/// The property `axis` as a position in [0, rank). Fails if it is out of range.
inline std::size_t indexed_axis(const PropertyReader& properties, std::size_t rank) {
  return normalize_axis(properties.property<std::int64_t>("axis"), rank);
}

/// The shape check of gather_elements and scatter_elements: the indices have the data's rank, and
/// are no larger than the data on any axis but `axis`.
inline void check_element_indices(const Shape& indices, const Shape& data, std::size_t axis) {
  bool fits = indices.size() == data.size();
  for (std::size_t other = 0; fits && other < data.size(); ++other) {
    fits = other == axis || !is_known(data[other]) || indices[other] <= data[other];
  }
  require(fits, "indices of shape ", indices, " do not fit data of shape ", data);
}

}  // namespace opdock
