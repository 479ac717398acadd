// The inner loop of a portable GEMM, for any number dtype.
#pragma once

#include <cstdint>
#include <type_traits>

namespace opdock {

/// The type in which a T is multiplied. Integer products wrap, and have the same bits whether
/// signed or not, so the unsigned kernel serves both.
template <class T>
using GemmElement = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                                std::type_identity<T>>::type;

/// The type of the sums: double for floats. Integers wrap, so their own width is enough.
template <class T>
using GemmAccumulator = std::conditional_t<std::is_floating_point_v<T>, double, T>;

/// Columns are taken this many at a time, so that a panel of the right operand stays in cache
/// while the rows of the left one pass over it.
inline constexpr std::int64_t panel_width = 64;

/// A GEMV: sums[width] += row[depth] * panel[depth, width]. The elements of `row` are `row_step`
/// apart, and the rows of `panel` are `panel_stride` apart.
template <class T>
void gemv_accumulate(const T* row, std::int64_t row_step, const T* panel, std::int64_t panel_stride,
                     std::int64_t depth, std::int64_t width, GemmAccumulator<T>* __restrict sums) {
  using Sum = GemmAccumulator<T>;
  for (std::int64_t step = 0; step < depth; ++step) {
    const Sum factor = row[step * row_step];
    const T* line = panel + (step * panel_stride);
    for (std::int64_t column = 0; column < width; ++column) {
      sums[column] += factor * static_cast<Sum>(line[column]);
    }
  }
}

}  // namespace opdock
