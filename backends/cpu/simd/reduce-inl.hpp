// Sum, max and min along rows and down columns. A sum stays in its own type for a short block and
// then moves to a double, so its error does not grow with its length.

template <Reduction Kind, class V>
HWY_INLINE V combine(V x, V y) {
  if constexpr (Kind == Reduction::sum) {
    return x + y;
  } else if constexpr (Kind == Reduction::max) {
    return larger(x, y);
  } else {
    return smaller(x, y);
  }
}

template <Reduction Kind, class T>
HWY_INLINE T combine_scalars(T x, std::type_identity_t<T> y) {
  if constexpr (Kind == Reduction::sum) {
    return x + y;
  } else {
    return std::isnan(y) || (Kind == Reduction::max ? y > x : y < x) ? y : x;
  }
}

template <Reduction Kind, class T>
HWY_INLINE T across_lanes(Vector<T> values) {
  const Tag<T> tag;
  if constexpr (Kind == Reduction::sum) {
    return sum_of(values);
  } else {
    if constexpr (std::is_floating_point_v<T>) {
      if (!hn::AllFalse(tag, hn::IsNaN(values))) {
        return std::numeric_limits<T>::quiet_NaN();
      }
    }
    return hn::GetLane(Kind == Reduction::max ? hn::MaxOfLanes(tag, values)
                                              : hn::MinOfLanes(tag, values));
  }
}

template <Reduction Kind, class T>
HWY_INLINE T reduce_block(const T* x, Index length) {
  constexpr Index step = lanes_of<T>;
  const Vector<T> neutral = splat(neutral_of<T>(Kind));
  Vector<T> parts[4] = {neutral, neutral, neutral, neutral};
  Index done = 0;
  for (; done + (4 * step) <= length; done += 4 * step) {
#pragma GCC unroll 4
    for (Index part = 0; part < 4; ++part) {
      fetch_ahead(x + done + (part * step));
      parts[part] = combine<Kind>(parts[part], load(x + done + (part * step)));
    }
  }
  Vector<T> result =
      combine<Kind>(combine<Kind>(parts[0], parts[1]), combine<Kind>(parts[2], parts[3]));
  for (; done < length; done += step) {
    const Index count = std::min(step, length - done);
    result = combine<Kind>(result, first_lanes(load(x + done, count), count, neutral));
  }
  return across_lanes<Kind, T>(result);
}

template <Reduction Kind, class T>
void reduce_rows(const T* x, Index rows, Index length, Total<T>* results) {
  constexpr Index block = 64 * lanes_of<T>;
  for (Index row = 0; row < rows; ++row, x += length) {
    auto result = neutral_of<Total<T>>(Kind);
    for (Index done = 0; done < length; done += block) {
      result = combine_scalars<Kind>(result,
                                     reduce_block<Kind>(x + done, std::min(block, length - done)));
    }
    results[row] = result;
  }
}

/// Takes 16 rows at a time: few enough streams for the prefetcher, and few passes over `results`.
template <Reduction Kind, class T>
void reduce_columns(const T* x, Index rows, Index stride, Index width, Total<T>* results) {
  constexpr Index step = lanes_of<T>;
  constexpr Index block = 16;
  constexpr Index chunk = 512;
  std::array<T, chunk> partial;
  for (Index first = 0; first < rows; first += block) {
    const Index count = std::min(block, rows - first);
    for (Index start = 0; start < width; start += chunk) {
      const Index length = std::min(chunk, width - start);
      for (Index column = 0; column < length; column += step) {
        const T* from = x + (first * stride) + start + column;
        Vector<T> result = load(from, length - column);
        for (Index row = 1; row < count; ++row) {
          result = combine<Kind>(result, load(from + (row * stride), length - column));
        }
        store(result, partial.data() + column);
      }
      for (Index column = 0; column < length; ++column) {
        results[start + column] = combine_scalars<Kind>(results[start + column], partial[column]);
      }
    }
  }
}

template <class T>
Index find_first(const T* x, Index length, T value) {
  for (Index done = 0; done < length; done += lanes_of<T>) {
    const auto equal = hn::Eq(load(x + done, length - done), splat(value));
    if (const Index lane = hn::FindFirstTrue(Tag<T>(), equal); lane >= 0) {
      return done + lane;
    }
  }
  return 0;
}

/// From the last row up, so that the first match is written last.
template <class T>
void find_in_columns(const T* x, Index rows, Index stride, Index width, const T* values, T* found) {
  std::fill_n(found, width, T{0});
  for (Index row = rows; row-- > 0;) {
    const Vector<T> position = splat(static_cast<T>(row));
    for (Index column = 0; column < width; column += lanes_of<T>) {
      const Index count = width - column;
      const auto equal =
          hn::Eq(load(x + (row * stride) + column, count), load(values + column, count));
      store(hn::IfThenElse(equal, position, load(found + column, count)), found + column, count);
    }
  }
}

template <class T>
void list_reductions(ElementKernels<T>& kernels) {
  kernels.rows = {reduce_rows<Reduction::sum, T>, reduce_rows<Reduction::max, T>,
                  reduce_rows<Reduction::min, T>};
  kernels.columns = {reduce_columns<Reduction::sum, T>, reduce_columns<Reduction::max, T>,
                     reduce_columns<Reduction::min, T>};
  if constexpr (std::is_floating_point_v<T>) {
    kernels.find = find_first<T>;
    kernels.find_in_columns = find_in_columns<T>;
  }
}
