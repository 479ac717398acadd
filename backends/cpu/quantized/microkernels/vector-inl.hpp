// The vector types of a target with `lanes` lanes. Like every -inl file here, this is compiled once
// for each target.

using Ints = std::int32_t __attribute__((vector_size(4 * lanes)));
using Floats = float __attribute__((vector_size(4 * lanes)));
using Bytes = std::uint8_t __attribute__((vector_size(lanes)));

template <class Vector>
[[gnu::always_inline]] inline Vector load(const void* from) {
  Vector values;
  std::memcpy(&values, from, sizeof(values));
  return values;
}

/// The lanes beyond `count` are zero.
template <class Vector, class T>
[[gnu::always_inline]] inline Vector load(const T* from, Index count) {
  if (count >= lanes) [[likely]] {
    return load<Vector>(from);
  }
  T buffer[lanes] = {};
  std::memcpy(buffer, from, count * sizeof(T));
  return load<Vector>(buffer);
}

template <class Vector, class T>
[[gnu::always_inline]] inline void store(Vector values, T* to, Index count = lanes) {
  if (count >= lanes) [[likely]] {
    std::memcpy(to, &values, sizeof(values));
    return;
  }
  const Vector buffer = values;
  std::memcpy(to, &buffer, count * sizeof(T));
}

[[gnu::always_inline]] inline Floats splat(float value) { return value - Floats{}; }
[[gnu::always_inline]] inline Floats to_floats(Ints values) {
  return __builtin_convertvector(values, Floats);
}
