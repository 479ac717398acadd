// Exponentials, logarithms, powers and remainders of float vectors, over the whole range and with
// the C library's special values. They need multiply-adds that round once. The polynomials are
// Taylor series, cut where the next term is below a quarter of the last place.

HWY_INLINE Floats operator+(Floats x, float y) { return x + splat(y); }
HWY_INLINE Floats operator-(Floats x, float y) { return x - splat(y); }
HWY_INLINE Floats operator-(float x, Floats y) { return splat(x) - y; }
HWY_INLINE Floats operator*(Floats x, float y) { return x * splat(y); }
HWY_INLINE Floats operator/(float x, Floats y) { return splat(x) / y; }
HWY_INLINE auto operator<(Floats x, float y) { return x < splat(y); }
HWY_INLINE auto operator>(Floats x, float y) { return x > splat(y); }
HWY_INLINE auto equals(Floats x, float y) { return hn::Eq(x, splat(y)); }

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// False for NaN.
template <class T>
HWY_INLINE auto is_within(Vector<T> x, T limit) {
  return hn::Abs(x) <= splat(limit);
}

template <class T, class... Ts>
HWY_NOINLINE void apply_to_lanes(T* results, T (*function)(Ts...), const Ts*... operands) {
  for (Index lane = 0; lane < lanes_of<T>; ++lane) {
    results[lane] = function(operands[lane]...);
  }
}

template <class V>
HWY_INLINE auto lanes_in(V values) {
  std::array<hn::TFromV<V>, lanes_of<hn::TFromV<V>>> numbers;
  store(values, numbers.data());
  return numbers;
}

/// `results` where they are valid, and the C library's function in the other lanes.
template <class T, class... Vs>
HWY_INLINE Vector<T> patched(Vector<T> results, hn::Mask<Tag<T>> is_valid,
                             std::type_identity_t<T (*)(hn::TFromV<Vs>...)> function,
                             Vs... operands) {
  if (HWY_LIKELY(hn::AllTrue(Tag<T>(), is_valid))) {
    return results;
  }
  std::array<T, lanes_of<T>> exact;
  apply_to_lanes(exact.data(), function, lanes_in(operands).data()...);
  return hn::IfThenElse(is_valid, results, load(exact.data()));
}

/// 1 / first, sign / (first + 2), 1 / (first + 4) and so on.
template <std::size_t Count>
consteval std::array<float, Count> odd_reciprocals(int first, float sign) {
  std::array<float, Count> terms{};
  for (std::size_t index = 0; index < Count; ++index) {
    terms[index] = (index % 2 == 0 ? 1 : sign) / static_cast<float>(first + (2 * index));
  }
  return terms;
}

/// e^x - 1 for x from -ln 2 / 2 to ln 2 / 2.
HWY_INLINE Floats exp_less_one_near_zero(Floats x) {
  const Floats rest =
      polynomial(x, std::array{1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040});
  return hn::MulAdd(x * x, rest, x);
}

/// e^x - 1 for x up to 88, or NaN.
HWY_INLINE Floats exp_less_one_of_negative(Floats x) {
  const Floats limited = at_least(x, splat(-20.0F));
  const Floats offset_n =
      hn::MulAdd(limited, splat(std::numbers::log2e_v<float>), splat(rounding_offset));
  const Floats scale = power_of_two(offset_n);
  const Floats rest = exp_less_one_near_zero(less_doublings(limited, offset_n - rounding_offset));
  return hn::CopySign(hn::MulAdd(scale, rest, scale - 1), x);
}

HWY_INLINE Floats exp_less_one(Floats x) {
  const Floats result = exp_less_one_of_negative(x);
  const auto is_large = x > 88;
  return HWY_LIKELY(hn::AllFalse(Tag<float>(), is_large))
             ? result
             : hn::IfThenElse(is_large, exponential(x), result);
}

template <class V>
HWY_INLINE V double_exponential(V x) {
  return patched<double>(exponential_within_range(x), is_within(x, 700.0), std::exp, x);
}

/// A positive, finite number as 2^exponent (1 + fraction), with the second factor from sqrt(1/2) to
/// sqrt(2).
struct Octave {
  HWY_INLINE explicit Octave(Floats x) {
    const Tag<std::int32_t> words;
    const auto is_subnormal = x < std::numeric_limits<float>::min();
    const auto bits = hn::BitCast(words, hn::IfThenElse(is_subnormal, x * 0x1p24F, x));
    const auto lowest = hn::BitCast(words, splat(std::numbers::sqrt2_v<float> / 2));
    const auto doublings = hn::ShiftRight<23>(bits - lowest);
    exponent =
        hn::ConvertTo(Tag<float>(), doublings) - hn::IfThenElseZero(is_subnormal, splat(24.0F));
    fraction = hn::BitCast(Tag<float>(), bits - hn::ShiftLeft<23>(doublings)) - 1;
  }

  Floats exponent;
  Floats fraction;
};

/// ln 2 is split so that its first part times an exponent is exact.
constexpr float ln2_first = 0.693145751953125F;
constexpr auto ln2_rest = static_cast<float>(std::numbers::ln2 - ln2_first);

/// `result` where x is positive and finite, and otherwise the logarithm of x.
HWY_INLINE Floats with_log_limits(Floats result, Floats x) {
  const Floats limit = hn::IfThenElse(equals(x, 0), splat(-infinity), splat(not_a_number));
  return hn::IfThenElse(x > 0, hn::IfThenElse(x < infinity, result, x), limit);
}

/// log(x) + addend, for a tiny addend. log(1 + f) is 2 atanh(s), where s = f / (2 + f).
HWY_INLINE Floats logarithm_plus(Floats x, Floats addend) {
  const Octave parts(x);
  const Floats ratio = parts.fraction / (parts.fraction + 2);
  const Floats square = ratio * ratio;
  const Floats shortfall =
      hn::NegMulAdd(square + square, polynomial(square, odd_reciprocals<4>(3, 1)), parts.fraction);
  const Floats small =
      hn::NegMulAdd(ratio, shortfall, hn::MulAdd(parts.exponent, splat(ln2_rest), addend));
  return with_log_limits(hn::MulAdd(parts.exponent, splat(ln2_first), parts.fraction + small), x);
}

HWY_INLINE Floats logarithm(Floats x) { return logarithm_plus(x, splat(0.0F)); }

/// What the sum loses to rounding is added to its logarithm.
HWY_INLINE Floats log_of_one_plus(Floats x) {
  const Floats sum = x + 1;
  return hn::CopySign(logarithm_plus(sum, (x - (sum - 1)) / sum), x);
}

/// A number as the sum of two floats.
struct FloatPair {
  Floats high;
  Floats low;
};

/// For |larger| >= |smaller|, or larger = 0.
HWY_INLINE FloatPair exact_sum(Floats larger, Floats smaller) {
  const Floats sum = larger + smaller;
  return {sum, smaller - (sum - larger)};
}

/// To 30 bits, since a power multiplies its error by up to 100.
HWY_INLINE FloatPair precise_logarithm(Floats x) {
  const Octave parts(x);
  const Floats inverse = 1 / hn::MulAdd(parts.fraction, splat(0.5F), splat(1.0F));
  const Floats twice = hn::MulAdd(parts.fraction, inverse, splat(0.0F));
  const Floats ratio = twice * 0.5F;
  const Floats lost = hn::NegMulAdd(ratio, parts.fraction, parts.fraction - twice) * inverse;
  const Floats square = ratio * ratio;
  const Floats series = hn::MulAdd(
      hn::MulAdd(twice, polynomial(square, odd_reciprocals<5>(3, 1)), lost), square, lost);
  const FloatPair first = exact_sum(parts.exponent * ln2_first, twice);
  return exact_sum(first.high, first.low + hn::MulAdd(parts.exponent, splat(ln2_rest), series));
}

HWY_INLINE Floats power(Floats x, Floats y) {
  const Floats size = hn::Abs(x);
  const FloatPair log = precise_logarithm(size);
  const Floats high = y * with_log_limits(log.high, size);
  const Floats low = hn::MulAdd(y, log.low, hn::MulSub(y, log.high, high));
  const Floats limited = at_most(at_least(high, splat(-105.0F)), splat(89.0F));
  const Floats n = doublings_in(limited);
  const Floats rest = less_doublings(limited, n) + hn::IfThenElseZero(is_within(high, 105.0F), low);
  Floats result = doubled(exp_less_one_near_zero(rest) + 1, n);

  const auto is_whole = hn::Eq(hn::Trunc(y), y);
  const auto is_odd = hn::AndNot(hn::Eq(hn::Trunc(y * 0.5F), y * 0.5F), is_whole);
  const auto has_no_root = hn::AndNot(is_whole, hn::And(x<0, x> - infinity));
  result = hn::IfThenElse(hn::Or(equals(y, 0), equals(size, 1)), splat(1.0F), result);
  result = hn::IfThenElse(is_odd, hn::CopySignToAbs(result, x), result);
  return hn::IfThenElse(has_no_root, splat(not_a_number), result);
}

/// Exact: a quotient that fits the mantissa is right or one too large, and the remainder of either
/// needs no rounding.
template <class V, class T = hn::TFromV<V>>
HWY_INLINE V truncated_remainder(V x, V y) {
  using Limits = std::numeric_limits<T>;
  const V divisor = hn::Abs(y);
  const V times = hn::Trunc(hn::Abs(x) / divisor);
  const V rest = hn::NegMulAdd(times, divisor, hn::Abs(x));
  const V size = hn::IfThenElse(rest < splat(T{0}), rest + divisor, rest);
  const auto is_exact =
      hn::And(is_within(times, 1 / Limits::epsilon()), is_within(y, Limits::max()));
  return patched<T>(hn::CopySignToAbs(size, x), is_exact, std::fmod, x, y);
}

template <class V, class T = hn::TFromV<V>>
HWY_INLINE V floored_remainder(V x, V y) {
  const V zero = splat(T{0});
  const V rest = truncated_remainder(x, y);
  const V moved = hn::IfThenElse(hn::Xor(rest < zero, y < zero), rest + y, rest);
  return hn::IfThenElse(hn::Eq(rest, zero), hn::CopySignToAbs(zero, y), moved);
}
