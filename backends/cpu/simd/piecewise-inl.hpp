// Functions as polynomials on 32 intervals. AVX-512 picks a coefficient from two registers in one
// instruction, which makes this shorter than a formula with an exponential.

constexpr std::size_t intervals = 32;
using IntervalTable = std::array<float, intervals>;

/// The entries that the low bits of `offset_n` number.
HWY_INLINE Floats look_up(const IntervalTable& table, Floats offset_n) {
  return Floats{_mm512_permutex2var_ps(load(table.data()).raw, _mm512_castps_si512(offset_n.raw),
                                       load(table.data() + lanes).raw)};
}

/// `Width` is in units of 1 / 128.
template <std::size_t Terms, int Width>
class Piecewise {
 public:
  /// For x >= 0. Interval i is centred on i times `width`, and in the last the function has reached
  /// `limit`. If it is 0 at 0, its relative error stays small there.
  void fill(double (*function)(double), float limit) {
    for (std::size_t interval = 0; interval + 1 < intervals; ++interval) {
      fit(function, interval);
    }
    coefficients_.front().back() = limit;
  }

  HWY_INLINE Floats operator()(Floats x) const {
    const Floats offset = splat(0x1.8p23F);
    const Floats limited = at_most(x, splat(width * (intervals - 1)));
    const Floats offset_n = hn::MulAdd(limited, splat(1 / width), offset);
    const Floats rest = hn::NegMulAdd(offset_n - offset, splat(width), limited);
    Floats sum = look_up(coefficients_.back(), offset_n);
#pragma GCC unroll 8
    for (std::size_t power = Terms - 1; power > 0; --power) {
      sum = hn::MulAdd(sum, rest, look_up(coefficients_[power - 1], offset_n));
    }
    return sum;
  }

 private:
  static constexpr float width = Width / 128.0F;

  /// Interpolates at Chebyshev's points, by divided differences. The first interval begins at 0,
  /// and that is one of its points.
  void fit(double (*function)(double), std::size_t interval) {
    std::array<double, Terms> points{};
    std::array<double, Terms> terms{};
    const double first = std::cos(std::numbers::pi / (2 * Terms));
    for (std::size_t index = 0; index < Terms; ++index) {
      const double cosine =
          std::cos(std::numbers::pi * static_cast<double>((2 * index) + 1) / (2 * Terms));
      points[index] = (interval > 0 ? cosine : (first - cosine) / (first + 1)) * width / 2;
      terms[index] = function((static_cast<double>(interval) * width) + points[index]);
    }
    for (std::size_t order = 1; order < Terms; ++order) {
      for (std::size_t index = Terms - 1; index >= order; --index) {
        terms[index] = (terms[index] - terms[index - 1]) / (points[index] - points[index - order]);
      }
    }
    for (std::size_t order = Terms - 1; order-- > 0;) {
      for (std::size_t index = order; index + 1 < Terms; ++index) {
        terms[index] -= points[order] * terms[index + 1];
      }
    }
    for (std::size_t power = 0; power < Terms; ++power) {
      coefficients_[power][interval] = static_cast<float>(terms[power]);
    }
  }

  alignas(64) std::array<IntervalTable, Terms> coefficients_{};
};

// They are filled as the table of functions is, once the processor is known to have AVX-512.
Piecewise<6, 38> tanh_pieces;
Piecewise<5, 17> erf_pieces;
Piecewise<5, 24> normal_tail_pieces;
Piecewise<5, 23> tanh_gelu_tail_pieces;
alignas(64) IntervalTable fractional_powers_of_two;

void fill_pieces() {
  for (double step = 0; float& power : fractional_powers_of_two) {
    power = static_cast<float>(std::exp2(step++ / intervals));
  }
  tanh_pieces.fill(std::tanh, 1);
  erf_pieces.fill(std::erf, 1);
  normal_tail_pieces.fill([](double x) { return std::erfc(x / std::numbers::sqrt2) / 2; }, 0);
  tanh_gelu_tail_pieces.fill(
      [](double x) {
        constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
        return 1 / (1 + std::exp(slope * (x + (0.044715 * x * x * x))));
      },
      0);
}

/// 1 + e^-x, as 1 + 2^n e^rest for an n in steps of 1 / 32.
HWY_INLINE Floats one_plus_decay(Floats x) {
  const Floats offset = splat(0x1.8p23F / intervals);
  const Floats limited = at_most(at_least(x, splat(-100.0F)), splat(20.0F));
  const Floats offset_n = hn::NegMulAdd(limited, splat(std::numbers::log2e_v<float>), offset);
  const Floats n = offset_n - offset;
  const Floats minus_rest =
      hn::MulAdd(n, splat(ln2_rest), hn::MulAdd(n, splat(ln2_first), limited));
  // The instruction takes the floor of n.
  const Floats scale{_mm512_scalef_ps(look_up(fractional_powers_of_two, offset_n).raw, n.raw)};
  return hn::MulAdd(polynomial(minus_rest, std::array{1.0F, -1.0000147F, 0.5F}), scale,
                    splat(1.0F));
}

/// x times a symmetric distribution function, from its tail beyond |x|.
HWY_INLINE Floats gated(Floats x, Floats tail) { return x * hn::IfThenElse(x > 0, 1 - tail, tail); }
