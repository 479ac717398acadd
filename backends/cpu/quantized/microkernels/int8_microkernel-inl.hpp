// The int8 GEMM microkernel. The target gives the tile's size and `dot`, which adds to each int32
// lane the dot product of that lane's four inputs and four weights.

template <bool Depthwise>
[[gnu::always_inline]] inline Ints load_inputs(const std::uint8_t* inputs, Index vector) {
  if constexpr (Depthwise) {
    return widen(load<Bytes>(inputs + (vector * lanes)));
  } else {
    return Ints{} + load<std::int32_t>(inputs);
  }
}

template <Index Rows, Index Vectors, bool Depthwise>
void int8_microkernel(const Int8Tile& tile) {
  const std::uint8_t* rows[Rows];
  Ints sums[Rows][Vectors] = {};
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) {
    rows[row] = tile.a + tile.row_offsets[row];
  }

  const std::int8_t* panel = tile.weights;
  const std::int8_t* ahead = tile.prefetch;
  for (const Index* step = tile.step_offsets; step != tile.step_offsets + tile.steps; ++step) {
    __builtin_prefetch(ahead, 0, 2);
    ahead += tile.prefetch_step;
    Ints weights[Vectors];
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector, panel += sizeof(Ints)) {
      weights[vector] = load<Ints>(panel);
    }
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        sums[row][vector] = dot(sums[row][vector],
                                load_inputs<Depthwise>(rows[row] + *step, vector), weights[vector]);
      }
    }
  }

  const std::int32_t* step = tile.repeated_steps;
  panel = tile.repeated_weights;
  std::int32_t* const results = tile.sums;
#pragma GCC unroll 4
  for (Index vector = 0; vector < Vectors; ++vector) {
    for (const std::int32_t* end = step + tile.repeat_counts[vector]; step != end;
         ++step, panel += sizeof(Ints)) {
      const Index offset = tile.step_offsets[*step];
#pragma GCC unroll 6
      for (Index row = 0; row < Rows; ++row) {
        sums[row][vector] =
            dot(sums[row][vector], load_inputs<Depthwise>(rows[row] + offset, vector),
                load<Ints>(panel));
      }
    }
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      store(sums[row][vector], results + (row * sums_stride) + (vector * lanes));
    }
  }
}

template <Index Rows = tile_rows, Index Vectors = tile_vectors>
constexpr QuantizedKernels with_microkernels(QuantizedKernels table) {
  table.tile_rows = tile_rows;
  table.tile_vectors = tile_vectors;
  table.pair_limit = pair_limit;
  table.microkernels[Rows - 1][Vectors - 1] = int8_microkernel<Rows, Vectors, false>;
  table.depthwise_microkernels[Vectors - 1] = int8_microkernel<tile_rows, Vectors, true>;
  if constexpr (Vectors > 1) {
    return with_microkernels<Rows, Vectors - 1>(table);
  } else if constexpr (Rows > 1) {
    return with_microkernels<Rows - 1>(table);
  } else {
    return table;
  }
}
