// Sequences and optionals as plain arrays, which is all that a .npz can hold. flatten_containers
// gives the keys.
#pragma once

#include <opdock/model.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::toolkit {

/// Replaces the arrays that make up each declared sequence or optional with that container.
void gather_containers(Tensors& arrays, const std::vector<TensorInfo>& declared);

/// The dtype of the arrays that make up a value of this type.
inline DType array_dtype(const Type& type) {
  return is_container(type.dtype) ? type.item_dtype : type.dtype;
}

/// Whether `key` has the form of an item of the sequence `name`.
bool is_item_key(std::string_view key, std::string_view name);

/// The output that an array is, or is an item of; nullptr for any other tensor.
const TensorInfo* output_of_key(const Model& model, const std::string& key);

}  // namespace opdock::toolkit
