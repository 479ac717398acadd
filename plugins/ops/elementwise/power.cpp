// Powers and the square root. The base and the exponent may differ in dtype, so both are widened a
// chunk at a time.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/pullback.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/registration.hpp>

#include "singular_points.hpp"

namespace opdock::ops {
namespace {

constexpr std::size_t power_chunk = 256;

/// The elements [first, first + count) of a tile.
struct Chunk {
  template <class T>
  std::array<T, power_chunk> read(std::size_t input) const {
    const DType dtype = tile.input_dtype(input);
    std::array<T, power_chunk> values{};
    convert(tile.input<std::byte>(input) + (first * size_of(dtype)), dtype, values.data(),
            dtype_of<T>, count);
    return values;
  }
  template <class T>
  void write(const std::array<T, power_chunk>& values) const {
    const DType dtype = tile.output_dtype();
    convert(values.data(), dtype_of<T>, tile.output<std::byte>() + (first * size_of(dtype)), dtype,
            count);
  }

  const Tile& tile;
  std::size_t first;
  std::size_t count;
};

std::int64_t wrapping_power(std::int64_t base, std::uint64_t exponent) {
  auto square = static_cast<std::uint64_t>(base);
  std::uint64_t result = 1;
  for (; exponent != 0; exponent /= 2) {
    result *= exponent % 2 == 1 ? square : 1;
    square *= square;
  }
  return static_cast<std::int64_t>(result);
}

std::int64_t truncated_power(double base, double exponent, DType dtype) {
  require(base != 0 || !(exponent < 0), "integer division by zero: 0 to a negative power");
  const double real = std::pow(base, exponent);
  std::int64_t narrow = 0;
  std::int64_t result = 0;
  convert(&real, DType::float64, &narrow, dtype, 1);
  convert(&narrow, dtype, &result, DType::int64, 1);
  return result;
}

/// Whole exponents stay in integers, since a double cannot hold every int64.
void raise_integers(const Chunk& chunk) {
  auto values = chunk.read<std::int64_t>(0);
  const auto bases = chunk.read<double>(0);
  const auto whole_exponents = chunk.read<std::int64_t>(1);
  const bool has_integer_exponents = is_integer(chunk.tile.input_dtype(1));
  const auto exponents = chunk.read<double>(1);
  for (std::size_t index = 0; index < chunk.count; ++index) {
    const double exponent = exponents[index];
    const std::int64_t whole = whole_exponents[index];
    const bool is_whole = has_integer_exponents || exponent == static_cast<double>(whole);
    const bool stays_whole = is_whole && (exponent >= 0 || std::abs(bases[index]) == 1);
    values[index] = stays_whole
                        ? wrapping_power(values[index], static_cast<std::uint64_t>(whole))
                        : truncated_power(bases[index], exponent, chunk.tile.output_dtype());
  }
  chunk.write(values);
}

void raise_floats(const Chunk& chunk) {
  auto values = chunk.read<double>(0);
  const auto exponents = chunk.read<double>(1);
  for (std::size_t index = 0; index < chunk.count; ++index) {
    const double base = values[index];
    values[index] = exponents[index] == 2 ? base * base : std::pow(base, exponents[index]);
  }
  chunk.write(values);
}

void map_power(const Tile& tile) {
  const auto raise = is_float(tile.output_dtype()) ? raise_floats : raise_integers;
  for (std::size_t first = 0; first < tile.count(); first += power_chunk) {
    raise({tile, first, std::min(power_chunk, tile.count() - first)});
  }
}

/// Zeroes the gradient of a root where a norm vanishes. A negative power is infinite there, so it
/// is zeroed only if no gradient arrives.
Value flat_at_vanishing_norm(const Pullback& at, Value exponent, Value gradient) {
  const auto is_smooth = [](double number) { return number >= 1; };
  if (is_constant_where_all(exponent, is_smooth, INT64_MAX)) {
    return gradient;
  }
  const Value vanishes = at_vanishing_norm(at.x);
  if (!vanishes) {
    return gradient;
  }
  const Value is_root = logical_and(compare(exponent, "greater", 0), compare(exponent, "less", 1));
  const Value is_lost = logical_and(compare(exponent, "less", 0), compare(at.g, "equal", 0));
  return zeroed_where(logical_and(vanishes, logical_or(is_root, is_lost)), gradient);
}

/// x^0 is flat in x, and 0^y in y, though the formulas give 0 times infinity there.
Values power_gradient(const Pullback& at) {
  const Value given = at.node.input(1);
  const Value exponent = cast_to(given, at.x.dtype());
  const Value is_zero = compare(at.x, "equal", 0);
  Value is_flat = compare(exponent, "equal", 0);
  if (!given.is_constant()) {
    is_flat = logical_and(is_flat, is_zero);
  }
  const Value lowered = at.node.add("power", {at.x, zeroed_where(is_flat, exponent - 1)});
  const Value ignores_exponent = at.node.property<bool>("tensorflow_gradient")
                                     ? compare(at.x, "less_equal", 0)
                                     : logical_and(is_zero, compare(exponent, "greater_equal", 0));
  const Value base = one_where(ignores_exponent, at.x);
  return {flat_at_vanishing_norm(at, exponent, at.g * exponent * lowered),
          at.g * at.y * base.apply("log")};
}

Value root_gradient(const Pullback& at) {
  Value root = at.y;
  // In TensorFlow a gradient of 0 stays 0, whatever the slope.
  if (at.node.property<bool>("tensorflow_gradient")) {
    root = one_where(logical_and(compare(at.g, "equal", 0), compare(root, "equal", 0)), root);
  }
  const Value gradient = at.g / (root * 2);
  const Value vanishes = at_vanishing_norm(at.x);
  return vanishes ? zeroed_where(vanishes, gradient) : gradient;
}

}  // namespace

OPDOCK_REGISTER(power, registry) {
  registry.op("power", "x^y in the dtype of x; y may have another")
      .inputs({"x", "y"})
      .property("tensorflow_gradient", false)
      .infer([](const Inference& node) {
        require_dtype(node.dtype(1), is_number);
        infer_broadcast(node, require_dtype(node.dtype(0), is_number));
      })
      .map(map_power)
      .gradient(by_formulas(power_gradient));
  registry.op("pow", "x^p")
      .family(Family::transform)
      .number(7)
      .required_property("p", PropertyKind::real)
      .annotate("exact_integers", true)
      .decompose([](const Decomposition& node) {
        const Value x = node.input(0);
        const auto p = node.property<double>("p");
        const bool is_single = x.dtype() == DType::float32;
        return node.add(
            "power",
            {x, is_single ? x.like(p) : node.graph().constant(node.property<TensorView>("p"))});
      });
  registry.op("sqrt", "The square root")
      .family(Family::transform)
      .number(14)
      .property("tensorflow_gradient", false)
      .elementwise([](auto x) { return std::sqrt(x); })
      .gradient(by_formula(root_gradient));
}

}  // namespace opdock::ops
