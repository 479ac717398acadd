// Rows that would leave most of a vector empty are transposed a block at a time, so that the
// kernels for columns take them with one row in each lane.
#pragma once

#include <algorithm>
#include <array>
#include <opdock/kernel.hpp>
#include <opdock/kernels/transpose.hpp>
#include <opdock/shapes/sizes.hpp>

#include "simd/kernels.hpp"

namespace opdock::cpu {

template <class T>
struct ShortRows {
  /// Rows are short below this length.
  static constexpr Index max_length = 16;
  /// The rows of a block.
  static constexpr Index stride = 240;

  /// Calls body(block) on blocks that cover the rows.
  template <class Body>
  static void for_each(Threads threads, const T* x, Index rows, Index length, const Body& body) {
    const auto transpose_blocks = [&](Index begin, Index end) {
      ShortRows block;
      for (block.first = begin * stride; block.first < end * stride; block.first += stride) {
        block.count = std::min(stride, rows - block.first);
        transpose_block(x + (block.first * length), length, block.columns.data(), stride, length,
                        block.count);
        body(block);
      }
    };
    threads.parallel_for(divide_rounding_up(rows, stride), grain_for(stride * (2 * length + 2)),
                         transpose_blocks);
  }

  /// Writes the block back as its rows of y.
  void copy_to(T* y, Index length) const {
    transpose_block(columns.data(), stride, y + (first * length), length, count, length);
  }

  /// Element i of the block's row r is at i * stride + r.
  alignas(64) std::array<T, max_length * stride> columns;
  Index first;
  Index count;
};

}  // namespace opdock::cpu
