// Winograd's F(4, 3), F(4, 4) and F(4, 5) along one axis, over vectors of channels. They
// interpolate at pairs of opposite points, then at 0 if their number is even, and last at infinity.
// The points are those that rounded least in a search; the error is 2.5 to 3.6 times a plain sum's.

template <Index Points>
struct LinePoints {
  static constexpr Index pairs = (Points - 1) / 2;
  static constexpr Index zeros = (Points - 1) % 2;
  static constexpr Index taps = Points + 1 - line_tile;

  static constexpr double at(Index pair) {
    constexpr std::array<std::array<double, 3>, 3> chosen{
        {{0.625, 1.5}, {0.25, 0.875, 1.75}, {0.5, 1, 2}}};
    return chosen[Points - min_line_points][pair];
  }

  /// The product of y - p^2 over the pairs p other than `omitted`, by rising powers of y.
  static constexpr std::array<float, 4> product_without(Index omitted) {
    std::array<float, 4> terms{1};
    for (Index pair = 0; pair < pairs; ++pair) {
      for (Index power = 3; pair != omitted && power >= 0; --power) {
        terms[power] = (power > 0 ? terms[power - 1] : 0) -
                       (static_cast<float>(at(pair) * at(pair)) * terms[power]);
      }
    }
    return terms;
  }

  /// The product of a point's distances from the other finite ones.
  static constexpr double distances(double point) {
    double product = zeros == 1 && point != 0 ? point : 1;
    for (Index pair = 0; pair < pairs; ++pair) {
      for (const double other : {at(pair), -at(pair)}) {
        product *= other != point ? point - other : 1;
      }
    }
    return product;
  }
};

template <Index Points>
void line_filter(const float* taps, Index tap_stride, float* points, Index point_stride) {
  using At = LinePoints<Points>;
  for (Index index = 0; index + 1 < Points; ++index) {
    const double point = index < 2 * At::pairs ? At::at(index / 2) * (index % 2 == 0 ? 1 : -1) : 0;
    Floats value = splat(0.0F);
    for (Index tap = At::taps; tap-- > 0;) {
      value = hn::MulAdd(value, splat(static_cast<float>(point)), load(taps + (tap * tap_stride)));
    }
    store(value / splat(static_cast<float>(At::distances(point))), points + (index * point_stride));
  }
  store(load(taps + ((At::taps - 1) * tap_stride)), points + ((Points - 1) * point_stride));
}

/// Every second pixel from the first, each times a term of a polynomial whose highest term is 1.
template <Index Points, Index Omitted>
HWY_INLINE Floats every_second(const Floats* pixels) {
  constexpr std::array<float, 4> terms = LinePoints<Points>::product_without(Omitted);
  constexpr Index degree = LinePoints<Points>::pairs - (Omitted >= 0 ? 1 : 0);
  Floats sum = pixels[2 * degree];
#pragma GCC unroll 3
  for (Index power = 0; power < degree; ++power) {
    sum = hn::MulAdd(splat(terms[power]), pixels[2 * power], sum);
  }
  return sum;
}

template <Index Points, Index Pair = 0>
HWY_INLINE void transform_pairs(const Floats* pixels, Floats* points) {
  using At = LinePoints<Points>;
  const Floats lower = every_second<Points, Pair>(pixels + At::zeros);
  const Floats upper = every_second<Points, Pair>(pixels + At::zeros + 1);
  const Floats point = splat(static_cast<float>(At::at(Pair)));
  points[2 * Pair] = hn::MulAdd(point, lower, upper);
  points[(2 * Pair) + 1] = hn::NegMulAdd(point, lower, upper);
  if constexpr (Pair + 1 < At::pairs) {
    transform_pairs<Points, Pair + 1>(pixels, points);
  }
}

template <Index Points, bool IsWhole>
HWY_INLINE void transform_line(const LinePatch& patch, Index channel, Floats* energies) {
  const Index count = IsWhole ? lanes : patch.channels - channel;
  Floats pixels[Points];
#pragma GCC unroll 8
  for (Index pixel = 0; pixel < Points; ++pixel) {
    const Index position = patch.first + (pixel * patch.pixel_stride) + channel;
    pixels[pixel] = IsWhole || ((patch.inside >> pixel) & 1U) != 0
                        ? load(patch.input + position, count)
                        : splat(0.0F);
  }
  // The pixels of the fourth tile from here.
  if constexpr (IsWhole) {
#pragma GCC unroll 4
    for (Index pixel = 0; pixel < line_tile; ++pixel) {
      fetch_vector(patch.input + patch.first + ((pixel + 16) * patch.pixel_stride) + channel);
    }
  }
  const Floats importance = load(patch.importance + channel, count);
#pragma GCC unroll 4
  for (Index pixel = 0; pixel < line_tile; ++pixel) {
    energies[pixel] = hn::MulAdd(pixels[pixel] * pixels[pixel], importance, energies[pixel]);
  }
  Floats points[Points];
  transform_pairs<Points>(pixels, points);
  if constexpr (LinePoints<Points>::zeros == 1) {
    points[Points - 2] = every_second<Points, -1>(pixels);
  }
  points[Points - 1] = every_second<Points, -1>(pixels + LinePoints<Points>::zeros);
#pragma GCC unroll 8
  for (Index point = 0; point < Points; ++point) {
    store(points[point], patch.points + (point * patch.point_stride) + channel, count);
  }
}

template <Index Points>
void line_input(const LinePatch& given) {
  const LinePatch patch = given;
  const bool is_inside = patch.inside == (1U << Points) - 1;
  Floats energies[line_tile] = {splat(0.0F), splat(0.0F), splat(0.0F), splat(0.0F)};
  for (Index channel = 0; channel < patch.channels; channel += lanes) {
    if (is_inside && channel + lanes <= patch.channels) {
      transform_line<Points, true>(patch, channel, energies);
    } else {
      transform_line<Points, false>(patch, channel, energies);
    }
  }
#pragma GCC unroll 4
  for (Index pixel = 0; pixel < line_tile; ++pixel) {
    patch.energies[pixel] = sum_of(energies[pixel]);
  }
}

template <Index Points>
void line_output(const LineTile& given) {
  using At = LinePoints<Points>;
  const LineTile tile = given;
  for (Index channel = 0; channel < tile.channels; channel += lanes) {
    const Index count = tile.channels - channel;
    const float* sums = tile.sums + channel;
    Floats pixels[line_tile] = {
        At::zeros == 1 ? load(sums + ((Points - 2) * tile.point_stride)) : splat(0.0F), splat(0.0F),
        splat(0.0F), load(sums + ((Points - 1) * tile.point_stride))};
#pragma GCC unroll 3
    for (Index pair = 0; pair < At::pairs; ++pair) {
      const Floats positive = load(sums + (2 * pair * tile.point_stride));
      const Floats negative = load(sums + (((2 * pair) + 1) * tile.point_stride));
      const auto point = static_cast<float>(At::at(pair));
      pixels[0] += positive + negative;
      pixels[1] = hn::MulAdd(splat(point), positive - negative, pixels[1]);
      pixels[2] = hn::MulAdd(splat(point * point), positive + negative, pixels[2]);
      pixels[3] = hn::MulAdd(splat(point * point * point), positive - negative, pixels[3]);
    }
    const Floats bias = tile.bias != nullptr ? load(tile.bias + channel, count) : splat(0.0F);
#pragma GCC unroll 4
    for (Index pixel = 0; pixel < line_tile; ++pixel) {
      if (pixel < tile.pixels) {
        const Index position = (pixel * tile.pixel_stride) + channel;
        const Index ahead = position + (16 * tile.pixel_stride);
        fetch_vector(tile.output + ahead);
        fetch_vector((tile.residual != nullptr ? tile.residual : tile.output) + ahead);
        Floats sum = pixels[pixel] + bias;
        sum = tile.residual != nullptr ? sum + load(tile.residual + position, count) : sum;
        store(at_most(at_least(sum, splat(tile.clamp.low)), splat(tile.clamp.high)),
              tile.output + position, count);
      }
    }
  }
}

template <Index Points>
constexpr LineTransforms line_transforms{line_filter<Points>, line_input<Points>,
                                         line_output<Points>};
