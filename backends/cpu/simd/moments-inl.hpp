// The statistics of normalisation layers, and the affine maps that apply them.

/// Calls step(position, count) on each vector of a row. Only the last can be partial.
template <class Step>
HWY_INLINE void for_each_vector(Index length, const Step& step) {
  Index done = 0;
  for (; done + lanes <= length; done += lanes) {
    step(done, lanes);
  }
  if (done < length) {
    step(done, length - done);
  }
}

/// Writes one row, from normalized(x).
template <class Normalized>
HWY_INLINE void write_normalized(const NormRows& job, Index row, const Normalized& normalized) {
  const float* from = job.x + (row * job.length);
  float* to = job.y + (row * job.length);
  for_each_vector(job.length, [&](Index done, Index count) {
    Floats result = normalized(load(from + done, count));
    result = job.scale != nullptr ? result * load(job.scale + done, count) : result;
    store(job.bias != nullptr ? result + load(job.bias + done, count) : result, to + done, count);
  });
}

/// Each row is one chain of dependent steps, so a batch of rows takes each step together.
constexpr Index max_norm_batch = 16;

HWY_INLINE Index norm_batch(Index length) {
  constexpr Index cached_elements = 4096;
  return std::clamp<Index>(cached_elements / length, 1, max_norm_batch);
}

/// As layer_norm_row, to which it leaves long rows and those that need doubles.
void layer_norm_rows(const NormRows& given) {
  const NormRows job = given;
  const Index length = job.length;
  const auto alone = [&](Index row) {
    layer_norm_row(job.x + (row * length), job.scale, job.bias, job.epsilon, length,
                   job.y + (row * length));
  };
  if (length > summed_block) {
    for (Index row = 0; row < job.rows; ++row) {
      alone(row);
    }
    return;
  }
  const Index batch = norm_batch(length);
  const float share = 1 / static_cast<float>(length);
  std::array<float, max_norm_batch> means;
  std::array<float, max_norm_batch> corrections{};
  std::array<float, max_norm_batch> variances{};
  std::array<float, max_norm_batch> factors;
  for (Index first = 0; first < job.rows; first += batch) {
    const Index rows = std::min(batch, job.rows - first);
    for (Index row = 0; row < rows; ++row) {
      const float* from = job.x + ((first + row) * length);
      Floats sum = splat(0.0F);
      for_each_vector(length, [&](Index done, Index count) { sum += load(from + done, count); });
      means[row] = sum_of(sum) * share;
    }
    for (Index row = 0; row < rows; ++row) {
      const float* from = job.x + ((first + row) * length);
      const Floats mean = splat(means[row]);
      Floats sum = splat(0.0F);
      Floats squares = sum;
      for_each_vector(length, [&](Index done, Index count) {
        Floats deviation = load(from + done, count) - mean;
        deviation = count == lanes ? deviation : first_lanes(deviation, count, splat(0.0F));
        sum += deviation;
        squares = hn::MulAdd(deviation, deviation, squares);
      });
      corrections[row] = sum_of(sum) / static_cast<float>(length);
      variances[row] = sum_of(squares) * share;
    }
    for (Index row = 0; row < rows; row += lanes) {
      const Floats correction = load(&corrections[row]);
      const Floats variance = hn::NegMulAdd(correction, correction, load(&variances[row]));
      store(splat(1.0F) / hn::Sqrt(variance + splat(job.epsilon)), &factors[row]);
    }
    for (Index row = 0; row < rows; ++row) {
      constexpr float max_factor = 1e15F;
      const bool cancels = 2 * corrections[row] * corrections[row] > variances[row];
      if (!(factors[row] > 0 && factors[row] < max_factor) || cancels) {
        alone(first + row);
        continue;
      }
      const Floats mean = splat(means[row]);
      const Floats correction = splat(corrections[row]);
      const Floats factor = splat(factors[row]);
      write_normalized(job, first + row,
                       [&](Floats x) { return (x - mean - correction) * factor; });
    }
  }
}

/// The squares are floats, as in the ops that this replaces.
void rms_norm_rows(const NormRows& given) {
  const NormRows job = given;
  const Index batch = norm_batch(job.length);
  std::array<float, max_norm_batch> factors;
  for (Index first = 0; first < job.rows; first += batch) {
    const Index rows = std::min(batch, job.rows - first);
    for (Index row = 0; row < rows; ++row) {
      double total = 0;
      for (Index start = 0; start < job.length; start += summed_block) {
        const float* from = job.x + ((first + row) * job.length) + start;
        Floats squares = splat(0.0F);
        Floats others = squares;
        for_each_vector(std::min(summed_block, job.length - start), [&](Index done, Index count) {
          const Floats x = load(from + done, count);
          const Floats next = hn::MulAdd(x, x, others);
          others = squares;
          squares = next;
        });
        total += sum_of(squares + others);
      }
      const auto mean_square = static_cast<float>(total / static_cast<double>(job.length));
      factors[row] = 1 / std::sqrt(mean_square + job.epsilon);
    }
    for (Index row = 0; row < rows; ++row) {
      write_normalized(job, first + row,
                       [factor = splat(factors[row])](Floats x) { return x * factor; });
    }
  }
}

using Doubles = Vector<double>;
constexpr Index double_lanes = lanes_of<double>;

HWY_INLINE Doubles load_as_doubles(const float* from) {
  return hn::PromoteTo(Tag<double>(), hn::LoadU(hn::Rebind<float, Tag<double>>(), from));
}

/// In doubles, where no square of a float overflows or vanishes. With one of the numbers as the
/// origin, their variance then needs no second pass.
Deviations row_deviations(const float* x, Index length, float origin) {
  constexpr Index chains = 4;
  const Doubles zero = splat(0.0);
  Doubles sums[chains] = {zero, zero, zero, zero};
  Doubles squares[chains] = {zero, zero, zero, zero};
  Index done = 0;
  for (; done + (chains * double_lanes) <= length; done += chains * double_lanes) {
#pragma GCC unroll 4
    for (Index chain = 0; chain < chains; ++chain) {
      const Doubles deviation =
          load_as_doubles(x + done + (chain * double_lanes)) - splat<double>(origin);
      sums[chain] += deviation;
      squares[chain] = hn::MulAdd(deviation, deviation, squares[chain]);
    }
  }
  Deviations result{sum_of((sums[0] + sums[1]) + (sums[2] + sums[3])),
                    sum_of((squares[0] + squares[1]) + (squares[2] + squares[3]))};
  for (; done < length; ++done) {
    const double deviation = static_cast<double>(x[done]) - origin;
    result.sum += deviation;
    result.squares += deviation * deviation;
  }
  return result;
}

void column_deviations(const float* x, Index rows, Index length, const float* origins, double* sums,
                       double* squares) {
  constexpr Index block = 8;
  for (Index first = 0; first < rows; first += block, x += block * length) {
    const Index count = std::min(block, rows - first);
    Index column = 0;
    for (; column + double_lanes <= length; column += double_lanes) {
      const Doubles origin = load_as_doubles(origins + column);
      Doubles sum = splat(0.0);
      Doubles square = sum;
      for (Index row = 0; row < count; ++row) {
        const Doubles deviation = load_as_doubles(x + (row * length) + column) - origin;
        sum += deviation;
        square = hn::MulAdd(deviation, deviation, square);
      }
      store(load(sums + column) + sum, sums + column);
      store(load(squares + column) + square, squares + column);
    }
    for (; column < length; ++column) {
      for (Index row = 0; row < count; ++row) {
        const double deviation = static_cast<double>(x[(row * length) + column]) - origins[column];
        sums[column] += deviation;
        squares[column] += deviation * deviation;
      }
    }
  }
}

template <bool ByRow>
void affine_rows(const AffineRows& given) {
  const AffineRows job = given;
  for (Index row = 0; row < job.rows; ++row) {
    const Index own = ByRow ? row : 0;
    const Floats centre = splat(job.centres[own]);
    const Floats factor = splat(job.factors[own]);
    const Floats shift = splat(job.shifts[own]);
    for_each_vector(job.length, [&](Index done, Index count) {
      const Floats x = load(job.x + (row * job.length) + done, count);
      const Floats y =
          ByRow ? hn::MulAdd(x - centre, factor, shift)
                : hn::MulAdd(x - load(job.centres + done, count), load(job.factors + done, count),
                             load(job.shifts + done, count));
      store(y, job.y + (row * job.length) + done, count);
    });
  }
}
