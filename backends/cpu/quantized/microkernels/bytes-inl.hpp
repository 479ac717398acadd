// Copies, arithmetic, max pooling and sums of bytes.

[[gnu::always_inline]] inline Bytes maximum(Bytes a, Bytes b) { return a > b ? a : b; }
[[gnu::always_inline]] inline Bytes minimum(Bytes a, Bytes b) { return a < b ? a : b; }

void copy_rows(const ByteRows& shared, std::int32_t flip) {
  const ByteRows job = shared;
  for (Index row = 0; row < job.rows; ++row) {
    const std::uint8_t* from = job.input + (row * job.input_stride);
    std::uint8_t* to = job.output + (row * job.output_stride);
    for (Index done = 0; done < job.columns; done += vector_bytes) {
      const Index count = job.columns - done;
      store(load<Bytes>(from + done, count) ^ splat_byte(flip), to + done, count);
    }
  }
}

/// In block order. A byte under the top byte of 2^23 is the float that is so much larger than that.
[[gnu::always_inline]] inline void dequantize_bytes(Bytes bytes, const QuantParams& params,
                                                    Floats (&floats)[4]) {
  constexpr float base = 0x1p23F;
  const Widened widened = interleave_four(bytes ^ splat_byte(params.flip), Bytes{}, Bytes{},
                                          splat_byte(std::bit_cast<std::int32_t>(base) >> 24));
  const float zero = base + static_cast<float>(params.zero_point);
#pragma GCC unroll 4
  for (Index vector = 0; vector < 4; ++vector) {
    floats[vector] = (reinterpret_cast<Floats>(widened.vectors[vector]) - zero) * params.scale;
  }
}

template <ByteOperator Operator>
void combine(const std::uint8_t* left, const std::uint8_t* right, Index count,
             const ByteArithmetic& shared, std::uint8_t* output) {
  const ByteArithmetic job = shared;
  for (Index done = 0; done < count; done += vector_bytes) {
    Floats a[4];
    Floats b[4];
    dequantize_bytes(load<Bytes>(left + done, count - done), job.left, a);
    dequantize_bytes(load<Bytes>(right + done, count - done), job.right, b);
#pragma GCC unroll 4
    for (Index vector = 0; vector < 4; ++vector) {
      a[vector] = Operator == ByteOperator::add ? a[vector] + b[vector] : a[vector] * b[vector];
      a[vector] = bounded(a[vector] / job.result.scale);
    }
    const Bytes clamped = minimum(maximum(pack(a, job.result.zero_point), splat_byte(job.lowest)),
                                  splat_byte(job.highest));
    store(clamped ^ splat_byte(job.result.flip), output + done, count - done);
  }
}

void max_pool(const BytePool& shared) {
  const BytePool job = shared;
  const Bytes flip = splat_byte(job.flip);
  for (Index pixel = 0; pixel < job.pixels; ++pixel) {
    for (Index done = 0; done < job.channels; done += vector_bytes) {
      const std::uint8_t* corner = job.input + job.corner_offsets[pixel] + done;
      Bytes largest{};
      for (Index tap = 0; tap < job.taps; ++tap) {
        largest = maximum(largest, load<Bytes>(corner + job.tap_offsets[tap]));
      }
      store(largest ^ flip, job.output + (pixel * job.channels) + done, job.channels - done);
    }
  }
}

std::int32_t sum_bytes(const std::uint8_t* bytes, Index count, std::int32_t flip) {
  constexpr std::int32_t ones = 0x01010101;
  // `dot` may read its inputs as int8, which are 128 less.
  const Bytes change = splat_byte(flip ^ (reads_signed ? 128 : 0));
  Ints sums{};
  for (Index done = 0; done < count; done += vector_bytes) {
    const Bytes inputs = load<Bytes>(bytes + done, count - done) ^ change;
    sums = dot(sums, reinterpret_cast<Ints>(inputs), Ints{} + ones);
  }
  const Index loaded = (count + vector_bytes - 1) / vector_bytes * vector_bytes;
  const Index total = (reads_signed ? 128 * loaded : 0) - ((loaded - count) * flip);
  std::int32_t lane_total = 0;
  for (Index lane = 0; lane < lanes; ++lane) {
    lane_total += sums[lane];
  }
  return static_cast<std::int32_t>(total + lane_total);
}

void sum_columns(const std::uint8_t* bytes, Index rows, Index columns, std::int32_t flip,
                 std::int32_t* sums) {
  for (Index first = 0; first < columns; first += vector_bytes) {
    Ints totals[4] = {};
    for (Index row = 0; row < rows; ++row) {
      const Bytes inputs = load<Bytes>(bytes + (row * columns) + first, columns - first);
      const Widened widened = interleave_four(inputs ^ splat_byte(flip), Bytes{}, Bytes{}, Bytes{});
#pragma GCC unroll 4
      for (Index vector = 0; vector < 4; ++vector) {
        totals[vector] += widened.vectors[vector];
      }
    }
    std::int32_t in_order[vector_bytes];
#pragma GCC unroll 4
    for (Index vector = 0; vector < 4; ++vector) {
      store_from_block_order(totals[vector], vector, in_order);
    }
    std::copy_n(in_order, std::min(vector_bytes, columns - first), sums + first);
  }
}
