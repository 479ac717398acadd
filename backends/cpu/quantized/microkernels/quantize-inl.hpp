// Quantisation, dequantisation and the int8 GEMM's epilogue.

/// Up to four vectors, which make one of bytes.
[[gnu::always_inline]] inline void quantize_vectors(const float* x, Index count,
                                                    const QuantParams& params, std::uint8_t* to) {
  Floats steps[4] = {};
#pragma GCC unroll 4
  for (Index vector = 0; vector < 4; ++vector) {
    if (vector * lanes < count) {
      steps[vector] =
          bounded(load<Floats>(x + (vector * lanes), count - (vector * lanes)) / params.scale);
    }
  }
  store(in_sequence(pack(steps, params.zero_point)) ^ splat_byte(params.flip), to, count);
}

void quantize(const float* x, Index count, QuantParams params, std::uint8_t* bytes) {
  for (; count >= vector_bytes; count -= vector_bytes, x += vector_bytes, bytes += vector_bytes) {
    quantize_vectors(x, vector_bytes, params, bytes);
  }
  if (count > 0) {
    quantize_vectors(x, count, params, bytes);
  }
}

[[gnu::always_inline]] inline Floats dequantize_vector(const void* bytes,
                                                       const QuantParams& params) {
  return to_floats((widen(load<LaneBytes>(bytes)) ^ params.flip) - params.zero_point) *
         params.scale;
}

void dequantize(const std::uint8_t* bytes, Index count, QuantParams params, float* x) {
  for (; count >= lanes; count -= lanes, x += lanes, bytes += lanes) {
    store(dequantize_vector(bytes, params), x);
  }
  if (count > 0) {
    const Bytes rest = load_part(bytes, count);
    store(dequantize_vector(&rest, params), x, count);
  }
}

[[gnu::always_inline]] inline Ints load_lane_bytes(const std::uint8_t* bytes, Index count) {
  if (count >= lanes) {
    return widen(load<LaneBytes>(bytes));
  }
  const Bytes part = load_part(bytes, count);
  return widen(load<LaneBytes>(&part));
}

/// As uint8.
[[gnu::always_inline]] inline Ints load_zero_points(const ParamArrays& params, Index first,
                                                    Index count) {
  return (params.zero_points != nullptr ? load_lane_bytes(params.zero_points + first, count)
                                        : Ints{} + params.one_zero_point) ^
         params.flip;
}

void quantize_each(const float* x, Index count, ParamArrays params, std::uint8_t* bytes) {
  // Numbers of this size are 1 apart, so a sum with it is rounded. Larger ones saturate anyway.
  constexpr float rounder = 0x1.8p23F;
  for (Index done = 0; done < count; done += vector_bytes) {
    Floats steps[4] = {};
#pragma GCC unroll 4
    for (Index vector = 0; vector < 4; ++vector) {
      if (const Index first = done + (vector * lanes); first < count) {
        const Floats ratios = load<Floats>(x + first, count - first) /
                              load<Floats>(params.scales + first, count - first);
        const Ints zeros = load_zero_points(params, first, count - first);
        steps[vector] = bounded(((ratios + rounder) - rounder) + to_floats(zeros));
      }
    }
    store(in_sequence(pack(steps, 0)) ^ splat_byte(params.flip), bytes + done, count - done);
  }
}

void dequantize_each(const std::uint8_t* bytes, Index count, ParamArrays params, float* x) {
  for (Index done = 0; done < count; done += lanes) {
    const Ints steps = (load_lane_bytes(bytes + done, count - done) ^ params.flip) -
                       load_zero_points(params, done, count - done);
    store(to_floats(steps) * load<Floats>(params.scales + done, count - done), x + done,
          count - done);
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

bool load_columns(const ColumnSources& sources, Index first, Index count, ColumnParams& params,
                  Index place) {
  constexpr std::int32_t below_one = std::bit_cast<std::int32_t>(1.0F) - 1;
  Ints margins{};
  for (Index done = 0; done < count; done += lanes) {
    const Index column = first + done;
    Ints sums = load<Ints>(sources.weight_sums + column, count - done) * -sources.zero_point;
    if (sources.int32_bias != nullptr) {
      sums += load<Ints>(sources.int32_bias + column, count - done);
    }
    const Floats scales = sources.has_one_scale
                              ? splat(*sources.scales)
                              : load<Floats>(sources.scales + column, count - done);
    store(sums, &params.initial_sums[place + done]);
    store(scales, &params.scales[place + done]);
    margins |= below_one - (reinterpret_cast<Ints>(scales) & 0x7FFFFFFF);
  }
  std::int32_t signs = 0;
  for (Index lane = 0; lane < lanes; ++lane) {
    signs |= margins[lane];
  }
  return signs >= 0;
}

/// The epilogue of one vector of columns, of which `count` exist. Floats that are to be quantised
/// take the place of their sums.
template <OutputKind Kind>
[[gnu::always_inline]] inline void epilogue_columns(const EpilogueArgs& job, Index first,
                                                    Index count) {
  const Floats scale = load<Floats>(job.scales + first);
  const Floats bias = job.bias != nullptr ? load<Floats>(job.bias + first, count) : splat(-0.0F);
  const Floats low = splat(job.low);
  const Floats high = splat(job.high);
  for (Index row = 0; row < job.rows; ++row) {
    std::int32_t* const sums = job.sums + (row * sums_stride) + first;
    const Index place = (row * job.output_stride) + first;
    if constexpr (Kind == OutputKind::int32) {
      store(load<Ints>(sums), static_cast<std::int32_t*>(job.output) + place, count);
      continue;
    }
    Floats floats = (to_floats(load<Ints>(sums)) * scale) + bias;
    if (job.residual != nullptr) {
      floats += load<Floats>(job.residual + job.residual_offsets[row] + first, count);
    }
    floats = low > floats ? low : floats;
    floats = high < floats ? high : floats;
    if constexpr (Kind == OutputKind::float32) {
      store(floats, static_cast<float*>(job.output) + place, count);
    } else {
      store(floats, sums);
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
  for (Index row = 0; Kind == OutputKind::int8 && row < job.rows; ++row) {
    quantize(reinterpret_cast<const float*>(job.sums + (row * sums_stride)), job.columns,
             job.params, static_cast<std::uint8_t*>(job.output) + (row * job.output_stride));
  }
}
