// The trigonometric and hyperbolic functions of float vectors and their inverses, in the manner of
// transcendental-inl.hpp.

constexpr float half_pi = std::numbers::pi_v<float> / 2;
constexpr auto half_pi_rest = static_cast<float>((std::numbers::pi / 2) - half_pi);

/// An angle as a whole number of right angles and a rest, whose sine and cosine it holds.
struct ReducedAngle {
  /// Up to here, three floats of pi / 2 give the rest to its last place.
  static constexpr float limit = 0x1p20F;

  HWY_INLINE explicit ReducedAngle(Floats x) {
    // The last term is what a double lacks of pi / 2.
    constexpr auto half_pi_last =
        static_cast<float>((std::numbers::pi / 2) - half_pi - half_pi_rest + 6.123233995736766e-17);
    const Floats offset = splat(0x1.8p23F);
    const Floats offset_n = hn::MulAdd(x, splat(2 * std::numbers::inv_pi_v<float>), offset);
    const Floats n = offset_n - offset;
    Floats rest = hn::NegMulAdd(n, splat(half_pi), x);
    rest = hn::NegMulAdd(n, splat(half_pi_last), hn::NegMulAdd(n, splat(half_pi_rest), rest));
    const Floats square = rest * rest;
    quadrant = hn::BitCast(Tag<std::int32_t>(), offset_n);
    sine = hn::MulAdd(
        rest * square,
        polynomial(square, std::array{-1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880}), rest);
    cosine = polynomial(
        square, std::array{1.0F, -1.0F / 2, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800});
  }

  /// The sine of the angle, after so many more right angles.
  HWY_INLINE Floats sine_after(std::int32_t right_angles) const {
    const auto turned = quadrant + splat(right_angles);
    const auto is_odd = hn::RebindMask(Tag<float>(), hn::TestBit(turned, splat(1)));
    const Floats sign = hn::BitCast(Tag<float>(), hn::ShiftLeft<30>(turned));
    return hn::Xor(hn::IfThenElse(is_odd, cosine, sine), hn::And(sign, splat(-0.0F)));
  }

  Vector<std::int32_t> quadrant;
  Floats sine;
  Floats cosine;
};

/// The value of an odd function at x, from that at |x|.
HWY_INLINE Floats mirrored(Floats result, Floats x) {
  return hn::Xor(result, hn::And(x, splat(-0.0F)));
}

HWY_INLINE Floats sine(Floats x) {
  const Floats result = mirrored(ReducedAngle(hn::Abs(x)).sine_after(0), x);
  return patched<float>(result, is_within(x, ReducedAngle::limit), std::sin, x);
}

HWY_INLINE Floats cosine(Floats x) {
  return patched<float>(ReducedAngle(x).sine_after(1), is_within(x, ReducedAngle::limit), std::cos,
                        x);
}

HWY_INLINE Floats tangent(Floats x) {
  const ReducedAngle angle(hn::Abs(x));
  const Floats result = mirrored(angle.sine_after(0) / angle.sine_after(1), x);
  return patched<float>(result, is_within(x, ReducedAngle::limit), std::tan, x);
}

/// The angle is taken from the nearest of 0, pi / 4 and pi / 2.
HWY_INLINE Floats arctangent(Floats x) {
  constexpr float root = std::numbers::sqrt2_v<float>;
  const Floats size = hn::Abs(x);
  const auto is_low = size < root - 1;
  const auto is_high = size > root + 1;
  const Floats rise = hn::IfThenElse(is_low, size, hn::IfThenElse(is_high, splat(-1.0F), size - 1));
  const Floats run = hn::IfThenElse(is_low, splat(1.0F), hn::IfThenElse(is_high, size, size + 1));
  const Floats start =
      hn::IfThenZeroElse(is_low, hn::IfThenElse(is_high, splat(half_pi), splat(half_pi / 2)));
  const Floats slope = rise / run;
  const Floats square = slope * slope;
  const Floats rest =
      hn::NegMulAdd(slope * square, polynomial(square, odd_reciprocals<8>(3, -1)), slope);
  return hn::CopySignToAbs(start + rest, x);
}

HWY_INLINE Floats angle_of_point(Floats y, Floats x) {
  const Floats slope = hn::Abs(y / x);
  const Floats acute = arctangent(slope);
  const Floats angle =
      hn::IfThenElse(hn::CopySign(splat(1.0F), x) < 0, (2 * half_pi) - acute, acute);
  return patched<float>(hn::CopySignToAbs(angle, y), is_within(slope, infinity), std::atan2, y, x);
}

/// asin(|x|) up to 1/2, and beyond that acos(|x|) / 2, which is asin(sqrt((1 - |x|) / 2)).
HWY_INLINE Floats reduced_arcsine(Floats size) {
  constexpr auto series = [] {
    std::array<float, 9> terms{};
    double product = 1;
    for (int power = 3; float& term : terms) {
      product *= (power - 2.0) / (power - 1);
      term = static_cast<float>(product / power);
      power += 2;
    }
    return terms;
  }();
  const auto is_far = size > 0.5F;
  const Floats square = hn::IfThenElse(is_far, (1 - size) * 0.5F, size * size);
  const Floats side = hn::IfThenElse(is_far, hn::Sqrt(square), size);
  return hn::MulAdd(side * square, polynomial(square, series), side);
}

HWY_INLINE Floats arcsine(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats angle = reduced_arcsine(size);
  const Floats far = hn::NegMulAdd(angle, splat(2.0F), splat(half_pi)) + half_pi_rest;
  return hn::CopySign(hn::IfThenElse(size > 0.5F, far, angle), x);
}

HWY_INLINE Floats arccosine(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats angle = mirrored(reduced_arcsine(size), x);
  const Floats far = (angle + angle) + hn::IfThenElseZero(x < 0, splat(2 * half_pi));
  return hn::IfThenElse(size > 0.5F, far, half_pi - angle);
}

/// e^|x| / 2, which is finite a little further than e^|x|.
HWY_INLINE Floats half_exponential(Floats x) {
  const Floats size = at_most(hn::Abs(x), splat(90.0F));
  const Floats n = doublings_in(size);
  return doubled(exp_less_one_near_zero(less_doublings(size, n)) + 1, n - 1);
}

HWY_INLINE Floats hyperbolic_cosine(Floats x) {
  const Floats half = half_exponential(x);
  return half + (0.25F / half);
}

HWY_INLINE Floats hyperbolic_sine(Floats x) {
  const Floats half = half_exponential(x);
  const Floats near =
      x * polynomial(x * x, std::array{1.0F, 1.0F / 6, 1.0F / 120, 1.0F / 5040, 1.0F / 362880});
  return hn::IfThenElse(is_within(x, 1.0F), near, hn::CopySign(half - (0.25F / half), x));
}

/// log(1 + excess); but for an x whose square may overflow, log(2 x).
HWY_INLINE Floats log_of_hyperbola(Floats x, Floats excess) {
  const auto is_large = x > 0x1p30F;
  return log_of_one_plus(hn::IfThenElse(is_large, x, excess)) +
         hn::IfThenElseZero(is_large, splat(std::numbers::ln2_v<float>));
}

HWY_INLINE Floats inverse_hyperbolic_sine(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats excess = size + (x * x / (hn::Sqrt(hn::MulAdd(x, x, splat(1.0F))) + 1));
  return hn::CopySign(log_of_hyperbola(size, excess), x);
}

HWY_INLINE Floats inverse_hyperbolic_cosine(Floats x) {
  const Floats result = log_of_hyperbola(x, (x - 1) + hn::Sqrt((x - 1) * (x + 1)));
  return hn::IfThenElse(x < 1, splat(not_a_number), result);
}

HWY_INLINE Floats inverse_hyperbolic_tangent(Floats x) {
  const Floats size = hn::Abs(x);
  return hn::CopySign(log_of_one_plus((size + size) / (1 - size)) * 0.5F, x);
}
