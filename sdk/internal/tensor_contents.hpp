// What lies in a tensor's memory. The core, the program and the Python module share this header,
// which is not installed.
#pragma once

#include <opdock/tensor.hpp>

namespace opdock {

/// Whether the elements refer to other memory, so that their bytes cannot be copied or compared.
constexpr bool holds_pointers(DType dtype) {
  return dtype == DType::string || dtype == DType::graph || is_container(dtype);
}

/// The real and imaginary parts of a complex tensor, in turn. They borrow its memory.
inline Tensor complex_parts(TensorView tensor) {
  const DType part = tensor.dtype() == DType::complex64 ? DType::float32 : DType::float64;
  return Tensor::wrap(part, {2 * tensor.size()}, tensor.bytes());
}

}  // namespace opdock
