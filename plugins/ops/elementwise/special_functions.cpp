// Special functions: gamma, beta, zeta, error and Bessel functions. All but erf and erfc are
// computed in double whatever the dtype.
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <opdock/limits.hpp>
#include <opdock/registration.hpp>
#include <utility>

#include "special_gradients.hpp"

namespace opdock::ops {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr double precision = std::numeric_limits<double>::epsilon();
/// The expansions below need about the square root of their largest parameter in terms.
constexpr int max_terms = 1'000'000;
/// B(2), B(4), ... B(14).
constexpr std::array bernoulli_numbers{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                       5.0 / 66, -691.0 / 2730, 7.0 / 6};

/// A single element can take milliseconds, so a deadline must reach into the long expansions.
void check_stop_at_term(int index) {
  constexpr int terms_between_checks = 1024;
  if (index % terms_between_checks == terms_between_checks - 1) {
    check_stop();
  }
}

bool is_whole(double x) { return x == std::floor(x); }

/// std::lgamma writes a global variable, so threads cannot share it.
double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

/// Steps up to where the asymptotic series is exact.
double digamma(double x) {
  if (x <= 0 && is_whole(x)) {
    return x == 0 ? -unbounded : undefined;
  }
  double sum = 0;
  if (x < 0) {
    sum = -std::numbers::pi / std::tan(std::numbers::pi * std::remainder(x, 1.0));
    x = 1 - x;
  }
  while (x < 10) {
    sum -= 1 / x;
    x += 1;
  }
  double power = 1;
  double order = 0;
  for (const double bernoulli : bernoulli_numbers) {
    power *= x * x;
    order += 2;
    sum -= bernoulli / (order * power);
  }
  return sum + std::log(x) - (0.5 / x);
}

/// The sum of (q + k)^-s: the leading terms, then the Euler-Maclaurin formula for the rest.
double hurwitz_zeta(double s, double q) {
  if (s <= 1) {
    return s == 1 ? unbounded : undefined;
  }
  if (q <= 0 && is_whole(q)) {
    return std::fmod(s, 2) == 0 ? unbounded : undefined;
  }
  if (q < 0 && !is_whole(s)) {
    return undefined;
  }
  if (q < -max_terms) {
    // The negative terms are those of another series, less its tail.
    const double fraction = q - std::floor(q);
    const double negative = hurwitz_zeta(s, 1 - fraction) - hurwitz_zeta(s, 1 - q);
    return hurwitz_zeta(s, fraction) + (std::fmod(s, 2) == 0 ? negative : -negative);
  }
  double sum = 0;
  for (int count = 0; count < 16 || q < 16; ++count) {
    check_stop_at_term(count);
    sum += std::pow(q, -s);
    q += 1;
  }
  const double first = std::pow(q, -s);
  if (first == 0) {
    return sum;
  }
  sum += (first * q / (s - 1)) + (first / 2);
  double factor = first * s / (2 * q);
  double order = 2;
  for (const double bernoulli : bernoulli_numbers) {
    sum += bernoulli * factor;
    factor *= (s + order - 1) * (s + order) / ((order + 1) * (order + 2) * q * q);
    order += 2;
  }
  return sum;
}

double polygamma(double order, double x) {
  if (order < 0 || !is_whole(order)) {
    return undefined;
  }
  if (order == 0) {
    return x == 0 ? undefined : digamma(x);
  }
  const double sign = std::fmod(order, 2) == 0 ? -1 : 1;
  return sign * std::tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

/// lead + a1 / (b1 + a2 / (b2 + ...)) by Lentz's method, where term(k) is the pair (ak, bk).
template <class Term>
double continued_fraction(double lead, const Term& term) {
  const auto nonzero = [](double x) { return x == 0 ? 1e-300 : x; };
  double value = nonzero(lead);
  double upper = value;
  double lower = 0;
  for (int index = 1; index < max_terms; ++index) {
    check_stop_at_term(index);
    const auto [a, b] = term(index);
    lower = 1 / nonzero(b + (a * lower));
    upper = nonzero(b + (a / upper));
    value *= upper * lower;
    if (!(std::abs((upper * lower) - 1) > 2 * precision)) {
      return value;
    }
  }
  return undefined;
}

/// The sum of x^k / (a (a + 1) ... (a + k)).
double gamma_series(double a, double x) {
  double term = 1 / a;
  double sum = term;
  for (int index = 1; index < max_terms; ++index) {
    check_stop_at_term(index);
    term *= x / (a + index);
    sum += term;
    if (!(term > sum * precision)) {
      return sum;
    }
  }
  return undefined;
}

/// The leading terms of Temme's uniform expansion, whose error falls as a^-1.5.
std::pair<double, double> shares_for_large(double a, double x) {
  const double excess = (x - a) / a;
  const bool is_near = std::abs(excess) < 1e-3;
  const double series =
      0.5 - (excess * ((1.0 / 3) - (excess * (0.25 - (excess * (0.2 - (excess / 6)))))));
  const double gap = is_near ? excess * excess * series : excess - std::log1p(excess);
  const double eta = std::copysign(std::sqrt(2 * gap), excess);
  const double first = is_near ? (eta / 12) - (1.0 / 3) : (1 / excess) - (1 / eta);
  const double rest = first * std::exp(-a * gap) / std::sqrt(2 * std::numbers::pi * a);
  const double distance = eta * std::sqrt(a / 2);
  return {(std::erfc(-distance) / 2) - rest, (std::erfc(distance) / 2) + rest};
}

/// The shares of the gamma integral below and above x. The smaller one is computed directly.
std::pair<double, double> gamma_shares(double a, double x) {
  if (!(a > 0 && x >= 0)) {
    return {undefined, undefined};
  }
  if (std::isinf(x)) {
    return {1, 0};
  }
  if (std::isinf(a)) {
    return {0, 1};
  }
  if (a > 1e8) {
    return shares_for_large(a, x);
  }
  const double scale = std::exp((a * std::log(x)) - x - log_gamma(a));
  if (x < a + 1) {
    const double below = scale * gamma_series(a, x);
    return {below, 1 - below};
  }
  const double above = scale / continued_fraction(x + 1 - a, [&](double k) {
                         return std::pair(k * (a - k), x + (2 * k) + 1 - a);
                       });
  return {1 - above, above};
}

/// The regularised incomplete beta function, for an x below about the mean.
double lower_beta(double a, double b, double x) {
  const double scale = std::exp(log_gamma(a + b) - log_gamma(a) - log_gamma(b) + (a * std::log(x)) +
                                (b * std::log1p(-x)));
  return scale / a / continued_fraction(1, [&](int index) {
           const double m = std::floor(index / 2.0);
           const double numerator = index % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m);
           return std::pair(numerator * x / ((a + (index - 1)) * (a + index)), 1.0);
         });
}

double incomplete_beta(double a, double b, double x) {
  if (!(a >= 0 && b >= 0 && a + b > 0 && x >= 0 && x <= 1)) {
    return undefined;
  }
  // All of the distribution lies at one end.
  if (a == 0) {
    return 1;
  }
  if (b == 0) {
    return x == 1 ? 1 : 0;
  }
  return x < (a + 1) / (a + b + 2) ? lower_beta(a, b, x) : 1 - lower_beta(b, a, 1 - x);
}

/// The x >= 0 with erf(x) = inside and erfc(x) = outside; the smaller of the two has the digits.
/// Halley's method refines Winitzki's estimate.
double invert_error_function(double inside, double outside) {
  if (outside == 0) {
    return unbounded;
  }
  constexpr double shape = 0.147;
  const double logarithm = std::log(outside * (1 + inside));
  const double middle = (2 / (std::numbers::pi * shape)) + (logarithm / 2);
  double x = inside < 0.01 ? inside
                           : std::sqrt(std::sqrt((middle * middle) - (logarithm / shape)) - middle);
  for (int round = 0; round < 5; ++round) {
    const double excess = inside < 0.5 ? std::erf(x) - inside : outside - std::erfc(x);
    const double step = excess / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x));
    x -= step / (1 + (x * step));
  }
  return x;
}

double inverse_erf(double y) {
  return std::copysign(invert_error_function(std::abs(y), 1 - std::abs(y)), y);
}

double normal_quantile(double p) {
  const double x = invert_error_function(std::abs((2 * p) - 1), 2 * (p < 0.5 ? p : 1 - p));
  return std::copysign(std::numbers::sqrt2 * x, p - 0.5);
}

/// e^-|x| times the modified Bessel function I of order 0 or 1.
double scaled_bessel_i(double order, double x) {
  const double size = std::abs(x);
  const bool is_small = size < 25;
  double term = is_small ? std::pow(size / 2, order) * std::exp(-size)
                         : 1 / std::sqrt(2 * std::numbers::pi * size);
  double sum = term;
  for (int k = 1; std::abs(term) > sum * precision; ++k) {
    const double odd = (2 * k) - 1;
    term *= is_small ? size * size / (4 * k * (k + order))
                     : ((odd * odd) - (4 * order)) / (8 * k * size);
    sum += term;
  }
  return order == 0 ? sum : std::copysign(sum, x);
}

}  // namespace

OPDOCK_REGISTER(gamma_functions, registry) {
  registry.op("lgamma", "log(|gamma(x)|)")
      .elementwise([](auto x) { return log_gamma(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g * at.x.apply("digamma"); }));
  registry.op("digamma", "The derivative of lgamma")
      .elementwise([](auto x) { return digamma(x); })
      .gradient(by_formula([](const Pullback& at) {
        return at.g * at.node.add("polygamma", {at.x.like(1), at.x});
      }));
  registry.op("polygamma", "Derivative n of digamma")
      .inputs({"n", "x"})
      .elementwise([](auto n, auto x) { return polygamma(n, x); })
      .gradient(by_formulas(polygamma_gradient));
  registry.op("zeta", "The sum of (q + k)^-x for k from 0")
      .inputs({"x", "q"})
      .elementwise([](auto x, auto q) { return hurwitz_zeta(x, q); })
      .gradient(by_formulas(zeta_gradient));
  registry.op("igamma", "The regularised lower incomplete gamma function")
      .inputs({"a", "x"})
      .elementwise([](auto a, auto x) { return x == 0 ? 0 : gamma_shares(a, x).first; })
      .gradient(by_formulas(igamma_gradient));
  registry.op("igammac", "The regularised upper incomplete gamma function")
      .inputs({"a", "x"})
      .elementwise([](auto a, auto x) { return gamma_shares(a, x).second; })
      .gradient(by_formulas(igammac_gradient));
  registry.op("betainc", "The regularised incomplete beta function")
      .inputs({"a", "b", "x"})
      .elementwise([](auto a, auto b, auto x) { return incomplete_beta(a, b, x); })
      .gradient(by_formulas(incomplete_beta_gradient));
}

OPDOCK_REGISTER(special_functions, registry) {
  registry.op("erf", "The error function")
      .elementwise([](auto x) { return std::erf(x); })
      .gradient(by_formula([](const Pullback& at) {
        return at.g * (-(at.x * at.x)).apply("exp") * (2 * std::numbers::inv_sqrtpi);
      }));
  registry.op("erfc", "1 - erf(x), accurate for large x")
      .elementwise([](auto x) { return std::erfc(x); })
      .gradient(by_formula([](const Pullback& at) { return -(at.g * error_density(at.x)); }));
  registry.op("erfinv", "The inverse of erf")
      .elementwise([](auto x) { return inverse_erf(x); })
      .gradient(by_formula([](const Pullback& at) { return at.g / error_density(at.y); }));
  registry.op("ndtri", "The quantile of the standard normal distribution")
      .elementwise([](auto p) { return normal_quantile(p); })
      .gradient(by_formula([](const Pullback& at) {
        return at.g * (2 * std::numbers::sqrt2) / error_density(at.y / std::numbers::sqrt2);
      }));
  registry.op("bessel_i0e", "e^-|x| times the Bessel function I0")
      .elementwise([](auto x) { return scaled_bessel_i(0, x); })
      .gradient(by_formula([](const Pullback& at) {
        return at.g * (at.x.apply("bessel_i1e") - (at.x.apply("sign") * at.y));
      }));
  registry.op("bessel_i1e", "e^-|x| times the Bessel function I1")
      .elementwise([](auto x) { return scaled_bessel_i(1, x); })
      .gradient(by_formula(bessel_i1e_gradient));
}

}  // namespace opdock::ops
