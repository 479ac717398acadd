#include "strided_copy.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <opdock/kernels/copy_runs.hpp>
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
    append(merged);
  }

  void append(const CopyAxis& axis) {
    sizes.push_back(axis.size);
    from_strides.push_back(axis.from_stride);
    to_strides.push_back(axis.to_stride);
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

/// Copies `count` elements, which are `Step` elements apart in the source, to a run.
template <std::int64_t Size, std::int64_t Step>
void copy_stepping(const std::byte* __restrict from, std::byte* __restrict to, std::int64_t count) {
  for (std::int64_t index = 0; index < count; ++index) {
    std::memcpy(to + (index * Size), from + (index * Step * Size), Size);
  }
}

template <std::int64_t Size>
void fill_run(const std::byte* value, std::byte* to, std::int64_t count) {
  constexpr std::int64_t vector_bytes = 16;
  constexpr std::int64_t long_run_bytes = 256;
  const std::int64_t bytes = count * Size;
  if (bytes >= long_run_bytes && std::count(value, value + Size, *value) == Size) {
    std::fill_n(to, bytes, *value);
    return;
  }
  std::array<std::byte, vector_bytes> pattern;
  copy_stepping<Size, 0>(value, pattern.data(), vector_bytes / Size);
  if (bytes < vector_bytes) {
    copy_stepping<Size, 0>(pattern.data(), to, count);
    return;
  }
#pragma GCC unroll 4
  for (std::int64_t done = 0; done < bytes - vector_bytes; done += vector_bytes) {
    std::memcpy(to + done, pattern.data(), vector_bytes);
  }
  std::memcpy(to + bytes - vector_bytes, pattern.data(), vector_bytes);
}

template <class T>
void copy_block(const std::byte* from, std::byte* to, CopyAxis rows, CopyAxis columns) {
  constexpr std::int64_t size = sizeof(T);
  constexpr std::int64_t short_row = 4;
  const bool writes_runs = columns.to_stride == 1;
  if (writes_runs && columns.from_stride == 1) {
    copy_runs(from, rows.from_stride * size, to, rows.to_stride * size, rows.size,
              columns.size * size);
    return;
  }
  if (writes_runs && rows.from_stride == 1 &&
      (columns.from_stride != 0 || columns.size < short_row)) {
    transpose_block(reinterpret_cast<const T*>(from), columns.from_stride, reinterpret_cast<T*>(to),
                    rows.to_stride, rows.size, columns.size);
    return;
  }
  if (columns.size < std::min(short_row, rows.size)) {
    std::swap(rows, columns);
  }
  for (std::int64_t row = 0; row < rows.size; ++row) {
    const std::byte* source = from + (row * rows.from_stride * size);
    std::byte* target = to + (row * rows.to_stride * size);
    if (columns.to_stride == 1 && columns.from_stride == 0) {
      fill_run<size>(source, target, columns.size);
    } else if (columns.to_stride == 1 && columns.from_stride == 2) {
      copy_stepping<size, 2>(source, target, columns.size);
    } else if (columns.to_stride == 1 && columns.from_stride == -1) {
      copy_stepping<size, -1>(source, target, columns.size);
    } else {
#pragma GCC unroll 4
      for (std::int64_t column = 0; column < columns.size; ++column) {
        std::memcpy(target + (column * columns.to_stride * size),
                    source + (column * columns.from_stride * size), size);
      }
    }
  }
}

/// A copy as a stack of planes, each cut into blocks.
class BlockedCopy {
 public:
  BlockedCopy(const CopyAxes& axes, DType dtype)
      : blocks_(axes), bytes_(static_cast<std::int64_t>(size_of(dtype))) {
    dispatch_size(dtype, [&]<class T>() { copy_block_ = copy_block<T>; });
    columns_ = blocks_.take_last();
    const Shape& strides = blocks_.from_strides;
    const auto dense = static_cast<std::size_t>(std::ranges::find(strides, 1) - strides.begin());
    if (std::abs(columns_.from_stride) > 1 && dense < strides.size()) {
      rows_ = blocks_.take(dense);
      choose_transposed_block();
    } else {
      constexpr std::int64_t block_bytes = 16384;
      rows_ = blocks_.take_last();
      // Where a row is one run, memcpy does best on a long one.
      width_ = std::min(columns_.size, 8 * block_bytes / bytes_);
      height_ = std::clamp<std::int64_t>(block_bytes / bytes_ / width_, 1, rows_.size);
    }
    blocks_.append(cut(rows_, height_));
    blocks_.append(cut(columns_, width_));
  }

  std::int64_t block_count() const { return element_count(blocks_.sizes); }
  /// In elements of four bytes, and with the cost of starting each row.
  std::int64_t block_cost() const { return height_ * (1 + (width_ * bytes_ / 4)); }

  void run(const std::byte* from, std::byte* to, std::int64_t begin, std::int64_t end) const {
    const std::size_t rank = blocks_.sizes.size();
    const std::int64_t* sizes = blocks_.sizes.data();
    const std::int64_t* from_strides = blocks_.from_strides.data();
    const std::int64_t* to_strides = blocks_.to_strides.data();
    Shape position = blocks_.sizes;
    std::int64_t* index = position.data();
    for (std::int64_t axis = std::ssize(position), rest = begin; axis-- > 0; rest /= sizes[axis]) {
      index[axis] = rest % sizes[axis];
    }
    std::int64_t source = offset_of(begin, blocks_.sizes, blocks_.from_strides);
    std::int64_t target = offset_of(begin, blocks_.sizes, blocks_.to_strides);
    for (std::int64_t block = begin; block < end; ++block) {
      CopyAxis rows = rows_;
      CopyAxis columns = columns_;
      rows.size = std::min(height_, rows.size - (index[rank - 2] * height_));
      columns.size = std::min(width_, columns.size - (index[rank - 1] * width_));
      copy_block_(from + (source * bytes_), to + (target * bytes_), rows, columns);
      for (std::size_t axis = rank; axis-- > 0; index[axis] = 0) {
        const std::int64_t steps = ++index[axis] < sizes[axis] ? 1 : 1 - sizes[axis];
        source += steps * from_strides[axis];
        target += steps * to_strides[axis];
        if (steps == 1) {
          break;
        }
      }
    }
  }

 private:
  static CopyAxis cut(const CopyAxis& axis, std::int64_t length) {
    return {divide_rounding_up(axis.size, length), axis.from_stride * length,
            axis.to_stride * length};
  }

  /// A block's lines of source and target all stay in the L1 cache. Lines that lie a large power
  /// of 2 apart compete for one set of it, so a block has fewer of those.
  void choose_transposed_block() {
    const std::int64_t side = std::max<std::int64_t>(128 / bytes_, 16);
    const auto competes = [&](std::int64_t stride) { return stride * bytes_ % 1024 == 0; };
    width_ = side;
    if (competes(columns_.from_stride) != competes(rows_.to_stride)) {
      width_ = competes(columns_.from_stride) ? side / 2 : side * 2;
    }
    const std::int64_t area = side * side;
    width_ = evened(columns_.size, std::max(width_, area / rows_.size));
    height_ = evened(rows_.size, area / std::min(width_, area));
  }

  /// A length of whole SIMD tiles near `wanted`, which leaves no sliver at the end of a short axis.
  static std::int64_t evened(std::int64_t size, std::int64_t wanted) {
    constexpr std::int64_t tile = 16;
    return size < 2 * wanted ? size : std::min(size, divide_rounding_up(wanted, tile) * tile);
  }

  /// The planes, and then the blocks down and across each.
  CopyAxes blocks_;
  std::int64_t bytes_;
  void (*copy_block_)(const std::byte*, std::byte*, CopyAxis, CopyAxis) = nullptr;
  CopyAxis rows_;
  CopyAxis columns_;
  std::int64_t height_ = 1;
  std::int64_t width_ = 1;
};

}  // namespace

void copy_strided(Threads threads, Dims shape, const Strided& from, const Strided& to) {
  if (std::ranges::find(shape, 0) != shape.end()) {
    return;
  }
  CopyAxes axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    axes.push({shape[axis], from.strides[axis], to.strides[axis]});
  }
  const BlockedCopy copy(axes, to.tensor.dtype());
  const auto bytes = static_cast<std::int64_t>(size_of(to.tensor.dtype()));
  const std::byte* source = from.tensor.bytes() + (from.first * bytes);
  std::byte* target = to.tensor.bytes() + (to.first * bytes);
  threads.parallel_for(
      copy.block_count(), grain_for(copy.block_cost()),
      [&](std::int64_t begin, std::int64_t end) { copy.run(source, target, begin, end); });
}

}  // namespace opdock::ops
