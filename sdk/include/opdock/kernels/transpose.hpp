// Transposes a block of elements with the 128-bit SIMD that every target has.
//
// A zip interleaves the two halves of an array of N elements, which moves position p to 2p modulo
// N - 1. So log2(M) zips transpose M rows of any length, and as many unzips undo that.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <utility>

namespace opdock {

namespace detail {

/// `Count` vectors of elements of `Size` bytes, which stay in registers.
template <std::size_t Size, std::size_t Count>
class ShuffledTile {
 public:
  static constexpr std::size_t lanes = 16 / Size;

  /// address_of(index) gives the place of each vector.
  template <class Address>
  [[gnu::always_inline]] void load(const Address& address_of) {
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Count; ++index) {
      std::memcpy(&vectors_[index], address_of(index), sizeof(Vector));
    }
  }

  template <class Address>
  [[gnu::always_inline]] void store(const Address& address_of) const {
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Count; ++index) {
      std::memcpy(static_cast<void*>(address_of(index)), &vectors_[index], sizeof(Vector));
    }
  }

  /// Transposes the tile, seen as a matrix of this many rows and columns. One is a power of 2.
  template <std::size_t Rows, std::size_t Columns>
  [[gnu::always_inline]] void transpose() {
    if constexpr (std::has_single_bit(Rows) && Rows > 1) {
      zip(std::make_index_sequence<lanes>());
      transpose<Rows / 2, 1>();
    } else if constexpr (Columns > 1) {
      unzip(std::make_index_sequence<lanes>());
      transpose<Rows, Columns / 2>();
    }
  }

 private:
  using Elements = std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>;
  using Element = std::tuple_element_t<std::countr_zero(Size), Elements>;
  using Vector [[gnu::vector_size(16)]] = Element;

  template <std::size_t... Lane>
  [[gnu::always_inline]] void zip(std::index_sequence<Lane...> /*lanes*/) {
    const ShuffledTile before = *this;
#pragma GCC unroll 8
    for (std::size_t pair = 0; pair < Count / 2; ++pair) {
      const Vector a = before.vectors_[pair];
      const Vector b = before.vectors_[pair + (Count / 2)];
      vectors_[2 * pair] = __builtin_shufflevector(a, b, ((Lane / 2) + (Lane % 2 * lanes))...);
      vectors_[(2 * pair) + 1] =
          __builtin_shufflevector(a, b, (((lanes + Lane) / 2) + (Lane % 2 * lanes))...);
    }
  }

  template <std::size_t... Lane>
  [[gnu::always_inline]] void unzip(std::index_sequence<Lane...> /*lanes*/) {
    const ShuffledTile before = *this;
#pragma GCC unroll 8
    for (std::size_t pair = 0; pair < Count / 2; ++pair) {
      const Vector a = before.vectors_[2 * pair];
      const Vector b = before.vectors_[(2 * pair) + 1];
      vectors_[pair] = __builtin_shufflevector(a, b, (2 * Lane)...);
      vectors_[pair + (Count / 2)] = __builtin_shufflevector(a, b, ((2 * Lane) + 1)...);
    }
  }

  // NOLINTNEXTLINE(modernize-avoid-c-arrays): as a template's argument, Vector would be a scalar.
  Vector vectors_[Count];
};

/// The arguments of transpose_block. Where a side is no multiple of a tile's, the last two tiles
/// overlap.
template <class T>
struct Transposition {
  static constexpr std::int64_t lanes = 16 / sizeof(T);

  void by_squares() const {
    for (std::int64_t next_row = 0; next_row < rows; next_row += lanes) {
      const std::int64_t row = std::min(next_row, rows - lanes);
      for (std::int64_t next_column = 0; next_column < columns; next_column += lanes) {
        const std::int64_t column = std::min(next_column, columns - lanes);
        const T* source = from + (column * from_stride) + row;
        T* target = to + (row * to_stride) + column;
        ShuffledTile<sizeof(T), lanes> tile;
        tile.load([source, step = from_stride](auto index) { return source + (index * step); });
        tile.template transpose<lanes, lanes>();
        tile.store([target, step = to_stride](auto index) { return target + (index * step); });
      }
    }
  }

  /// From pixels of a few channels to planes, or the other way, two vectors of each at a time.
  template <std::size_t Channels>
  bool by_pixels() const {
    constexpr std::int64_t pixels = 2 * lanes;
    const auto packed = [](auto* first) { return [=](auto at) { return first + (at * lanes); }; };
    const auto planar = [](auto* first, std::int64_t stride) {
      return [=](auto at) { return first + (at / 2 * stride) + (at % 2 * lanes); };
    };
    ShuffledTile<sizeof(T), 2 * Channels> tile;
    if (rows == Channels && from_stride == Channels && columns >= pixels) {
      for (std::int64_t next = 0; next < columns; next += pixels) {
        const std::int64_t pixel = std::min(next, columns - pixels);
        tile.load(packed(from + (pixel * Channels)));
        tile.template transpose<pixels, Channels>();
        tile.store(planar(to + pixel, to_stride));
      }
      return true;
    }
    if (columns == Channels && to_stride == Channels && rows >= pixels) {
      for (std::int64_t next = 0; next < rows; next += pixels) {
        const std::int64_t pixel = std::min(next, rows - pixels);
        tile.load(planar(from + pixel, from_stride));
        tile.template transpose<Channels, pixels>();
        tile.store(packed(to + (pixel * Channels)));
      }
      return true;
    }
    return false;
  }

  /// The inner loop goes along the longer side.
  void by_elements() const {
    for (std::int64_t row = 0; rows <= columns && row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        to[(row * to_stride) + column] = from[(column * from_stride) + row];
      }
    }
    for (std::int64_t column = 0; rows > columns && column < columns; ++column) {
      for (std::int64_t row = 0; row < rows; ++row) {
        to[(row * to_stride) + column] = from[(column * from_stride) + row];
      }
    }
  }

  const T* from;
  std::int64_t from_stride;
  T* to;
  std::int64_t to_stride;
  std::int64_t rows;
  std::int64_t columns;
};

}  // namespace detail

/// to[row * to_stride + column] = from[column * from_stride + row]. The two must not overlap. It
/// reads across all columns for a few rows at a time, so cut a large matrix into blocks.
template <class T>
[[gnu::flatten]] void transpose_block(const T* from, std::int64_t from_stride, T* to,
                                      std::int64_t to_stride, std::int64_t rows,
                                      std::int64_t columns) {
  const detail::Transposition<T> block{from, from_stride, to, to_stride, rows, columns};
  if constexpr (sizeof(T) <= 8) {
    if (std::min(rows, columns) >= block.lanes) {
      block.by_squares();
      return;
    }
    if constexpr (sizeof(T) <= 4) {
      if (block.template by_pixels<2>() || block.template by_pixels<3>()) {
        return;
      }
    }
    if constexpr (sizeof(T) <= 2) {
      if (block.template by_pixels<4>()) {
        return;
      }
    }
  }
  block.by_elements();
}

}  // namespace opdock
