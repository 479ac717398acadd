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
    const T better = (Kind == Reduction::max ? y > x : y < x) ? y : x;
    return std::isnan(y) ? y : better;
  }
}

template <class T>
HWY_INLINE T sum_of_block(const T* x, Index length) {
  constexpr Index step = lanes_of<T>;
  const Vector<T> zero = splat(T{0});
  Vector<T> parts[4] = {zero, zero, zero, zero};
  Index done = 0;
  for (; done + (4 * step) <= length; done += 4 * step) {
#pragma GCC unroll 4
    for (Index part = 0; part < 4; ++part) {
      fetch_ahead(x + done + (part * step));
      parts[part] += load(x + done + (part * step));
    }
  }
  Vector<T> result = (parts[0] + parts[1]) + (parts[2] + parts[3]);
  for (; done + step <= length; done += step) {
    result += load(x + done);
  }
  return sum_of(done < length ? result + load(x + done, length - done) : result);
}

/// Two vectors at a time, of which the last ones overlap. NaN is looked for on the side.
template <Reduction Kind, class T>
HWY_INLINE T extreme_of_row(const T* x, Index length) {
  constexpr Index step = lanes_of<T>;
  const Tag<T> tag;
  const auto better = [](Vector<T> first, Vector<T> second) {
    return Kind == Reduction::max ? hn::Max(first, second) : hn::Min(first, second);
  };
  const Index last = std::max<Index>(length - step, 0);
  Vector<T> best = length >= step
                       ? load(x + last)
                       : first_lanes(load(x, length), length, splat(neutral_of<T>(Kind)));
  auto are_numbers = hn::Eq(best, best);
  for (Index done = 0; done < last; done += 2 * step) {
    fetch_ahead(x + done);
    const Vector<T> first = load(x + done);
    const Vector<T> second = load(x + std::min(done + step, last));
    best = better(best, better(first, second));
    are_numbers = hn::And(are_numbers, hn::And(hn::Eq(first, first), hn::Eq(second, second)));
  }
  if (std::is_floating_point_v<T> && !hn::AllTrue(tag, are_numbers)) {
    return std::numeric_limits<T>::quiet_NaN();
  }
  return hn::GetLane(Kind == Reduction::max ? hn::MaxOfLanes(tag, best)
                                            : hn::MinOfLanes(tag, best));
}

template <Reduction Kind, class T>
void reduce_rows(const T* x, Index rows, Index length, Total<T>* results) {
  constexpr Index block = 64 * lanes_of<T>;
  for (Index row = 0; row < rows; ++row, x += length) {
    if constexpr (Kind == Reduction::sum) {
      Total<T> result = 0;
      for (Index done = 0; done < length; done += block) {
        result += sum_of_block(x + done, std::min(block, length - done));
      }
      results[row] = result;
    } else {
      results[row] = extreme_of_row<Kind>(x, length);
    }
  }
}

/// Combines some rows into `Count` vectors of `partial`, of which the last may be partial.
template <Reduction Kind, Index Count, class T>
HWY_INLINE void reduce_strip(const T* x, Index rows, Index stride, Index last, T* partial) {
  constexpr Index step = lanes_of<T>;
  Vector<T> results[Count];
#pragma GCC unroll 4
  for (Index part = 0; part < Count; ++part) {
    results[part] = splat(neutral_of<T>(Kind));
  }
  for (Index row = 0; row < rows; ++row, x += stride) {
#pragma GCC unroll 4
    for (Index part = 0; part < Count; ++part) {
      results[part] = combine<Kind>(results[part], load(x + (part * step), last));
    }
  }
#pragma GCC unroll 4
  for (Index part = 0; part < Count; ++part) {
    store(combine<Kind>(load(partial + (part * step)), results[part]), partial + (part * step));
  }
}

/// Takes 8 rows at a time, which are few enough streams for the prefetcher.
template <Reduction Kind, class T>
void reduce_columns(const T* x, Index rows, Index stride, Index width, Total<T>* results) {
  constexpr Index step = lanes_of<T>;
  constexpr Index streams = 8;
  constexpr Index block = 16 * streams;
  constexpr Index chunk = 1024;
  HWY_ALIGN std::array<T, chunk> partial;
  for (Index start = 0; start < width; start += chunk) {
    const Index length = std::min(chunk, width - start);
    for (Index row = 0; row < rows;) {
      for (Index column = 0; column < length; column += step) {
        store(splat(neutral_of<T>(Kind)), &partial[column]);
      }
      for (const Index end = std::min(rows, row + block); row < end; row += streams) {
        const T* from = x + (row * stride) + start;
        const Index count = std::min(streams, end - row);
        Index column = 0;
        for (; column + (4 * step) <= length; column += 4 * step) {
          reduce_strip<Kind, 4>(from + column, count, stride, step, &partial[column]);
        }
        for (; column < length; column += step) {
          reduce_strip<Kind, 1>(from + column, count, stride, length - column, &partial[column]);
        }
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
  constexpr Index streams = 8;
  std::fill_n(found, width, T{0});
  for (Index end = rows; end > 0; end -= streams) {
    for (Index column = 0; column < width; column += lanes_of<T>) {
      const Index count = width - column;
      const Vector<T> wanted = load(values + column, count);
      Vector<T> positions = load(found + column, count);
      for (Index row = end; row-- > std::max<Index>(end - streams, 0);) {
        const auto equal = hn::Eq(load(x + (row * stride) + column, count), wanted);
        positions = hn::IfThenElse(equal, splat(static_cast<T>(row)), positions);
      }
      store(positions, found + column, count);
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
