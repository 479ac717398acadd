// Functions of float vectors. The polynomials are minimax fits; each comment gives the error.

template <std::size_t Count>
HWY_INLINE Floats polynomial(Floats x, const std::array<float, Count>& rising) {
  Floats sum = splat(rising.back());
#pragma GCC unroll 8
  for (std::size_t power = Count - 1; power > 0; --power) {
    sum = hn::MulAdd(sum, x, splat(rising[power - 1]));
  }
  return sum;
}

/// Adding this leaves the nearest integer, plus float's exponent bias, in the low bits.
constexpr float rounding_offset = 0x1.8p23F + 127;

/// 2^n, for n + rounding_offset with n in [-126, 127].
HWY_INLINE Floats power_of_two(Floats offset_n) {
  return hn::BitCast(Tag<float>(), hn::ShiftLeft<23>(hn::BitCast(Tag<std::int32_t>(), offset_n)));
}

/// x - n ln 2. ln 2 is split so that its first part times n is exact.
HWY_INLINE Floats less_doublings(Floats x, Floats n) {
  return hn::NegMulAdd(n, splat(1.42860682e-6F), hn::NegMulAdd(n, splat(0.693145751953125F), x));
}

/// e^(x - n ln 2), for the n nearest x / ln 2; relative error 1e-7.
HWY_INLINE Floats exp_remainder(Floats x, Floats n) {
  return polynomial(less_doublings(x, n), std::array{1.0F, 0.999999707F, 0.499991493F, 0.166676363F,
                                                     0.0418979629F, 0.00829032653F});
}

/// For x <= 0 or NaN. Results below 1.6e-38 are 0, which keeps slow subnormals out of what follows.
HWY_INLINE Floats exp_of_negative(Floats x) {
  const Floats offset_n =
      hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(rounding_offset));
  const Floats result =
      exp_remainder(x, offset_n - splat(rounding_offset)) * power_of_two(offset_n);
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87.0F)), result);
}

/// x 2^n, for a whole n from -250 to 250. It overflows and underflows as the true result does.
HWY_INLINE Floats doubled(Floats x, Floats n) {
#if HWY_TARGET == HWY_AVX3
  return Floats{_mm512_scalef_ps(x.raw, n.raw)};
#else
  const Floats offset = splat(rounding_offset);
  const Floats offset_half = hn::MulAdd(n, splat(0.5F), offset);
  const Floats offset_rest = (n - (offset_half - offset)) + offset;
  return x * power_of_two(offset_half) * power_of_two(offset_rest);
#endif
}

/// The whole number nearest x / ln 2.
HWY_INLINE Floats doublings_in(Floats x) {
  const Floats offset = splat(rounding_offset);
  return hn::MulAdd(x, splat(std::numbers::log2e_v<float>), offset) - offset;
}

/// Over the whole range.
HWY_INLINE Floats exponential(Floats x) {
  x = at_most(at_least(x, splat(-105.0F)), splat(89.0F));
  const Floats n = doublings_in(x);
  return doubled(exp_remainder(x, n), n);
}

/// For doubles from -700 to 700, in the same way, by the Taylor series to the 13th power.
template <class V>
HWY_INLINE V exponential_within_range(V x) {
  const V offset = splat(0x1.8p52 + 1023);
  const V offset_n = hn::MulAdd(x, splat(std::numbers::log2e), offset);
  const V n = offset_n - offset;
  const V rest = hn::NegMulAdd(n, splat(1.90821492927058770002e-10),
                               hn::NegMulAdd(n, splat(6.93147180369123816490e-1), x));
  const V square = rest * rest;
  // Odd and even powers apart halve the chain of dependent steps.
  V odd = splat(1.0 / 6227020800);
  V even = splat(1.0 / 479001600);
  double factorial = 479001600;
#pragma GCC unroll 5
  for (int power = 11; power > 1; power -= 2) {
    factorial /= power + 1;
    odd = hn::MulAdd(odd, square, splat(1 / factorial));
    factorial /= power;
    even = hn::MulAdd(even, square, splat(1 / factorial));
  }
  const V series = hn::MulAdd(hn::MulAdd(odd, rest, even), square, rest) + splat(1.0);
  return series *
         hn::BitCast(Tag<double>(), hn::ShiftLeft<52>(hn::BitCast(Tag<std::int64_t>(), offset_n)));
}

/// For a divisor from 1 to 2^126. AVX-512's 14-bit estimate is exact at powers of 2, and one Newton
/// step makes it as good as a division, in half the time.
HWY_INLINE Floats quotient(Floats dividend, Floats divisor) {
  if constexpr (HWY_TARGET == HWY_AVX3) {
    const Floats estimate = hn::ApproximateReciprocal(divisor);
    const Floats rough = dividend * estimate;
    return hn::MulAdd(hn::NegMulAdd(rough, divisor, dividend), estimate, rough);
  } else {
    return dividend / divisor;
  }
}

/// 2^x for x from -1/2 to 1/2; relative error 2e-7.
constexpr std::array power_series{1.0F,          0.693146978F,  0.24022242F,
                                  0.0555073377F, 0.0096715204F, 0.00132647461F};

/// Results below 1.6e-38 are 0. Its steps form one long chain, so several vectors go together.
template <std::size_t Count>
HWY_INLINE std::array<Floats, Count> logistics(const std::array<Floats, Count>& x) {
  const Floats slope = splat(-std::numbers::log2e_v<float>);
  const Floats slope_rest =
      splat(static_cast<float>(std::numbers::log2e_v<float> - std::numbers::log2e));
  std::array<Floats, Count> offset_n;
  std::array<Floats, Count> fraction;
  std::array<Floats, Count> sum;
#pragma GCC unroll 4
  for (std::size_t index = 0; index < Count; ++index) {
    const Floats limited = at_most(x[index], splat(87.0F));
    offset_n[index] = hn::MulAdd(limited, slope, splat(rounding_offset));
    const Floats minus_n = splat(rounding_offset) - offset_n[index];
    // The first way is shorter, but needs a multiply-add that rounds once.
    fraction[index] = HWY_NATIVE_FMA
                          ? hn::MulAdd(limited, slope_rest, hn::MulAdd(limited, slope, minus_n))
                          : less_doublings(limited, minus_n) * slope;
    sum[index] = splat(power_series.back());
  }
#pragma GCC unroll 5
  for (std::size_t power = power_series.size() - 1; power > 0; --power) {
#pragma GCC unroll 4
    for (std::size_t index = 0; index < Count; ++index) {
      sum[index] = hn::MulAdd(sum[index], fraction[index], splat(power_series[power - 1]));
    }
  }
#pragma GCC unroll 4
  for (std::size_t index = 0; index < Count; ++index) {
    sum[index] = hn::MulAdd(sum[index], power_of_two(offset_n[index]), splat(1.0F));
  }
#pragma GCC unroll 4
  for (std::size_t index = 0; index < Count; ++index) {
    sum[index] =
        hn::IfThenZeroElse(hn::Lt(x[index], splat(-87.0F)), quotient(splat(1.0F), sum[index]));
  }
  return sum;
}

HWY_INLINE Floats logistic(Floats x) { return logistics<1>({x})[0]; }

/// Near 0 the quotient would cancel, so the Taylor series takes over; relative error 4e-7.
HWY_INLINE Floats hyperbolic_tangent(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats small = exp_of_negative(size * splat(-2.0F));
  const Floats far = quotient(splat(1.0F) - small, splat(1.0F) + small);
  const Floats near =
      size * polynomial(x * x, std::array{1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315, 62.0F / 2835});
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.3F)), near, far), x);
}

/// erfc(x) for x >= 0 as 2^(x P(x)), which needs no division; absolute error 2e-7.
HWY_INLINE Floats error_complement(Floats x) {
  const Floats exponent =
      x *
      polynomial(x, std::array{-1.6279072F, -0.918435381F, -0.148415087F, 0.0281928574F,
                               -0.000830051911F, -0.00136866385F, 0.00038009454F, -3.4031069e-05F});
  const Floats offset_n = exponent + splat(rounding_offset);
  const Floats fraction = exponent - (offset_n - splat(rounding_offset));
  const Floats result = polynomial(fraction, power_series) * power_of_two(offset_n);
  return hn::IfThenZeroElse(hn::Gt(x, splat(4.2F)), result);  // The fit ends there, at 3e-9.
}

HWY_INLINE Floats error_function(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats near = size * splat(2 * std::numbers::inv_sqrtpi_v<float>) *
                      polynomial(x * x, std::array{1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42});
  const Floats far = splat(1.0F) - error_complement(size);
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.25F)), near, far), x);
}

HWY_INLINE Floats exact_gelu(Floats x) {
  const Floats tail = error_complement(hn::Abs(x) * splat(std::numbers::sqrt2_v<float> / 2));
  return x * splat(0.5F) * hn::IfThenElse(hn::Lt(x, splat(0.0F)), tail, splat(2.0F) - tail);
}

/// (1 + tanh(u)) / 2 is the logistic function of 2u.
HWY_INLINE Floats tanh_gelu(Floats x) {
  constexpr float slope = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return x * logistic(x * hn::MulAdd(x * x, splat(slope * 0.044715F), splat(slope)));
}
