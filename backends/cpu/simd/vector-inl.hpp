// Vector helpers: partial loads and stores at the end of a row, prefetches, and min and max that
// keep NaN. Like every -inl file, this is compiled once for each instruction set.

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr Index lanes_of = static_cast<Index>(hn::MaxLanes(Tag<T>()));

using Floats = Vector<float>;
constexpr Index lanes = lanes_of<float>;

// Highway promises masked access that stays inside the row only for AVX-512. AVX2's VMASKMOV is
// specified not to fault on masked lanes either.
constexpr bool has_masked_access = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <class T>
HWY_INLINE void store(Vector<T> values, T* to) {
  hn::StoreU(values, Tag<T>(), to);
}

/// The lanes beyond `count` are zero.
template <class T>
HWY_INLINE Vector<T> load(const T* from, Index count) {
  if (count >= lanes_of<T>) {
    return load(from);
  }
  if constexpr (has_masked_access) {
    return hn::MaskedLoad(hn::FirstN(Tag<T>(), count), Tag<T>(), from);
  } else {
    std::array<T, lanes_of<T>> buffer{};
    std::copy_n(from, count, buffer.begin());
    return load(buffer.data());
  }
}

template <class T>
HWY_INLINE void store(Vector<T> values, T* to, Index count) {
  if (count >= lanes_of<T>) {
    store(values, to);
  } else if constexpr (has_masked_access) {
    hn::BlendedStore(values, hn::FirstN(Tag<T>(), count), Tag<T>(), to);
  } else {
    std::array<T, lanes_of<T>> buffer;
    store(values, buffer.data());
    std::copy_n(buffer.begin(), count, to);
  }
}

/// The hardware's prefetcher stops at each page, and alone does not keep one core's loads busy.
template <class T>
HWY_INLINE void fetch_ahead(const T* stream) {
  constexpr std::uintptr_t distance = 2048;
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(stream) + distance;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie beyond the array.
  __builtin_prefetch(reinterpret_cast<const void*>(ahead));
}

/// Hides a value from the optimiser, which would otherwise work out every address of an unrolled
/// loop beforehand, and keep them on the stack.
template <class T>
HWY_INLINE T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Stores that miss the L1 cache wait for each other, where prefetches do not.
HWY_INLINE void fetch_vector(const float* vector, Index position = 0) {
  if (position * lanes % 16 == 0) {
    __builtin_prefetch(vector + (position * lanes));
  }
}

/// How many elements come before the first aligned vector: a store across two cache lines costs
/// two.
template <class T>
HWY_INLINE Index lead_in(const T* to, Index count) {
  const std::uintptr_t bytes = -reinterpret_cast<std::uintptr_t>(to) % sizeof(Vector<T>);
  return std::min(count, static_cast<Index>(bytes / sizeof(T)));
}

/// `values` in the first `count` lanes, and `rest` in the others.
template <class V>
HWY_INLINE V first_lanes(V values, Index count, V rest) {
  return hn::IfThenElse(hn::FirstN(hn::DFromV<V>(), count), values, rest);
}

/// x, or the limit where x is beyond it. NaN in x stays.
template <class V>
HWY_INLINE V at_least(V x, V limit) {
  // x86's maximum gives its second operand when either is NaN.
  return has_masked_access ? hn::Max(limit, x) : hn::IfThenElse(hn::Lt(x, limit), limit, x);
}

template <class V>
HWY_INLINE V at_most(V x, V limit) {
  return has_masked_access ? hn::Min(limit, x) : hn::IfThenElse(hn::Gt(x, limit), limit, x);
}

/// NaN if either is.
template <class V>
HWY_INLINE V larger(V x, V y) {
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return hn::Max(x, y);
  } else {
    return hn::IfThenElse(hn::IsNaN(y), y, at_least(x, y));
  }
}

template <class V>
HWY_INLINE V smaller(V x, V y) {
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return hn::Min(x, y);
  } else {
    return hn::IfThenElse(hn::IsNaN(y), y, at_most(x, y));
  }
}

template <class V>
HWY_INLINE auto sum_of(V values) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), values));
}
