// Reading and writing a tensor of any number dtype as one C++ type, so that a kernel is compiled
// once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <opdock/limits.hpp>
#include <opdock/tensor.hpp>
#include <span>

namespace opdock {

/// Converts `count` elements of the tensor, from position `first` on.
template <class T>
void read_elements(TensorView tensor, std::int64_t first, std::int64_t count, T* to) {
  convert(tensor.bytes() + (first * size_of(tensor.dtype())), tensor.dtype(), to, dtype_of<T>,
          count);
}

/// Converts `count` elements into the tensor, from position `first` on.
template <class T>
void write_elements(const T* from, std::int64_t count, TensorView tensor, std::int64_t first) {
  convert(from, dtype_of<T>, tensor.bytes() + (first * size_of(tensor.dtype())), tensor.dtype(),
          count);
}

/// Sets `count` elements, from position `first` on, to the only element of `value`, which has the
/// tensor's dtype.
inline void fill_elements(TensorView tensor, std::int64_t first, std::int64_t count,
                          TensorView value) {
  dispatch_size(tensor.dtype(), [&]<class T>() {
    std::fill_n(tensor.data_as<T>() + first, count, *value.data_as<T>());
  });
}

/// So many elements are converted at a time, since they stay in the L1 cache.
inline constexpr std::int64_t chunk_length = 1024;

/// Calls visit(element) for each in order, and polls for cancellation on the way.
template <class T, class Visit>
void for_each_element(TensorView tensor, const Visit& visit) {
  std::array<T, chunk_length> chunk;
  const std::int64_t size = tensor.size();
  for (std::int64_t first = 0; first < size; first += chunk_length) {
    const std::int64_t count = std::min(chunk_length, size - first);
    check_stop();
    read_elements(tensor, first, count, chunk.data());
    std::for_each_n(chunk.begin(), count, visit);
  }
}

/// A span of all elements as T, which copies them only if the dtype differs. The tensor must
/// outlive it.
template <class T>
class Elements : public std::span<const T> {
 public:
  explicit Elements(TensorView tensor)
      : copy_(tensor.dtype() == dtype_of<T> ? Tensor() : tensor.cast(dtype_of<T>)) {
    std::span<const T>::operator=(copy_ ? copy_.values<T>() : tensor.values<T>());
  }

 private:
  Tensor copy_;
};

/// Reads the elements of a float tensor as doubles. Only 16-bit floats are copied.
class RealElements {
 public:
  explicit RealElements(TensorView tensor)
      : copy_(Floats::contains(tensor.dtype()) ? Tensor() : tensor.cast(DType::float32)),
        data_(copy_ ? copy_.bytes() : tensor.bytes()),
        is_double_(tensor.dtype() == DType::float64) {}

  double operator[](std::int64_t index) const {
    return is_double_ ? static_cast<const double*>(data_)[index]
                      : static_cast<const float*>(data_)[index];
  }

 private:
  Tensor copy_;
  const void* data_;
  bool is_double_;
};

}  // namespace opdock
