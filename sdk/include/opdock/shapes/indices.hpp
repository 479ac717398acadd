// The checks of ops that take indices from data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/kernel.hpp>

namespace opdock {

/// A position along an axis; a negative index counts from the end. Fails if out of range.
inline std::int64_t checked_index(std::int64_t index, std::int64_t extent) {
  require(index >= -extent && index < extent, "index ", index,
          " is out of range for an axis of size ", extent);
  return index < 0 ? index + extent : index;
}

/// The dtype of input 0, a tensor that input 1 indexes. Output 0 gets it too.
inline DType infer_indexed_dtype(const Inference& node) {
  require(node.dtype(1) == DType::int32 || node.dtype(1) == DType::int64,
          "the indices must be int32 or int64, but are ", node.dtype(1));
  require(!is_container(node.dtype(0)), "expected a tensor, but got a ", node.dtype(0));
  node.set_output(0, node.dtype(0));
  return node.dtype(0);
}

/// Property `axis`, counted from the front.
inline std::size_t indexed_axis(const PropertyReader& properties, std::size_t rank) {
  return normalize_axis(properties.property<std::int64_t>("axis"), rank);
}

/// Indices that each name one element along `axis` can be no larger than the data on the others.
inline void check_element_indices(const Shape& indices, const Shape& data, std::size_t axis) {
  bool fits = indices.size() == data.size();
  for (std::size_t other = 0; fits && other < data.size(); ++other) {
    fits = other == axis || !is_known(data[other]) || indices[other] <= data[other];
  }
  require(fits, "indices of shape ", indices, " do not fit data of shape ", data);
}

}  // namespace opdock
