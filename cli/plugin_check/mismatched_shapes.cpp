#include "mismatched_shapes.hpp"

#include <algorithm>
#include <cstring>
#include <set>

namespace opdock::cli::checker {
namespace {

bool is_resizable(const Tensor& input) {
  return input && !is_container(input.dtype()) && input.size() > 0;
}

Tensor resized(const Tensor& input, const Shape& shape) {
  if (shape == input.shape()) {
    return input;
  }
  Tensor result(input.dtype(), shape);
  const std::size_t width = size_of(input.dtype());
  for (std::int64_t index = 0, count = result.size(); index < count; ++index) {
    const std::int64_t source = index % input.size();
    if (input.dtype() == DType::string) {
      result.set_string(index, input.string(source));
    } else {
      std::memcpy(result.bytes() + (index * width), input.bytes() + (source * width), width);
    }
  }
  return result;
}

std::vector<Shape> nearby_shapes(const Shape& shape) {
  std::vector<Shape> shapes{shape};
  const auto add = [&](const Shape& other) {
    if (std::ranges::find(shapes, other) == shapes.end()) {
      shapes.push_back(other);
    }
  };
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (const std::int64_t size : Shape{shape[axis] - 1, shape[axis] + 1, 1, 0}) {
      Shape other = shape;
      other[axis] = size;
      add(other);
    }
  }
  if (!shape.empty()) {
    add(shape.slice(1, shape.size()));
    add(shape.slice(0, shape.size() - 1));
    add({});
  }
  for (const std::int64_t size : {2, 0}) {
    Shape other = shape;
    other.insert(0, size);
    add(other);
  }
  return {shapes.begin() + 1, shapes.end()};
}

std::vector<Tensor> with_size_replaced(std::vector<Tensor> inputs, std::int64_t from,
                                       std::int64_t to) {
  for (Tensor& input : inputs) {
    if (is_resizable(input)) {
      Shape shape = input.shape();
      std::ranges::replace(shape, from, to);
      input = resized(input, shape);
    }
  }
  return inputs;
}

}  // namespace

std::vector<std::vector<Tensor>> mismatched_inputs(const std::vector<Tensor>& valid) {
  std::vector<std::vector<Tensor>> variants;
  std::set<std::int64_t> sizes;
  for (std::size_t index = 0; index < valid.size(); ++index) {
    if (const Tensor& input = valid[index]; is_resizable(input)) {
      for (const Shape& shape : nearby_shapes(input.shape())) {
        variants.emplace_back(valid)[index] = resized(input, shape);
      }
      sizes.insert(input.dims().begin(), input.dims().end());
    }
  }
  sizes.erase(1);
  for (const std::int64_t size : sizes) {
    variants.push_back(with_size_replaced(valid, size, 1));
    variants.push_back(with_size_replaced(valid, size, 0));
  }
  return variants;
}

}  // namespace opdock::cli::checker
