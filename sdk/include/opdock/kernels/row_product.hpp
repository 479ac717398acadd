// The inner loop of a portable matrix product.
#pragma once

#include <cstdint>
#include <type_traits>

namespace opdock {

/// The type to multiply a T as. Wrapping products have the same bits whether their factors are
/// signed or not, so one kernel serves both.
template <class T>
using ProductElement = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                                   std::type_identity<T>>::type;

/// Floats add up in double. Integers wrap, so their own width is enough.
template <class T>
using ProductSum = std::conditional_t<std::is_floating_point_v<T>, double, T>;

/// Columns are taken this many at a time, so that a panel of the right operand stays in cache
/// while the rows of the left one pass over it.
inline constexpr std::int64_t panel_width = 64;

/// Adds row[depth] times panel[depth, width] to sums[width].
template <class T>
void add_row_product(const T* row, std::int64_t row_step, const T* panel, std::int64_t panel_stride,
                     std::int64_t depth, std::int64_t width, ProductSum<T>* __restrict sums) {
  using Sum = ProductSum<T>;
  for (std::int64_t step = 0; step < depth; ++step) {
    const Sum factor = row[step * row_step];
    const T* line = panel + (step * panel_stride);
    for (std::int64_t column = 0; column < width; ++column) {
      sums[column] += factor * static_cast<Sum>(line[column]);
    }
  }
}

}  // namespace opdock
