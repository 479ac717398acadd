// The vector types of a target with `lanes` lanes. Like every -inl file here, this is compiled once
// for each target.

inline constexpr Index vector_bytes = 4 * lanes;
/// x86 interleaves and packs within blocks of this many bytes.
inline constexpr Index block_bytes = 16;

using Ints = std::int32_t __attribute__((vector_size(vector_bytes)));
using Floats = float __attribute__((vector_size(vector_bytes)));
using Shorts = std::int16_t __attribute__((vector_size(vector_bytes)));
using Bytes = std::uint8_t __attribute__((vector_size(vector_bytes)));
/// A byte for each lane of Ints.
using LaneBytes = std::uint8_t __attribute__((vector_size(lanes)));

/// Each target defines these two, for fewer bytes than a vector has. The rest is loaded as zeros.
[[gnu::always_inline]] inline Bytes load_part(const void* from, Index bytes);
[[gnu::always_inline]] inline void store_part(Bytes values, void* to, Index bytes);

template <class Vector>
[[gnu::always_inline]] inline Vector load(const void* from) {
  Vector values;
  std::memcpy(&values, from, sizeof(values));
  return values;
}

/// The elements beyond `count` are zero.
template <class Vector, class T>
[[gnu::always_inline]] inline Vector load(const T* from, Index count) {
  constexpr Index size = sizeof(T);
  if (count >= vector_bytes / size) [[likely]] {
    return load<Vector>(from);
  }
  return reinterpret_cast<Vector>(load_part(from, count * size));
}

template <class Vector, class T>
[[gnu::always_inline]] inline void store(Vector values, T* to, Index count = vector_bytes) {
  constexpr Index size = sizeof(T);
  if (count >= vector_bytes / size) [[likely]] {
    std::memcpy(to, &values, sizeof(values));
  } else {
    store_part(reinterpret_cast<Bytes>(values), to, count * size);
  }
}

/// Stores the bytes of a row of a tile, which usually fill its vectors.
template <Index Vectors>
[[gnu::always_inline]] inline void store_row(Bytes values, std::uint8_t* to, Index count) {
  if ((Vectors != 3 || lanes == 4) && count == Vectors * lanes) [[likely]] {
    std::memcpy(to, &values, Vectors * lanes);
  } else {
    store_part(values, to, count);
  }
}

/// Copies fewer bytes than a vector has. A call of memcpy would spill the caller's registers.
[[gnu::always_inline]] inline void copy_part(const void* from, Index bytes, void* to) {
  Index done = 0;
#pragma GCC unroll 6
  for (Index piece = vector_bytes / 2; piece > 0; piece /= 2) {
    if ((bytes & piece) != 0) {
      std::memcpy(static_cast<std::byte*>(to) + done, static_cast<const std::byte*>(from) + done,
                  piece);
      done += piece;
    }
  }
}

[[gnu::always_inline]] inline Floats splat(float value) { return value - Floats{}; }
[[gnu::always_inline]] inline Bytes splat_byte(std::int32_t value) {
  return Bytes{} + static_cast<std::uint8_t>(value);
}
[[gnu::always_inline]] inline Floats to_floats(Ints values) {
  return __builtin_convertvector(values, Floats);
}

template <int Half, class Vector, int... Lane>
[[gnu::always_inline]] inline Vector interleave_half(Vector a, Vector b,
                                                     std::integer_sequence<int, Lane...> /*all*/) {
  constexpr int count = sizeof...(Lane);
  constexpr int block = block_bytes * count / vector_bytes;
  return __builtin_shufflevector(
      a, b,
      ((Lane / block * block) + (Half * block / 2) + (Lane % block / 2) + (Lane % 2 * count))...);
}

/// The elements of the first or second half of each block, from `a` and `b` in turn.
template <int Half, class Vector>
[[gnu::always_inline]] inline Vector interleave(Vector a, Vector b) {
  return interleave_half<Half>(a, b, std::make_integer_sequence<int, sizeof(a) / sizeof(a[0])>());
}

/// A 32-bit lane for each position of a vector of bytes. They are in *block order*: block b of
/// vector v has the four positions from 16 b + 4 v on. The targets' `pack` undoes that order.
struct Widened {
  Ints vectors[4];
};

/// Each lane gets the four bytes at its position, lowest first.
[[gnu::always_inline]] inline Widened interleave_four(Bytes a, Bytes b, Bytes c, Bytes d) {
  const auto early_low = reinterpret_cast<Shorts>(interleave<0>(a, b));
  const auto early_high = reinterpret_cast<Shorts>(interleave<0>(c, d));
  const auto late_low = reinterpret_cast<Shorts>(interleave<1>(a, b));
  const auto late_high = reinterpret_cast<Shorts>(interleave<1>(c, d));
  return {{reinterpret_cast<Ints>(interleave<0>(early_low, early_high)),
           reinterpret_cast<Ints>(interleave<1>(early_low, early_high)),
           reinterpret_cast<Ints>(interleave<0>(late_low, late_high)),
           reinterpret_cast<Ints>(interleave<1>(late_low, late_high))}};
}

/// Vector `vector` of the block order of 4 * lanes numbers.
template <class Vector, class T>
[[gnu::always_inline]] inline Vector load_in_block_order(const T* from, Index vector) {
  T numbers[lanes];
#pragma GCC unroll 4
  for (Index block = 0; block < lanes / 4; ++block) {
    std::memcpy(numbers + (4 * block), from + (16 * block) + (4 * vector), block_bytes);
  }
  return load<Vector>(numbers);
}

[[gnu::always_inline]] inline void store_from_block_order(Ints values, Index vector,
                                                          std::int32_t* to) {
  std::int32_t numbers[lanes];
  store(values, numbers);
#pragma GCC unroll 4
  for (Index block = 0; block < lanes / 4; ++block) {
    std::memcpy(to + (16 * block) + (4 * vector), numbers + (4 * block), block_bytes);
  }
}

/// Reads the words as a matrix of so many rows, and transposes it.
template <int Rows, int... Lane>
[[gnu::always_inline]] inline Bytes transpose_words(Bytes bytes,
                                                    std::integer_sequence<int, Lane...> /*all*/) {
  const auto words = reinterpret_cast<Ints>(bytes);
  return reinterpret_cast<Bytes>(
      __builtin_shufflevector(words, words, ((Lane % Rows * (lanes / Rows)) + (Lane / Rows))...));
}

/// Sorts what `pack` made of four vectors that were not in block order, but followed each other.
[[gnu::always_inline]] inline Bytes in_sequence(Bytes packed) {
  return transpose_words<lanes / 4>(packed, std::make_integer_sequence<int, lanes>());
}

/// The inverse, after which `interleave_four` gives vectors that follow each other.
[[gnu::always_inline]] inline Bytes out_of_sequence(Bytes bytes) {
  return transpose_words<4>(bytes, std::make_integer_sequence<int, lanes>());
}
