// The int8 GEMM and depthwise microkernels. The target gives the tiles' sizes and `dot`, which adds
// to each int32 lane the dot product of that lane's four inputs and four weights.

template <Index Rows, Index Vectors>
[[gnu::always_inline]] inline void add_steps(const Int8Tiles& job, const std::uint8_t* const* rows,
                                             const std::int8_t*& ahead,
                                             Ints (&sums)[Rows][Vectors]) {
  const std::int8_t* panel = job.weights;
  const Index* step = job.step_offsets;
  const Index* const end = step + job.steps;
  do {
    __builtin_prefetch(ahead, 0, 2);
    ahead += job.prefetch_step;
    Ints weights[Vectors];
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector, panel += vector_bytes) {
      weights[vector] = load<Ints>(panel);
    }
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      const Ints inputs = Ints{} + load<std::int32_t>(rows[row] + *step);
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        sums[row][vector] = dot(sums[row][vector], inputs, weights[vector]);
      }
    }
  } while (++step != end);
}

template <Index Rows, Index Vectors>
[[gnu::always_inline]] inline void add_repeated_steps(const Int8Tiles& job,
                                                      const std::uint8_t* const* rows,
                                                      Ints (&sums)[Rows][Vectors]) {
  const std::int32_t* step = job.repeated_steps;
  const std::int8_t* weights = job.repeated_weights;
#pragma GCC unroll 4
  for (Index vector = 0; vector < Vectors; ++vector) {
    for (const std::int32_t* end = step + job.repeat_counts[vector]; step != end;
         ++step, weights += vector_bytes) {
      const Index offset = job.step_offsets[*step];
#pragma GCC unroll 6
      for (Index row = 0; row < Rows; ++row) {
        sums[row][vector] = dot(sums[row][vector], Ints{} + load<std::int32_t>(rows[row] + offset),
                                load<Ints>(weights));
      }
    }
  }
}

template <Index Vectors>
[[gnu::always_inline]] inline Bytes requantize(const Ints (&sums)[Vectors], const float* scales,
                                               std::int32_t zero_point) {
  Floats steps[4];
#pragma GCC unroll 4
  for (Index vector = 0; vector < 4; ++vector) {
    steps[vector] = vector < Vectors ? to_floats(sums[vector % Vectors]) *
                                           load<Floats>(scales + (vector * lanes))
                                     : steps[vector % Vectors];
  }
  return pack(steps, zero_point);
}

template <Index Rows, Index Vectors>
void int8_microkernel(const Int8Tiles& shared) {
  // No store can change a copy.
  const Int8Tiles job = shared;
  const std::int8_t* ahead = job.prefetch;
  for (Index first = 0; first < job.rows; first += Rows) {
    const std::uint8_t* rows[Rows];
    Ints sums[Rows][Vectors];
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      rows[row] = job.a + job.row_offsets[first + row];
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        sums[row][vector] = load<Ints>(&job.params->initial_sums[vector * lanes]);
      }
    }
    add_steps(job, rows, ahead, sums);
    if (job.repeated_steps != nullptr) {
      add_repeated_steps(job, rows, sums);
    }
    if (job.sums != nullptr) {
#pragma GCC unroll 24
      for (Index place = 0; place < Rows * Vectors; ++place) {
        store(sums[place / Vectors][place % Vectors],
              job.sums + ((first + (place / Vectors)) * sums_stride) + (place % Vectors * lanes));
      }
      continue;
    }
    // Reading these for each tile keeps them out of the registers that the steps need.
    const std::int32_t zero_point = shared.zero_point;
    const Bytes flip = splat_byte(shared.flip);
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      const Bytes packed = requantize(sums[row], job.params->scales.data(), zero_point);
      store_row<Vectors>(in_sequence(packed) ^ flip, job.bytes + ((first + row) * job.bytes_stride),
                         job.columns);
    }
  }
}

/// A step interleaves the vectors of channels at four taps, which makes it a step of the GEMM's.
template <Index Rows>
[[gnu::always_inline]] inline void add_depthwise_steps(const Int8Tiles& job,
                                                       const Index* row_offsets,
                                                       Ints (&sums)[Rows][4]) {
  const std::int8_t* weights = job.weights;
  const Index* taps = job.step_offsets;
  const Index* const end = taps + (job.steps * step_depth);
  do {
#pragma GCC unroll 4
    for (Index row = 0; row < Rows; ++row) {
      const std::uint8_t* corner = job.a + row_offsets[row];
      const Widened inputs =
          interleave_four(load<Bytes>(corner + taps[0]), load<Bytes>(corner + taps[1]),
                          load<Bytes>(corner + taps[2]), load<Bytes>(corner + taps[3]));
#pragma GCC unroll 4
      for (Index vector = 0; vector < 4; ++vector) {
        sums[row][vector] = dot(sums[row][vector], inputs.vectors[vector],
                                load<Ints>(weights + (vector * vector_bytes)));
      }
    }
    weights += 4 * vector_bytes;
    taps += step_depth;
  } while (taps != end);
}

void depthwise_microkernel(const Int8Tiles& shared) {
  constexpr Index rows = depthwise_rows;
  const Int8Tiles job = shared;
  ColumnParams params;
  for (Index vector = 0; vector < 4; ++vector) {
    store(load_in_block_order<Ints>(job.params->initial_sums.data(), vector),
          &params.initial_sums[vector * lanes]);
    store(load_in_block_order<Floats>(job.params->scales.data(), vector),
          &params.scales[vector * lanes]);
  }
  for (Index first = 0; first < job.rows; first += rows) {
    Ints sums[rows][4];
#pragma GCC unroll 16
    for (Index place = 0; place < rows * 4; ++place) {
      sums[place / 4][place % 4] = load<Ints>(&params.initial_sums[place % 4 * lanes]);
    }
    add_depthwise_steps(job, job.row_offsets + first, sums);
    const std::int32_t zero_point = shared.zero_point;
    const Bytes flip = splat_byte(shared.flip);
#pragma GCC unroll 4
    for (Index row = 0; row < rows; ++row) {
      if (first + row >= job.rows) {
        break;
      }
      if (job.sums == nullptr) {
        store(requantize(sums[row], params.scales.data(), zero_point) ^ flip,
              job.bytes + ((first + row) * job.bytes_stride), job.columns);
        continue;
      }
#pragma GCC unroll 4
      for (Index vector = 0; vector < 4; ++vector) {
        store_from_block_order(sums[row][vector], vector, job.sums + ((first + row) * sums_stride));
      }
    }
  }
}

void pack_panel(const PanelSource& shared, std::int8_t* weights, std::int32_t* sums) {
  const PanelSource source = shared;
  const Ints ones = reinterpret_cast<Ints>(splat_byte(1));
  Ints totals[tile_vectors] = {};
  for (Index first = 0; first == 0 || first < source.depth; first += step_depth) {
    Bytes rows[step_depth] = {};
#pragma GCC unroll 4
    for (Index row = 0; row < step_depth; ++row) {
      if (first + row < source.depth) {
        const std::uint8_t* values = source.values + ((first + row) * source.stride);
        rows[row] = out_of_sequence(load<Bytes>(values, source.columns) ^ splat_byte(source.flip));
      }
    }
    const Widened step = interleave_four(rows[0], rows[1], rows[2], rows[3]);
#pragma GCC unroll 4
    for (Index vector = 0; vector < tile_vectors; ++vector) {
      if (vector * lanes < source.columns) {
        store(step.vectors[vector], weights);
        weights += vector_bytes;
        totals[vector] = dot(totals[vector], ones, step.vectors[vector]);
      }
    }
  }
  for (Index vector = 0; vector * lanes < source.columns; ++vector) {
    store(totals[vector], sums + (vector * lanes), source.columns - (vector * lanes));
  }
}

template <Index Rows = tile_rows, Index Vectors = tile_vectors>
constexpr QuantizedKernels with_microkernels(QuantizedKernels table) {
  table.tile_rows = tile_rows;
  table.tile_vectors = tile_vectors;
  table.pair_limit = pair_limit;
  table.pack_panel = takes_any_weights ? pack_panel : nullptr;
  table.microkernels[Rows - 1][Vectors - 1] = int8_microkernel<Rows, Vectors>;
  table.depthwise_microkernel = depthwise_microkernel;
  if constexpr (Vectors > 1) {
    return with_microkernels<Rows, Vectors - 1>(table);
  } else if constexpr (Rows > 1) {
    return with_microkernels<Rows - 1>(table);
  } else {
    return table;
  }
}
