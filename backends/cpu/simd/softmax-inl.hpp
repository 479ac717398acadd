// Softmax and log-softmax along rows and down columns.

/// Adds up e^(x - largest) in each lane. For the logarithm it counts the ones of the largest
/// elements apart, since the rest may be too small to change them and is then the whole result.
template <bool Logarithm>
struct WeightSum {
  /// An implicit constructor would be compiled for the baseline.
  HWY_INLINE explicit WeightSum(Floats zero = splat(0.0F))
      : ones(zero), rest(zero), total(zero), error(zero) {}

  HWY_INLINE Floats add(Floats shifted) {
    const Floats weights = exp_of_negative(shifted);
    if constexpr (Logarithm) {
      const auto is_largest = hn::Eq(shifted, splat(0.0F));
      ones += hn::IfThenElseZero(is_largest, splat(1.0F));
      rest += hn::IfThenZeroElse(is_largest, weights);
    } else {
      rest += weights;
    }
    return weights;
  }

  /// After at most `terms_per_block` terms, so that the error does not grow with their number.
  HWY_INLINE void end_block() {
    const Floats corrected = rest - error;
    rest = splat(0.0F);
    const Floats sum = total + corrected;
    error = (sum - total) - corrected;
    total = sum;
  }

  static constexpr Index terms_per_block = 64;

  Floats ones;
  Floats rest;
  Floats total;
  Floats error;
};

/// log(ones + rest), for at least one 1, or else a rest that is NaN.
HWY_INLINE Floats logarithm_of_sum(Floats ones, Floats rest) {
  return hn::IfThenElse(hn::IsNaN(rest), rest,
                        hn::Log1p(Tag<float>(), (ones - splat(1.0F)) + rest));
}

/// The last vector of a row, which may be partial, with a weight of 0 beyond the row.
HWY_INLINE Floats load_logits(const float* from, Index count) {
  return first_lanes(load(from, count), count, splat(-std::numeric_limits<float>::infinity()));
}

/// A NaN may be lost here, but it reaches every result through the sum.
HWY_INLINE float largest_logit(const float* x, Index whole, Index length) {
  Floats largest = load_logits(x + whole, length - whole);
  Floats others = largest;
  for (Index done = 0; done < whole; done += lanes) {
    const Floats next = hn::Max(others, load(x + done));
    others = largest;
    largest = next;
  }
  return hn::GetLane(hn::MaxOfLanes(Tag<float>(), hn::Max(largest, others)));
}

/// Each row is one chain of dependent steps, so a batch of rows takes each step together. Their
/// weights wait in whole vectors, since a load stalls on a masked store that it overlaps.
template <bool Logarithm>
void softmax_of_rows(const float* x, Index rows, Index length, float* y) {
  constexpr Index max_batch = 16;
  constexpr Index capacity = 2048;
  constexpr Index block = WeightSum<Logarithm>::terms_per_block * lanes;
  const Index whole = (length - 1) / lanes * lanes;
  const Index batch = std::clamp<Index>(capacity / (whole + lanes), 1, max_batch);
  HWY_ALIGN std::array<float, capacity> kept;
  HWY_ALIGN std::array<float, max_batch * lanes> last_weights;
  std::array<float, max_batch> largest;
  std::array<float, max_batch> ones{};
  std::array<float, max_batch> totals{};
  for (Index first = 0; first < rows; first += batch, x += batch * length, y += batch * length) {
    const Index count = std::min(batch, rows - first);
    float* weights = whole < capacity ? kept.data() : y;
    for (Index row = 0; row < count; ++row) {
      largest[row] = largest_logit(x + (row * length), whole, length);
    }
    for (Index row = 0; row < count; ++row) {
      const float* from = x + (row * length);
      const Floats shift = splat(largest[row]);
      WeightSum<Logarithm> sum;
      store(sum.add(load_logits(from + whole, length - whole) - shift), &last_weights[row * lanes]);
      for (Index done = 0; done < whole;) {
        for (const Index end = std::min(whole, done + block); done < end; done += lanes) {
          const Floats terms = sum.add(load(from + done) - shift);
          if constexpr (!Logarithm) {
            store(terms, weights + (row * whole) + done);
          }
        }
        if (done < whole) {
          sum.end_block();
        }
      }
      totals[row] = sum_of(sum.total + sum.rest);
      ones[row] = Logarithm ? sum_of(sum.ones) : 0;
    }
    for (Index row = 0; row < count; row += lanes) {
      const Floats total = load(&totals[row]);
      store(Logarithm ? logarithm_of_sum(load(&ones[row]), total) : splat(1.0F) / total,
            &totals[row]);
    }
    for (Index row = 0; row < count; ++row) {
      const float* from = Logarithm ? x + (row * length) : weights + (row * whole);
      const auto result = [shift = splat(largest[row]), total = splat(totals[row])](Floats values) {
        return Logarithm ? (values - shift) - total : values * total;
      };
      float* to = y + (row * length);
      for (Index done = 0; done < whole; done += lanes) {
        store(result(load(from + done)), to + done);
      }
      store(
          result(Logarithm ? load(from + whole, length - whole) : load(&last_weights[row * lanes])),
          to + whole, length - whole);
    }
  }
}

/// One vector of columns. A short one is copied, since its rows may compete for one set of the
/// cache. A long one has its weights computed twice.
template <bool Logarithm>
HWY_INLINE void softmax_of_strip(const float* x, Index rows, Index stride, Index count, float* y) {
  constexpr Index max_kept = 256;
  constexpr Index block = WeightSum<Logarithm>::terms_per_block;
  HWY_ALIGN std::array<float, max_kept * lanes> kept;
  const bool keeps = rows <= max_kept;
  const auto read = [&](Index row) {
    return keeps ? load(&kept[row * lanes]) : load(x + (row * stride), count);
  };
  Floats largest = splat(-std::numeric_limits<float>::infinity());
  for (Index row = 0; row < rows; ++row) {
    const Floats logits = load(x + (row * stride), count);
    largest = hn::Max(largest, logits);
    if (keeps) {
      store(logits, &kept[row * lanes]);
    }
  }
  WeightSum<Logarithm> sum;
  for (Index row = 0; row < rows; sum.end_block()) {
    for (const Index end = std::min(rows, row + block); row < end; ++row) {
      const Floats weights = sum.add(read(row) - largest);
      if (!Logarithm && keeps) {
        store(weights, &kept[row * lanes]);
      }
    }
  }
  const Floats total = Logarithm ? logarithm_of_sum(sum.ones, sum.total) : splat(1.0F) / sum.total;
  for (Index row = 0; row < rows; ++row) {
    const Floats values = read(row);
    if constexpr (Logarithm) {
      store((values - largest) - total, y + (row * stride), count);
    } else {
      store((keeps ? values : exp_of_negative(values - largest)) * total, y + (row * stride),
            count);
    }
  }
}

/// Combines the first `count` lanes that are a multiple of `period` apart.
template <class Combine>
HWY_INLINE Floats folded(Floats values, Index count, Index period, Combine combine) {
  std::array<float, lanes> each;
  store(values, each.data());
  for (Index lane = period; lane < count; ++lane) {
    each[lane % period] = combine(each[lane % period], each[lane]);
  }
  for (Index lane = period; lane < count; ++lane) {
    each[lane] = each[lane - period];
  }
  return load(each.data());
}

/// Consecutive rows of which a vector holds several.
template <bool Logarithm>
void softmax_of_narrow_columns(const float* x, Index rows, Index width, float* y) {
  const Index step = lanes / width * width;
  const Index size = rows * width;
  const Index block = WeightSum<Logarithm>::terms_per_block * step;
  const auto read = [&](Index done) {
    return size - done >= lanes ? load(x + done) : load_logits(x + done, size - done);
  };
  Floats largest = read(0);
  for (Index done = step; done < size; done += step) {
    largest = hn::Max(largest, read(done));
  }
  largest = folded(largest, step, width, [](float a, float b) { return std::max(a, b); });
  WeightSum<Logarithm> sum;
  for (Index done = 0; done < size; sum.end_block()) {
    for (const Index end = std::min(size, done + block); done < end; done += step) {
      sum.add(read(done) - largest);
    }
  }
  Floats total = folded(sum.total, step, width, std::plus<>());
  total = Logarithm ? logarithm_of_sum(folded(sum.ones, step, width, std::plus<>()), total)
                    : splat(1.0F) / total;
  for (Index done = 0; done < size; done += step) {
    const Floats shifted = read(done) - largest;
    store(Logarithm ? shifted - total : exp_of_negative(shifted) * total, y + done,
          std::min(step, size - done));
  }
}

template <bool Logarithm>
void softmax_of_columns(const float* x, Index rows, Index stride, Index width, float* y) {
  constexpr Index min_narrow_rows = 64;
  if (stride == width && 2 * width <= lanes && rows >= min_narrow_rows) {
    softmax_of_narrow_columns<Logarithm>(x, rows, width, y);
    return;
  }
  Index column = 0;
  for (; column + lanes <= width; column += lanes) {
    softmax_of_strip<Logarithm>(x + column, rows, stride, lanes, y + column);
  }
  if (column < width) {
    softmax_of_strip<Logarithm>(x + column, rows, stride, width - column, y + column);
  }
}

void softmax_rows(const float* x, Index rows, Index length, bool logarithm, float* y) {
  (logarithm ? softmax_of_rows<true> : softmax_of_rows<false>)(x, rows, length, y);
}

void softmax_columns(const float* x, Index rows, Index stride, Index width, bool logarithm,
                     float* y) {
  (logarithm ? softmax_of_columns<true> : softmax_of_columns<false>)(x, rows, stride, width, y);
}
