#include "containers.hpp"

#include <algorithm>
#include <opdock/arrays.hpp>
#include <utility>

namespace opdock::toolkit {
namespace {

void flatten_into(Tensors& arrays, const std::string& key, TensorView value) {
  if (!is_container(value.dtype())) {
    require(arrays.emplace(key, Tensor(value)).second, "two results have the key '", key,
            "': fetch one at a time");
    return;
  }
  for (std::int64_t index = 0; index < value.size(); ++index) {
    flatten_into(arrays, value.dtype() == DType::optional ? key : message(key, "/", index),
                 value.item(index));
  }
}

Tensor take_sequence(Tensors& arrays, const std::string& name) {
  std::vector<Tensor> items;
  while (auto entry = arrays.extract(message(name, "/", items.size()))) {
    items.push_back(std::move(entry.mapped()));
  }
  return Tensor::container(DType::sequence, items);
}

Tensor as_optional(const Tensor& value) {
  return value.dtype() == DType::optional ? value : Tensor::container(DType::optional, {value});
}

}  // namespace

void gather_containers(Tensors& arrays, const std::vector<TensorInfo>& declared) {
  for (const TensorInfo& input : declared) {
    const DType dtype = input.type.dtype;
    if (!is_container(dtype)) {
      continue;
    }
    if (arrays.contains(input.name + "/0")) {
      arrays[input.name] = take_sequence(arrays, input.name);
    }
    if (!arrays.contains(input.name) && !input.has_default) {
      arrays[input.name] = Tensor::container(dtype, {});
    }
    if (arrays.contains(input.name) && dtype == DType::optional) {
      arrays[input.name] = as_optional(arrays[input.name]);
    }
  }
}

bool is_item_key(std::string_view key, std::string_view name) {
  return key.size() > name.size() + 1 && key.starts_with(name) && key[name.size()] == '/' &&
         key.find_first_not_of("0123456789", name.size() + 1) == std::string_view::npos;
}

const TensorInfo* output_of_key(const Model& model, const std::string& key) {
  const auto found = std::ranges::find_if(model.outputs(), [&](const TensorInfo& output) {
    return output.name == key || (is_container(output.type.dtype) && is_item_key(key, output.name));
  });
  return found == model.outputs().end() ? nullptr : &*found;
}

}  // namespace opdock::toolkit

namespace opdock {

Tensors flatten_containers(const Tensors& values) {
  Tensors arrays;
  for (const auto& [name, value] : values) {
    toolkit::flatten_into(arrays, name, value);
  }
  return arrays;
}

}  // namespace opdock
