// The larger and the smaller of two numbers, NaN if either is.
#pragma once

#include <cmath>
#include <type_traits>

namespace opdock {

template <class T>
bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(x);
  } else {
    return false;
  }
}

template <class T>
T larger(T x, T y) {
  return x > y || is_nan(x) ? x : y;
}

template <class T>
T smaller(T x, T y) {
  return x < y || is_nan(x) ? x : y;
}

}  // namespace opdock
