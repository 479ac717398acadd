// Every entry of the table of elementwise functions, against its definition in wider numbers, over
// the whole range of its operands.
#include "simd/elementwise.hpp"

#include <bit>
#include <cstring>
#include <map>
#include <numbers>
#include <sstream>

#include "check.hpp"

namespace opdock::cpu::test {
namespace {

/// It holds every value of every dtype.
using Exact = long double;
using Whole = __int128;
using Arguments = std::array<Exact, max_operands>;

struct Format {
  Index size;
  Exact (*read)(const std::byte*);
  void (*write)(Exact, std::byte*);
  bool is_real = false;
  int digits = 0;
  Exact smallest = 0;
  Exact largest = 0;
};

template <class T>
Exact read_number(const std::byte* from) {
  T number;
  std::memcpy(&number, from, sizeof(T));
  return number;
}

/// Integers wrap.
template <class T>
void write_number(Exact value, std::byte* to) {
  using Through = std::conditional_t<std::is_integral_v<T>, Whole, Exact>;
  const auto number = static_cast<T>(static_cast<Through>(value));
  std::memcpy(to, &number, sizeof(T));
}

template <class T>
Format format_of() {
  using Limits = std::numeric_limits<T>;
  return {sizeof(T),      read_number<T>,       write_number<T>, Limits::is_iec559,
          Limits::digits, Limits::denorm_min(), Limits::max()};
}

template <int Fraction>
Exact read_half(const std::byte* from) {
  constexpr int top = (1 << (15 - Fraction)) - 1;
  const auto bits = static_cast<int>(read_number<std::uint16_t>(from));
  const int exponent = (bits >> Fraction) & top;
  const int fraction = bits & ((1 << Fraction) - 1);
  double size = std::ldexp(fraction + (exponent > 0 ? 1 << Fraction : 0),
                           std::max(exponent, 1) - (top / 2) - Fraction);
  if (exponent == top) {
    size = fraction == 0 ? INFINITY : NAN;
  }
  return bits >= 0x8000 ? -size : size;
}

const Format& format_named(std::string_view name) {
  static const std::map<std::string_view, Format> formats{
      {"bool", format_of<bool>()},
      {"int8", format_of<std::int8_t>()},
      {"uint8", format_of<std::uint8_t>()},
      {"int16", format_of<std::int16_t>()},
      {"uint16", format_of<std::uint16_t>()},
      {"int32", format_of<std::int32_t>()},
      {"uint32", format_of<std::uint32_t>()},
      {"int64", format_of<std::int64_t>()},
      {"uint64", format_of<std::uint64_t>()},
      {"float32", format_of<float>()},
      {"float64", format_of<double>()},
      {"float16", {2, read_half<10>, nullptr, true, 11, 0x1p-24, 65504}},
      {"bfloat16", {2, read_half<7>, nullptr, true, 8, 0x1p-133, 0x1.FEp127}}};
  return formats.at(name);
}

Exact last_place(Exact value, const Format& format) {
  const int exponent = value == 0 ? -9999 : std::ilogb(value);
  return std::max(std::ldexp(Exact{1}, exponent + 1 - format.digits), format.smallest);
}

/// To the nearest value of the format, or for integers wrapped into it.
Exact rounded(Exact value, const Format& format) {
  if (!format.is_real) {
    std::array<std::byte, sizeof(std::int64_t)> bytes{};
    format.write(value, bytes.data());
    return format.read(bytes.data());
  }
  if (!std::isfinite(value)) {
    return value;
  }
  const Exact step = last_place(value, format);
  const Exact nearest = std::nearbyint(value / step) * step;
  return std::abs(nearest) > format.largest ? nearest * INFINITY : nearest;
}

Exact truncated(Exact x, const Format& to) {
  if (to.size < 4) {
    return std::abs(x) < 0x1p31 ? std::trunc(x) : 0;
  }
  return std::isnan(x) ? 0 : std::clamp(std::trunc(x), -to.largest - 1, to.largest);
}

Whole whole_result(std::string_view op, Whole x, Whole y, const Format& format) {
  const bool shifts_all = y < 0 || y >= 8 * format.size;
  const auto wrapped_product = [](Whole a, Whole b) -> Whole {
    return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
  };
  const Whole divisor = y == 0 ? 1 : y;
  const std::initializer_list<std::pair<std::string_view, Whole>> results{
      {"add", x + y},
      {"sub", x - y},
      {"mul", wrapped_product(x, y)},
      {"power", wrapped_product(wrapped_product(x, x), y == 3 ? x : 1)},
      {"div", x / divisor},
      {"fmod", x % divisor},
      {"mod", ((x % divisor) + divisor) % divisor},
      {"bitwise_and", x & y},
      {"bitwise_or", x | y},
      {"bitwise_xor", x ^ y},
      {"bitwise_not", ~x},
      {"shift_left", shifts_all ? 0 : wrapped_product(x, Whole{1} << y)},
      {"shift_right", x >> (shifts_all ? 100 : y)}};
  return static_cast<std::int64_t>(
      std::ranges::find(results, op, &std::pair<std::string_view, Whole>::first)->second);
}

bool has_whole_result(std::string_view op) {
  return op.starts_with("bitwise") || op.starts_with("shift") || op.ends_with("mod") ||
         op == "add" || op == "sub" || op == "mul" || op == "div" || op == "power";
}

Exact larger(Exact x, Exact y) { return x > y || std::isnan(x) ? x : y; }
Exact smaller(Exact x, Exact y) { return x < y || std::isnan(x) ? x : y; }
Exact single(Exact x) { return static_cast<float>(x); }
double logistic(double x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
}
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

Exact floored_remainder(double x, double y) {
  const double rest = std::fmod(x, y);
  if (rest == 0) {
    return std::copysign(0.0, y);
  }
  return (rest < 0) != (y < 0) ? rest + y : rest;
}

struct Definition {
  Exact (*formula)(const Arguments&);
  /// The error allowed: units in the last place, and an absolute one times 1 + |x|.
  double units = 0;
  double absolute = 0;
};

// Sums and functions of the C library are in double, which rounds as a float64 kernel must.
#define OF(expression)                                      \
  [](const Arguments& arguments) -> Exact {                 \
    [[maybe_unused]] const auto [a, b, c, d] = arguments;   \
    [[maybe_unused]] const auto x = static_cast<double>(a); \
    [[maybe_unused]] const auto y = static_cast<double>(b); \
    return expression;                                      \
  }

const Definition& definition_of(std::string_view op) {
  constexpr double root = std::numbers::sqrt2;
  constexpr double slope = 2 * root * std::numbers::inv_sqrtpi;
  static const std::map<std::string_view, Definition> definitions{
      {"add", {OF(x + y)}},
      {"sub", {OF(x - y)}},
      {"mul", {OF(x * y)}},
      {"div", {OF(x / y)}},
      {"fmod", {OF(std::fmod(x, y))}},
      {"mod", {OF(floored_remainder(x, y))}},
      {"mul_add", {OF(static_cast<double>(single(x * y)) + static_cast<double>(c))}},
      {"sub_mul_add",
       {OF(static_cast<double>(single(single(x - y) * c)) + static_cast<double>(d))}},
      {"maximum", {OF(larger(a, b))}},
      {"minimum", {OF(smaller(a, b))}},
      {"clip", {OF(smaller(larger(a, b), c))}},
      {"reciprocal", {OF(1 / x)}},
      {"sqrt", {OF(std::sqrt(x))}},
      {"power", {OF(std::pow(x, y)), 3}},
      {"neg", {OF(-a)}},
      {"abs", {OF(std::abs(a))}},
      {"sign", {OF(std::isnan(a) && b != 0 ? a : int{a > 0} - int{a < 0})}},
      {"floor", {OF(std::floor(x))}},
      {"ceil", {OF(std::ceil(x))}},
      {"round", {OF(std::round(x))}},
      {"round_even", {OF(std::nearbyint(x))}},
      {"equal", {OF(a == b)}},
      {"not_equal", {OF(a != b)}},
      {"less", {OF(a < b)}},
      {"less_equal", {OF(a <= b)}},
      {"greater", {OF(a > b)}},
      {"greater_equal", {OF(a >= b)}},
      {"logical_and", {OF(a != 0 && b != 0)}},
      {"logical_or", {OF(a != 0 || b != 0)}},
      {"logical_xor", {OF(a != b)}},
      {"logical_not", {OF(a == 0)}},
      {"where", {OF(a != 0 ? b : c)}},
      {"cast", {OF(a)}},
      {"exp", {OF(std::exp(x)), 4}},
      {"expm1", {OF(std::expm1(x)), 4}},
      {"log", {OF(std::log(x)), 2}},
      {"log1p", {OF(std::log1p(x)), 2}},
      {"erf", {OF(std::erf(x)), 12}},
      {"sin", {OF(std::sin(x)), 3}},
      {"cos", {OF(std::cos(x)), 3}},
      {"tan", {OF(std::tan(x)), 4}},
      {"asin", {OF(std::asin(x)), 3}},
      {"acos", {OF(std::acos(x)), 2}},
      {"atan", {OF(std::atan(x)), 3}},
      {"atan2", {OF(std::atan2(x, y)), 4}},
      {"sinh", {OF(std::sinh(x)), 3}},
      {"cosh", {OF(std::cosh(x)), 2}},
      {"tanh", {OF(std::tanh(x)), 8}},
      {"asinh", {OF(std::asinh(x)), 3}},
      {"acosh", {OF(std::acosh(x)), 3}},
      {"atanh", {OF(std::atanh(x)), 3}},
      {"relu", {OF(a < b ? b : a)}},
      {"leakyrelu", {OF(x < 0 ? x * y : x)}},
      {"prelu", {OF(x > 0 ? x : x * y)}},
      {"thresholded_relu", {OF(a > b ? a : c)}},
      {"elu", {OF(x < 0 ? y * std::expm1(x) : x), 3}},
      {"selu", {OF(c * (x > 0 ? x : y * std::expm1(x))), 3}},
      {"celu", {OF(x > 0 ? x : y * std::expm1(single(x / y))), 4}},
      {"softsign", {OF(x / (1 + std::abs(x))), 2}},
      {"softplus", {OF(softplus(x)), 5}},
      {"mish", {OF(x * std::tanh(softplus(x))), 6, 1e-44}},
      {"sigmoid", {OF(logistic(x)), 5, 2e-40}},
      {"silu", {OF(x * logistic(x)), 6, 2e-38}},
      {"swish", {OF(x * logistic(single(x * y))), 6, 2e-38}},
      {"hardsigmoid", {OF(std::clamp<double>(single(x * y) + c, 0, 1))}},
      {"hardswish", {OF(x * std::clamp((x / 6) + 0.5, 0.0, 1.0)), 2, 6e-8}},
      {"gelu", {OF(x / 2 * std::erfc(-x / root)), 4, 1.5e-7}},
      {"gelu_tanh", {OF(x * logistic(slope * (x + (0.044715 * x * x * x)))), 6, 5e-8}}};
  return definitions.at(op);
}

/// Special values first, and then every binade, and densely where functions bend or overflow.
std::vector<Exact> real_samples(const Format& format) {
  std::vector<Exact> sizes{0,       format.smallest, 0.5,     1,        2,  3, 2.5,
                           0x1p31L, format.largest,  0x1p63L, INFINITY, NAN};
  for (int step = 1; step < 500; ++step) {
    sizes.insert(sizes.end(), {step * 0.0121L, step * (format.size == 4 ? 0.213L : 1.52L),
                               step * step * 3 * std::numbers::pi_v<Exact> / 2});
  }
  for (int bit = 1; bit <= format.digits; ++bit) {
    const Exact little = std::ldexp(Exact{1}, -bit);
    sizes.insert(sizes.end(), {1 + little, 1 - little, 0.5L - little, (1 / little) - 0.5L});
  }
  for (Exact size = format.smallest; size < format.largest; size *= format.size == 4 ? 1.73L : 77) {
    sizes.push_back(size);
  }
  std::vector<Exact> samples;
  for (const Exact size : sizes) {
    samples.insert(samples.end(), {size, -size});
  }
  return samples;
}

std::vector<Exact> whole_samples(const Format& format) {
  std::vector<Exact> samples;
  for (const Exact size : {0.0L, 1.0L, 2.0L, 3.0L, 7.0L, 8.0L, 31.0L, 32.0L, 63.0L, 64.0L,
                           format.largest, format.largest + 1}) {
    samples.insert(samples.end(), {size, -size});
  }
  for (int index = 0; index < 500; ++index) {
    samples.push_back(static_cast<Exact>(random_bits() >> (index % 64)));
  }
  return samples;
}

constexpr Index special_samples = 24;
constexpr Index special_pairs = special_samples * special_samples;

struct Column {
  Exact at(Index index) const {
    return format->read(&bytes[(is_repeated ? 0 : index) * format->size]);
  }
  BlockOperand operand() const {
    return {bytes.data(), is_repeated ? 0 : function_block * format->size};
  }

  const Format* format;
  bool is_repeated;
  Array<std::byte> bytes;
};

/// Every pair of special values comes first. Then the first operand runs through its samples, and
/// the others are drawn from theirs. A parameter is one ordinary number.
Column column_of(const ElementwiseFunction& function, std::size_t position, Index count) {
  const Format& format = format_named(function.operands[position]);
  const bool is_parameter =
      position > 0 && function.apply_to_rows != nullptr && definition_of(function.op).units > 0;
  Column column{&format, is_parameter,
                Array<std::byte>((is_parameter ? function_block : count) * format.size)};
  const std::vector<Exact> samples = format.is_real ? real_samples(format) : whole_samples(format);
  for (Index index = 0; index * format.size < std::ssize(column.bytes); ++index) {
    const auto drawn = static_cast<std::uint64_t>(random_bits());
    std::size_t sample = position == 0 ? index : drawn;
    if (index < special_pairs) {
      sample = position == 1 ? index / special_samples : sample % special_samples;
    }
    Exact value = is_parameter ? 1.3L * position : samples[sample % samples.size()];
    if (position == 1 && !function.failure.empty() && rounded(value, format) == 0) {
      value = 5;
    }
    if (format.write != nullptr) {
      format.write(value, &column.bytes[index * format.size]);
    } else {
      write_number<std::uint16_t>(drawn, &column.bytes[index * format.size]);
    }
  }
  return column;
}

bool is_right(const ElementwiseFunction& function, Arguments arguments, Exact actual) {
  const Format& format = format_named(function.result);
  const Format& first = format_named(function.operands[0]);
  if (function.exponent) {
    arguments[1] = *function.exponent;
  }
  if (!first.is_real && has_whole_result(function.op)) {
    const Whole result = whole_result(function.op, static_cast<Whole>(arguments[0]),
                                      static_cast<Whole>(arguments[1]), format);
    return actual == rounded(static_cast<Exact>(result), format);
  }
  const Definition& definition = definition_of(function.op);
  Exact exact = definition.formula(arguments);
  if (first.is_real && !format.is_real) {
    exact = function.result == "bool" ? Exact(exact != 0) : truncated(exact, format);
  }
  const Exact nearest = rounded(exact, format);
  if (std::isnan(nearest) || std::isnan(actual)) {
    return std::isnan(nearest) && std::isnan(actual);
  }
  if (actual == nearest) {
    return std::signbit(actual) == std::signbit(nearest);
  }
  const Exact absolute = format.size == 4 ? definition.absolute : 0;
  return definition.units > 0 && std::isfinite(nearest) &&
         std::abs(actual - exact) <= (definition.units * last_place(exact, format)) +
                                         (absolute * (1 + std::abs(arguments[0])));
}

void report(const ElementwiseFunction& function, const Arguments& arguments, Exact actual) {
  std::ostringstream text;
  text.precision(20);
  text << function.op << " of " << function.operands[0] << " (" << arguments[0] << ", "
       << function.exponent.value_or(arguments[1]) << ") is not " << function.result << " "
       << actual;
  fail(text.str(), std::source_location::current());
}

/// The form for rows must give the very numbers of that for blocks, and leave the gaps alone.
void expect_same_in_rows(const ElementwiseFunction& function, const Kernels& kernels) {
  const std::array parameters{0.3F, 0.6F, 0.9F};
  std::array<std::array<float, function_block>, max_operands> blocks{};
  std::array<BlockOperand, max_operands> operands{};
  for (std::size_t index = 0; index < max_operands; ++index) {
    blocks[index].fill(index > 0 ? parameters[index - 1] : 0);
    operands[index] = {reinterpret_cast<const std::byte*>(blocks[index].data()), 0};
  }
  for (const Index columns : lengths(kernels)) {
    const Array<float> x = noise((5 * (columns + 1)) - 1);
    Array<float> y = x;
    function.apply_to_rows(y.data(), offsets(5, columns + 1).data(), 5, columns, parameters.data());
    for (Index index = 0; index < std::ssize(x); ++index) {
      blocks[0][0] = x[index];
      function.apply(operands.data(), reinterpret_cast<std::byte*>(blocks[0].data()), 1);
      if (y[index] != (index % (columns + 1) < columns ? blocks[0][0] : x[index])) {
        return report(function, {x[index]}, y[index]);
      }
    }
  }
}

void expect_function(const ElementwiseFunction& function) {
  const Index blocks = format_named(function.operands[0]).is_real ? 80 : 18;
  const Index count = blocks * function_block;
  std::vector<Column> columns;
  std::vector<BlockOperand> operands;
  for (std::size_t index = 0; index < max_operands && !function.operands[index].empty(); ++index) {
    operands.push_back(columns.emplace_back(column_of(function, index, count)).operand());
  }
  const Format& format = format_named(function.result);
  Column results{&format, false, Array<std::byte>(count * format.size)};
  const bool succeeds = function.apply(operands.data(), results.bytes.data(), blocks);
  for (Index index = 0; index < count; ++index) {
    Arguments arguments{};
    std::ranges::transform(columns, arguments.begin(),
                           [&](const Column& column) { return column.at(index); });
    if (!succeeds || !is_right(function, arguments, results.at(index))) {
      return report(function, arguments, results.at(index));
    }
  }
  if (!function.failure.empty()) {
    format.write(0, &columns[1].bytes[(count - 1) * format.size]);
    if (function.apply(operands.data(), results.bytes.data(), blocks)) {
      report(function, {columns[0].at(count - 1), 0}, results.at(count - 1));
    }
  }
}

SIMD_CHECK(elementwise) {
  for (const ElementwiseFunction& function : entry(kernels.elementwise)->functions) {
    expect_function(function);
    if (function.apply_to_rows != nullptr) {
      expect_same_in_rows(function, kernels);
    }
  }
}

template <class T>
void expect_repeats(const Kernels& kernels, Index count, Index times) {
  const Array<T> x = noise<T>(count);
  const auto* bytes = reinterpret_cast<const std::byte*>(x.data());
  Array<T> y((count * times) + (repeat_overrun / sizeof(T)));
  auto* to = reinterpret_cast<std::byte*>(y.data());
  kernels.elementwise->repeat_each[std::countr_zero(sizeof(T))](bytes, count, times, to);
  expect_each(y, [&](Index i) { return i < count * times ? x[i / times] : y[i]; });

  Array<T> rows(count * times);
  kernels.elementwise->repeat_row(bytes, count * sizeof(T), times,
                                  reinterpret_cast<std::byte*>(rows.data()));
  expect_each(rows, [&](Index i) { return x[i % count]; });
}

SIMD_CHECK(repeats) {
  for (const Index count : {1, 3, 36}) {
    for (const Index times : {1, 2, 5, 17, 65}) {
      expect_repeats<std::uint8_t>(kernels, count, times);
      expect_repeats<std::uint16_t>(kernels, count, times);
      expect_repeats<std::uint32_t>(kernels, count, times);
      expect_repeats<std::uint64_t>(kernels, count, times);
    }
  }
}

SIMD_CHECK(row_copies) {
  for (const Index columns : lengths(kernels)) {
    const Index stride = columns + 1;
    const Array<Index> places = offsets(3, stride);
    const Array<float> x = noise((3 * stride) - 1);
    Array<float> dense(3 * columns);
    kernels.elementwise->gather_rows(x.data(), places.data(), 3, columns, dense.data());
    expect_each(dense, [&](Index i) { return x[places[i / columns] + (i % columns)]; });
    Array<float> y(x.size());
    kernels.elementwise->scatter_rows(dense.data(), places.data(), 3, columns, y.data());
    expect_each(y, [&](Index i) { return i % stride < columns ? x[i] : 0; });
  }
}

SIMD_CHECK(add) {
  for (const Index count : lengths(kernels)) {
    const Array<float> x = noise(count);
    const Array<float> y = noise(count);
    Array<float> z = x;
    entry(kernels.add)(z.data(), y.data(), z.data(), count);
    expect_each(z, [&](Index i) { return x[i] + y[i]; });
  }
}

}  // namespace
}  // namespace opdock::cpu::test
