// Quantisation, dequantisation and the int8 GEMM's epilogue.

/// Rounds, saturates and adds the zero point. `steps` is x divided by the scale.
[[gnu::always_inline]] inline Bytes quantize_vector(Floats steps, const QuantParams& params) {
  // Numbers of this size are 1 apart, so the sum is rounded and has the integer in its low bits.
  constexpr float rounder = 0x1.8p23F;
  const Floats lowest = splat(static_cast<float>(-params.zero_point));
  const Floats highest = splat(static_cast<float>(255 - params.zero_point));
  steps = steps > lowest ? steps : lowest;
  steps = steps < highest ? steps : highest;
  return narrow(reinterpret_cast<Ints>(steps + rounder) + (params.zero_point - params.flip));
}

[[gnu::always_inline]] inline Floats dequantize_vector(Bytes bytes, const QuantParams& params) {
  return to_floats((widen(bytes) ^ params.flip) - params.zero_point) * params.scale;
}

void quantize(const float* x, Index count, QuantParams params, std::uint8_t* bytes) {
  for (; count >= lanes; count -= lanes, x += lanes, bytes += lanes) {
    store(quantize_vector(load<Floats>(x) / params.scale, params), bytes);
  }
  if (count > 0) {
    store(quantize_vector(load<Floats>(x, count) / params.scale, params), bytes, count);
  }
}

void dequantize(const std::uint8_t* bytes, Index count, QuantParams params, float* x) {
  for (; count >= lanes; count -= lanes, x += lanes, bytes += lanes) {
    store(dequantize_vector(load<Bytes>(bytes), params), x);
  }
  if (count > 0) {
    store(dequantize_vector(load<Bytes>(bytes, count), params), x, count);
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

/// The epilogue of one vector of columns, of which `count` exist.
template <OutputKind Kind>
[[gnu::always_inline]] inline void epilogue_columns(const EpilogueArgs& job, Index first,
                                                    Index count) {
  Ints offset = load<Ints>(job.weight_sums + first, count) * -job.zero_point;
  if (job.int32_bias != nullptr) {
    offset += load<Ints>(job.int32_bias + first, count);
  }
  const Floats scale =
      job.has_one_scale ? splat(*job.scales) : load<Floats>(job.scales + first, count);
  const Floats bias = job.bias != nullptr ? load<Floats>(job.bias + first, count) : splat(-0.0F);
  const Floats low = splat(job.low);
  const Floats high = splat(job.high);
  for (Index row = 0; row < job.rows; ++row) {
    const Ints sums = load<Ints>(job.sums + (row * sums_stride) + first) + offset;
    const Index place = (row * job.output_stride) + first;
    if constexpr (Kind == OutputKind::int32) {
      store(sums, static_cast<std::int32_t*>(job.output) + place, count);
      continue;
    }
    Floats floats = to_floats(sums) * scale;
    if constexpr (Kind == OutputKind::scaled_int8) {
      store(quantize_vector(floats, job.params), static_cast<std::uint8_t*>(job.output) + place,
            count);
      continue;
    }
    floats += bias;
    if (job.residual != nullptr) {
      floats += load<Floats>(job.residual + job.residual_offsets[row] + first, count);
    }
    floats = low > floats ? low : floats;
    floats = high < floats ? high : floats;
    if constexpr (Kind == OutputKind::float32) {
      store(floats, static_cast<float*>(job.output) + place, count);
    } else {
      store(quantize_vector(floats / job.params.scale, job.params),
            static_cast<std::uint8_t*>(job.output) + place, count);
    }
  }
}

template <OutputKind Kind>
void apply_epilogue(const EpilogueArgs& shared) {
  // No store can change a copy, so its fields stay in registers.
  const EpilogueArgs job = shared;
  Index first = 0;
  for (; first + lanes <= job.columns; first += lanes) {
    epilogue_columns<Kind>(job, first, lanes);
  }
  if (first < job.columns) {
    epilogue_columns<Kind>(job, first, job.columns - first);
  }
}
