#include "strided_copy.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <opdock/kernels/transpose.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

struct CopyAxis {
  std::int64_t size = 1;
  std::int64_t from_stride = 0;
  std::int64_t to_stride = 0;
};

/// Axes of a copy, from the outermost.
struct CopyAxes {
  /// Drops an axis of size 1, and merges one that continues the last in both tensors.
  void push(const CopyAxis& axis) {
    if (axis.size == 1) {
      return;
    }
    CopyAxis merged = axis;
    if (!sizes.empty() && from_strides.back() == axis.from_stride * axis.size &&
        to_strides.back() == axis.to_stride * axis.size) {
      merged.size *= take_last().size;
    }
    sizes.push_back(merged.size);
    from_strides.push_back(merged.from_stride);
    to_strides.push_back(merged.to_stride);
  }

  CopyAxis take(std::size_t index) {
    const CopyAxis axis{sizes[index], from_strides[index], to_strides[index]};
    sizes.erase(index);
    from_strides.erase(index);
    to_strides.erase(index);
    return axis;
  }
  CopyAxis take_last() { return sizes.empty() ? CopyAxis{} : take(sizes.size() - 1); }

  Shape sizes;
  Shape from_strides;
  Shape to_strides;
};

/// A copy as a stack of planes, each cut into blocks.
struct BlockedCopy {
  CopyAxes planes;
  CopyAxis rows;
  CopyAxis columns;
  std::int64_t block_rows = 1;
  std::int64_t block_columns = 1;
};

/// A transposition goes by blocks of about 32 x 32, whose source and target lines all stay in
/// the first-level cache. Other copies go by long runs.
BlockedCopy cut_into_blocks(const CopyAxes& axes) {
  constexpr std::int64_t transposed_side = 32;
  constexpr std::int64_t run_length = 16384;
  BlockedCopy copy{axes, {}, {}, 1, 1};
  copy.columns = copy.planes.take_last();
  const Shape& strides = copy.planes.from_strides;
  const auto dense = static_cast<std::size_t>(std::ranges::find(strides, 1) - strides.begin());
  const bool transposes = std::abs(copy.columns.from_stride) > 1 && dense < strides.size();
  copy.rows = transposes ? copy.planes.take(dense) : copy.planes.take_last();

  const std::int64_t area = transposes ? transposed_side * transposed_side : run_length;
  const std::int64_t widest = transposes ? std::max(transposed_side, area / copy.rows.size) : area;
  copy.block_columns = std::min(copy.columns.size, widest);
  copy.block_rows = std::min(copy.rows.size, area / copy.block_columns);
  return copy;
}

template <class T>
void copy_block(const std::byte* from, std::byte* to, CopyAxis rows, CopyAxis columns) {
  if constexpr (sizeof(T) == 4) {
    if (rows.from_stride == 1 && columns.to_stride == 1) {
      transpose_block(reinterpret_cast<const T*>(from), columns.from_stride,
                      reinterpret_cast<T*>(to), rows.to_stride, rows.size, columns.size);
      return;
    }
  }
  for (std::int64_t row = 0; row < rows.size; ++row) {
    const T* source = reinterpret_cast<const T*>(from) + (row * rows.from_stride);
    T* target = reinterpret_cast<T*>(to) + (row * rows.to_stride);
    if (columns.to_stride == 1 && columns.from_stride == 1) {
      std::memcpy(target, source, columns.size * sizeof(T));
    } else if (columns.to_stride == 1 && columns.from_stride == 0) {
      std::fill_n(target, columns.size, T(*source));
    } else {
      for (std::int64_t column = 0; column < columns.size; ++column) {
        target[column * columns.to_stride] = source[column * columns.from_stride];
      }
    }
  }
}

}  // namespace

void copy_strided(Threads threads, Dims shape, const Strided& from, const Strided& to) {
  if (std::ranges::find(shape, 0) != shape.end()) {
    return;
  }
  CopyAxes axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    axes.push({shape[axis], from.strides[axis], to.strides[axis]});
  }
  const BlockedCopy copy = cut_into_blocks(axes);
  void (*copy_one)(const std::byte*, std::byte*, CopyAxis, CopyAxis) = nullptr;
  dispatch_size(to.tensor.dtype(), [&]<class T>() { copy_one = copy_block<T>; });

  const auto bytes = static_cast<std::int64_t>(size_of(to.tensor.dtype()));
  const std::int64_t across = divide_rounding_up(copy.columns.size, copy.block_columns);
  const std::int64_t down = divide_rounding_up(copy.rows.size, copy.block_rows);
  const auto copy_blocks = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t block = begin; block < end; ++block) {
      const std::int64_t plane = block / across / down;
      const std::int64_t row = block / across % down * copy.block_rows;
      const std::int64_t column = block % across * copy.block_columns;
      CopyAxis rows = copy.rows;
      CopyAxis columns = copy.columns;
      rows.size = std::min(copy.block_rows, rows.size - row);
      columns.size = std::min(copy.block_columns, columns.size - column);
      const std::int64_t source = from.first + (row * rows.from_stride) +
                                  (column * columns.from_stride) +
                                  offset_of(plane, copy.planes.sizes, copy.planes.from_strides);
      const std::int64_t target = to.first + (row * rows.to_stride) + (column * columns.to_stride) +
                                  offset_of(plane, copy.planes.sizes, copy.planes.to_strides);
      copy_one(from.tensor.bytes() + (source * bytes), to.tensor.bytes() + (target * bytes), rows,
               columns);
    }
  };
  threads.parallel_for(element_count(copy.planes.sizes) * down * across,
                       grain_for(copy.block_rows * copy.block_columns), copy_blocks);
}

}  // namespace opdock::ops
