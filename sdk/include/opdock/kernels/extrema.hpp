// A maximum and a minimum that propagate NaN, which std::max and std::min do not.
#pragma once

#include <cmath>
#include <type_traits>

namespace opdock {

/// std::isnan, and false for an integer.
template <class T>
bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(x);
  } else {
    return false;
  }
}

/// The maximum, or NaN if either is.
template <class T>
T larger(T x, T y) {
  return x > y || is_nan(x) ? x : y;
}

/// The minimum, or NaN if either is.
template <class T>
T smaller(T x, T y) {
  return x < y || is_nan(x) ? x : y;
}

}  // namespace opdock
