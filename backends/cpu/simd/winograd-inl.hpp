// Winograd's F(2x2, 3x3) and F(4x4, 3x3), over vectors of channels. The larger interpolates at 0,
// infinity, +-5/8 and +-3/2, which round far less than +-1 and +-2 and have exact powers.

constexpr float near_point = 0.625F;
constexpr float far_point = 1.5F;
constexpr float near_square = near_point * near_point;
constexpr float far_square = far_point * far_point;

template <Index Count>
using Line = std::array<Floats, Count>;

HWY_INLINE Line<4> input_transform_1d(const Line<4>& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

HWY_INLINE Line<6> input_transform_1d(const Line<6>& d) {
  const auto at_end = [&](Index first) HWY_ATTR {
    return hn::MulAdd(splat(near_square * far_square), d[first],
                      hn::NegMulAdd(splat(near_square + far_square), d[first + 2], d[first + 4]));
  };
  const Floats near_even = hn::NegMulAdd(splat(far_square), d[2], d[4]);
  const Floats near_odd = hn::NegMulAdd(splat(far_square), d[1], d[3]);
  const Floats far_even = hn::NegMulAdd(splat(near_square), d[2], d[4]);
  const Floats far_odd = hn::NegMulAdd(splat(near_square), d[1], d[3]);
  return {at_end(0),
          hn::MulAdd(splat(near_point), near_odd, near_even),
          hn::NegMulAdd(splat(near_point), near_odd, near_even),
          hn::MulAdd(splat(far_point), far_odd, far_even),
          hn::NegMulAdd(splat(far_point), far_odd, far_even),
          at_end(1)};
}

HWY_INLINE Line<2> output_transform_1d(const Line<4>& m) {
  return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
}

HWY_INLINE Line<4> output_transform_1d(const Line<6>& m) {
  const Floats near_sum = m[1] + m[2];
  const Floats near_gap = m[1] - m[2];
  const Floats far_sum = m[3] + m[4];
  const Floats far_gap = m[3] - m[4];
  return {m[0] + near_sum + far_sum,
          hn::MulAdd(splat(near_point), near_gap, splat(far_point) * far_gap),
          hn::MulAdd(splat(near_square), near_sum, splat(far_square) * far_sum),
          hn::MulAdd(splat(near_square * near_point), near_gap,
                     hn::MulAdd(splat(far_square * far_point), far_gap, m[5]))};
}

template <Index Side>
HWY_INLINE Line<Side> filter_transform_1d(Floats first, Floats second, Floats third) {
  if constexpr (Side == 4) {
    const Floats ends = first + third;
    return {first, (ends + second) * splat(0.5F), (ends - second) * splat(0.5F), third};
  } else {
    const auto at = [&](float point, float other_square) HWY_ATTR {
      const Floats value = hn::MulAdd(hn::MulAdd(third, splat(point), second), splat(point), first);
      return value / splat(2 * point * point * ((point * point) - other_square));
    };
    return {first / splat(near_square * far_square),
            at(near_point, far_square),
            at(-near_point, far_square),
            at(far_point, near_square),
            at(-far_point, near_square),
            third};
  }
}

template <Index Side>
void winograd_filter(const float* taps, Index tap_stride, float* to, Index point_stride) {
  std::array<Line<Side>, 3> rows;
  for (Index row = 0; row < 3; ++row, taps += 3 * tap_stride) {
    rows[row] = filter_transform_1d<Side>(load(taps), load(taps + tap_stride),
                                          load(taps + (2 * tap_stride)));
  }
  for (Index column = 0; column < Side; ++column) {
    const Line<Side> points =
        filter_transform_1d<Side>(rows[0][column], rows[1][column], rows[2][column]);
#pragma GCC unroll 6
    for (Index row = 0; row < Side; ++row) {
      store(points[row], to + (((column * Side) + row) * point_stride));
    }
  }
}

/// Adds to the energies of the four pixels at the centre, and then of the whole patch.
template <Index Side, bool IsWhole>
HWY_INLINE void transform_patch(const WinogradPatch& patch, Index channel, float* to,
                                Line<5>& energies) {
  constexpr Index middle = (Side / 2) - 1;
  const float* importance = patch.importance + channel;
  std::array<Line<Side>, Side> rows;
  const float* start = patch.input + patch.corner + channel;
  const Index ahead = 2 * (Side - 2) * patch.pixel_stride;
#pragma GCC unroll 6
  for (Index row = 0; row < Side; ++row, start = opaque(start + patch.row_stride)) {
    Line<Side> line;
    const float* from = start;
    const std::uint32_t inside =
        IsWhole ? 0 : opaque(((patch.rows_inside >> row) & 1U) * patch.columns_inside);
#pragma GCC unroll 6
    for (Index column = 0; column < Side; ++column, from = opaque(from + patch.pixel_stride)) {
      if constexpr (IsWhole) {
        line[column] = load(from);
        if (column >= 2) {
          fetch_vector(from + ahead);
        }
      } else {
        line[column] =
            ((inside >> column) & 1U) != 0 ? load(from, patch.channels - channel) : splat(0.0F);
      }
    }
    Floats row_squares = line[0] * line[0];
#pragma GCC unroll 6
    for (Index column = 1; column < Side; ++column) {
      row_squares = hn::MulAdd(line[column], line[column], row_squares);
    }
    energies[4] = hn::MulAdd(row_squares, load(importance), energies[4]);
    if (row == middle || row == middle + 1) {
#pragma GCC unroll 2
      for (Index column = 0; column < 2; ++column) {
        Floats& energy = energies[((row - middle) * 2) + column];
        energy =
            hn::MulAdd(line[middle + column] * line[middle + column], load(importance), energy);
      }
    }
    rows[row] = input_transform_1d(line);
  }
#pragma GCC unroll 6
  for (Index column = 0; column < Side; ++column) {
    Line<Side> line;
#pragma GCC unroll 6
    for (Index row = 0; row < Side; ++row) {
      line[row] = rows[row][column];
    }
    line = input_transform_1d(line);
#pragma GCC unroll 6
    for (Index row = 0; row < Side; ++row, to = opaque(to + patch.point_stride)) {
      store(line[row], to);
      fetch_vector(to + lanes);
    }
  }
}

template <Index Side>
void winograd_input(const WinogradPatch& given, PatchEnergies& totals) {
  const WinogradPatch patch = given;
  const bool is_inside = (patch.rows_inside & patch.columns_inside) == (1U << Side) - 1;
  float* to = patch.points;
  Line<5> energies;
  energies.fill(splat(0.0F));
  for (Index channel = 0; channel < patch.channels; channel += lanes, to += patch.vector_stride) {
    if (is_inside && channel + lanes <= patch.channels) {
      transform_patch<Side, true>(patch, channel, to, energies);
    } else {
      transform_patch<Side, false>(patch, channel, to, energies);
    }
  }
#pragma GCC unroll 4
  for (Index pixel = 0; pixel < 4; ++pixel) {
    totals.centre[pixel] += sum_of(energies[pixel]);
  }
  totals.whole += sum_of(energies[4]);
}

float pixel_energy(const float* pixel, const float* importance, Index channels) {
  Floats energy = splat(0.0F);
  for (Index channel = 0; channel < channels; channel += lanes) {
    const Floats values = load(pixel + channel, channels - channel);
    energy = hn::MulAdd(values * values, load(importance + channel), energy);
  }
  return sum_of(energy);
}

template <Index Side, bool IsWhole>
HWY_INLINE void transform_tile(const WinogradTile& tile, Index channel) {
  constexpr Index size = Side - 2;
  const Index count = IsWhole ? lanes : tile.channels - channel;
  const float* from = tile.sums + channel;
  std::array<Line<size>, Side> columns;
#pragma GCC unroll 6
  for (Index column = 0; column < Side; ++column) {
    Line<Side> line;
#pragma GCC unroll 6
    for (Index row = 0; row < Side; ++row, from = opaque(from + tile.point_stride)) {
      line[row] = load(from);
    }
    columns[column] = output_transform_1d(line);
  }
  const Floats bias = tile.bias != nullptr ? load(tile.bias + channel, count) : splat(0.0F);
  const Floats low = splat(tile.clamp.low);
  const Floats high = splat(tile.clamp.high);
  const Index ahead = 2 * size * tile.pixel_stride;
  float* start = tile.output + channel;
#pragma GCC unroll 4
  for (Index row = 0; row < size; ++row, start = opaque(start + tile.row_stride)) {
    Line<Side> line;
#pragma GCC unroll 6
    for (Index column = 0; column < Side; ++column) {
      line[column] = columns[column][row];
    }
    const Line<size> pixels = output_transform_1d(line);
    float* to = start;
#pragma GCC unroll 4
    for (Index column = 0; column < size; ++column, to = opaque(to + tile.pixel_stride)) {
      if (IsWhole || (row < tile.rows && column < tile.columns)) {
        fetch_vector(to + ahead);
        Floats sum = pixels[column] + bias;
        if (tile.residual != nullptr) {
          sum += load(tile.residual + (to - tile.output), count);
        }
        store(at_most(at_least(sum, low), high), to, count);
      }
    }
  }
}

template <Index Side>
void winograd_output(const WinogradTile& given) {
  const WinogradTile tile = given;
  const bool is_inside = tile.rows == Side - 2 && tile.columns == Side - 2;
  for (Index channel = 0; channel < tile.channels; channel += lanes) {
    if (is_inside && channel + lanes <= tile.channels) {
      transform_tile<Side, true>(tile, channel);
    } else {
      transform_tile<Side, false>(tile, channel);
    }
  }
}

/// The left operand's rows are one vector apart, so they need no pointers of their own, and a
/// narrow panel can have a tile tall enough to hide the latency of its multiply-adds.
template <Index Rows, Index Vectors>
HWY_INLINE void winograd_microkernel(const WinogradGemm& job, Index first, const char*& ahead) {
  Floats sums[Rows][Vectors];
  float* to = job.c + (first * job.c_stride);
#pragma GCC unroll 12
  for (Index row = 0; row < Rows; ++row, to = opaque(to + job.c_stride)) {
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      sums[row][vector] = splat(0.0F);
      fetch_vector(to, vector);
    }
  }
  const float* panel = job.b;
  const float* block = job.a + (first * lanes);
  for (Index left = job.depth; left > 0; left -= lanes, block += job.vector_stride) {
    const float* const end = block + std::min(left, lanes);
    for (const float* a = block; a != end;
         ++a, panel += Vectors * lanes, ahead += job.prefetch_step) {
      __builtin_prefetch(ahead, 0, 2);
      Floats weights[Vectors];
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        weights[vector] = load(panel + (vector * lanes));
      }
#pragma GCC unroll 12
      for (Index row = 0; row < Rows; ++row) {
        const Floats factor = splat(a[row * lanes]);
#pragma GCC unroll 4
        for (Index vector = 0; vector < Vectors; ++vector) {
          sums[row][vector] = hn::MulAdd(factor, weights[vector], sums[row][vector]);
        }
      }
    }
  }
  to = job.c + (first * job.c_stride);
#pragma GCC unroll 12
  for (Index row = 0; row < Rows; ++row, to = opaque(to + job.c_stride)) {
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      store(sums[row][vector], to + (vector * lanes));
    }
  }
}

template <Index Vectors>
void winograd_gemm(const WinogradGemm& given) {
  constexpr Index rows = Vectors == 1 ? 12 : 6;
  const WinogradGemm job = given;
  const auto* ahead = reinterpret_cast<const char*>(job.b + (job.depth * Vectors * lanes));
  Index first = 0;
  for (; first + rows <= job.rows; first += rows) {
    winograd_microkernel<rows, Vectors>(job, first, ahead);
  }
  for (; first + 2 < job.rows; first += 4) {
    winograd_microkernel<4, Vectors>(job, first, ahead);
  }
  if (first < job.rows) {
    winograd_microkernel<2, Vectors>(job, first, ahead);
  }
}

template <Index Vectors = tile_vectors>
constexpr void list_winograd_kernels(Kernels& kernels) {
  kernels.winograd_gemms[Vectors - 1] = winograd_gemm<Vectors>;
  if constexpr (Vectors > 1) {
    list_winograd_kernels<Vectors - 1>(kernels);
  } else {
    kernels.pixel_energy = pixel_energy;
    kernels.winograd = {{{winograd_filter<4>, winograd_input<4>, winograd_output<4>},
                         {winograd_filter<6>, winograd_input<6>, winograd_output<6>}}};
  }
}
