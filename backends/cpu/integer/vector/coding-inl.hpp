// Between codes, sums of their products and float32.

/// From x divided by the scale.
[[gnu::always_inline]] inline Bytes encode(Reals steps, const Coding& coding) {
  // Numbers of this size are 1 apart, so the sum is rounded and has the integer in its low bits.
  constexpr float rounder = 0x1.8p23F;
  const Reals lowest = splat(static_cast<float>(-coding.zero));
  const Reals highest = splat(static_cast<float>(255 - coding.zero));
  steps = steps > lowest ? steps : lowest;
  steps = steps < highest ? steps : highest;
  return narrow(reinterpret_cast<Ints>(steps + rounder) + (coding.zero - coding.flip));
}

[[gnu::always_inline]] inline Reals decode(Bytes codes, const Coding& coding) {
  return to_reals((widen(codes) ^ coding.flip) - coding.zero) * coding.scale;
}

void quantize(const float* x, Index count, Coding coding, std::uint8_t* codes) {
  for (; count >= lanes; count -= lanes, x += lanes, codes += lanes) {
    store(encode(load<Reals>(x) / coding.scale, coding), codes);
  }
  if (count > 0) {
    store(encode(load<Reals>(x, count) / coding.scale, coding), codes, count);
  }
}

void dequantize(const std::uint8_t* codes, Index count, Coding coding, float* x) {
  for (; count >= lanes; count -= lanes, x += lanes, codes += lanes) {
    store(decode(load<Bytes>(codes), coding), x);
  }
  if (count > 0) {
    store(decode(load<Bytes>(codes, count), coding), x, count);
  }
}

Range range(const float* x, Index count) {
  constexpr std::int32_t infinity_bits = 0x7F800000;
  // As integers, positive floats are ordered as int32 and negative ones, by magnitude, as uint32.
  // NaN lies beyond infinity in both.
  using Unsigned = std::uint32_t __attribute__((vector_size(sizeof(Ints))));
  Ints highs{};
  Unsigned lows = Unsigned{} + 0x80000000U;
  for (Index done = 0; done < count; done += lanes) {
    const Ints bits = load<Ints>(x + done, count - done);
    const auto unsigned_bits = reinterpret_cast<Unsigned>(bits);
    highs = bits > highs ? bits : highs;
    lows = unsigned_bits > lows ? unsigned_bits : lows;
  }
  std::int32_t high = 0;
  std::int32_t low = 0;
  for (Index lane = 0; lane < lanes; ++lane) {
    high = std::max<std::int32_t>(high, highs[lane]);
    low = std::max<std::int32_t>(low, lows[lane] & 0x7FFFFFFFU);
  }
  if (std::max(high, low) > infinity_bits) {
    return {std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::quiet_NaN()};
  }
  return {-std::bit_cast<float>(low), std::bit_cast<float>(high)};
}

/// One vector of columns, of which `count` are there.
template <Result Kind>
[[gnu::always_inline]] inline void finish_columns(const SumRows& job, Index first, Index count) {
  Ints offset = load<Ints>(job.weight_sums + first, count) * -job.zero_point;
  if (job.sum_bias != nullptr) {
    offset += load<Ints>(job.sum_bias + first, count);
  }
  const Reals scale =
      job.has_one_scale ? splat(*job.scales) : load<Reals>(job.scales + first, count);
  const Reals bias = job.bias != nullptr ? load<Reals>(job.bias + first, count) : splat(-0.0F);
  const Reals low = splat(job.low);
  const Reals high = splat(job.high);
  for (Index row = 0; row < job.rows; ++row) {
    const Ints sums = load<Ints>(job.sums + (row * sums_stride) + first) + offset;
    const Index place = (row * job.output_stride) + first;
    if constexpr (Kind == Result::sums) {
      store(sums, static_cast<std::int32_t*>(job.output) + place, count);
      continue;
    }
    Reals reals = to_reals(sums) * scale;
    if constexpr (Kind == Result::scaled_codes) {
      store(encode(reals, job.coding), static_cast<std::uint8_t*>(job.output) + place, count);
      continue;
    }
    reals += bias;
    if (job.residual != nullptr) {
      reals += load<Reals>(job.residual + job.residual_offsets[row] + first, count);
    }
    reals = low > reals ? low : reals;
    reals = high < reals ? high : reals;
    if constexpr (Kind == Result::reals) {
      store(reals, static_cast<float*>(job.output) + place, count);
    } else {
      store(encode(reals / job.coding.scale, job.coding),
            static_cast<std::uint8_t*>(job.output) + place, count);
    }
  }
}

template <Result Kind>
void finish(const SumRows& shared) {
  // No store can change a copy, so its fields stay in registers.
  const SumRows job = shared;
  Index first = 0;
  for (; first + lanes <= job.columns; first += lanes) {
    finish_columns<Kind>(job, first, lanes);
  }
  if (first < job.columns) {
    finish_columns<Kind>(job, first, job.columns - first);
  }
}
