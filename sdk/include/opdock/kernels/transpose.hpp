// Transposes a block of 4-byte elements in 4 x 4 tiles, with the 128-bit SIMD that every target
// has.
#pragma once

#include <cstdint>
#include <cstring>

namespace opdock {

/// to[row * to_stride + column] = from[column * from_stride + row].
template <class T>
  requires(sizeof(T) == 4)
void transpose_block(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride,
                     std::int64_t rows, std::int64_t columns) {
  using Four [[gnu::vector_size(16)]] = std::uint32_t;
  const auto read = [&](std::int64_t row, std::int64_t column) {
    Four four;
    std::memcpy(&four, from + (column * from_stride) + row, sizeof(four));
    return four;
  };
  const auto write = [&](std::int64_t row, std::int64_t column, Four four) {
    std::memcpy(static_cast<void*>(to + (row * to_stride) + column), &four, sizeof(four));
  };
  const std::int64_t whole_rows = rows / 4 * 4;
  const std::int64_t whole_columns = columns / 4 * 4;
  for (std::int64_t column = 0; column < whole_columns; column += 4) {
    for (std::int64_t row = 0; row < whole_rows; row += 4) {
      const Four a = read(row, column);
      const Four b = read(row, column + 1);
      const Four c = read(row, column + 2);
      const Four d = read(row, column + 3);
      const Four low_ab = __builtin_shufflevector(a, b, 0, 4, 1, 5);
      const Four low_cd = __builtin_shufflevector(c, d, 0, 4, 1, 5);
      const Four high_ab = __builtin_shufflevector(a, b, 2, 6, 3, 7);
      const Four high_cd = __builtin_shufflevector(c, d, 2, 6, 3, 7);
      write(row, column, __builtin_shufflevector(low_ab, low_cd, 0, 1, 4, 5));
      write(row + 1, column, __builtin_shufflevector(low_ab, low_cd, 2, 3, 6, 7));
      write(row + 2, column, __builtin_shufflevector(high_ab, high_cd, 0, 1, 4, 5));
      write(row + 3, column, __builtin_shufflevector(high_ab, high_cd, 2, 3, 6, 7));
    }
  }
  // Each edge goes along its long side, as an image of three channels needs.
  for (std::int64_t row = whole_rows; row < rows; ++row) {
#pragma GCC unroll 4
    for (std::int64_t column = 0; column < whole_columns; ++column) {
      to[(row * to_stride) + column] = from[(column * from_stride) + row];
    }
  }
  for (std::int64_t column = whole_columns; column < columns; ++column) {
#pragma GCC unroll 4
    for (std::int64_t row = 0; row < rows; ++row) {
      to[(row * to_stride) + column] = from[(column * from_stride) + row];
    }
  }
}

}  // namespace opdock
