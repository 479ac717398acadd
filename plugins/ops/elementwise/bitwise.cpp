// Operators on the bits of integers.
#include <bit>
#include <cstddef>
#include <functional>
#include <limits>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <type_traits>

namespace opdock::ops {
namespace {

void infer_bitwise(const Inference& node) {
  infer_broadcast(node, require_dtype(node.common_dtype(), Integers::contains));
}

/// These operators treat every byte alike, so one loop serves all dtypes.
template <class Combine>
void combine_bytes(const Tile& tile) {
  const auto* x = tile.input<std::byte>(0);
  const auto* y = tile.input<std::byte>(tile.input_count() - 1);
  auto* output = tile.output<std::byte>();
  const std::size_t count = tile.count() * size_of(tile.output_dtype());
  for (std::size_t index = 0; index < count; ++index) {
    output[index] = Combine{}(x[index], y[index]);
  }
}

constexpr auto invert_first = [](std::byte x, std::byte /*same*/) { return ~x; };

template <class T>
bool shifts_everything_out(T count) {
  using Unsigned = std::make_unsigned_t<T>;
  return static_cast<Unsigned>(count) >= std::numeric_limits<Unsigned>::digits;
}

template <class T>
T shifted_left(T x, T count) {
  return shifts_everything_out(count) ? T{0} : static_cast<T>(x << count);
}

template <class T>
T shifted_right(T x, T count) {
  constexpr int last_bit = (8 * sizeof(T)) - 1;
  return static_cast<T>(shifts_everything_out(count) ? x >> last_bit >> 1 : x >> count);
}

void map_population_count(const Tile& tile) {
  const std::size_t width = size_of(tile.input_dtype(0));
  for (std::size_t index = 0; index < tile.count(); ++index) {
    int count = 0;
    for (std::size_t byte = 0; byte < width; ++byte) {
      count += std::popcount(tile.input<std::uint8_t>(0)[(index * width) + byte]);
    }
    tile.output<std::uint8_t>()[index] = static_cast<std::uint8_t>(count);
  }
}

}  // namespace

OPDOCK_REGISTER(bitwise, registry) {
  const auto define_pairwise = [&](const char* name, const char* summary, MapFunction map) {
    registry.op(name, summary)
        .inputs({"x", "y"})
        .trait(Trait::commutative)
        .infer(infer_bitwise)
        .map(std::move(map));
  };
  define_pairwise("bitwise_and", "x & y", combine_bytes<std::bit_and<>>);
  define_pairwise("bitwise_or", "x | y", combine_bytes<std::bit_or<>>);
  define_pairwise("bitwise_xor", "x ^ y", combine_bytes<std::bit_xor<>>);
  registry.op("bitwise_not", "~x").infer(infer_bitwise).map(combine_bytes<decltype(invert_first)>);
  registry.op("shift_left", "x << y; a count that is negative or too large leaves 0")
      .elementwise<Integers>([](auto x, auto y) { return shifted_left(x, y); });
  registry.op("shift_right", "x >> y; a count that is negative or too large leaves the sign")
      .elementwise<Integers>([](auto x, auto y) { return shifted_right(x, y); });
  registry.op("population_count", "The number of bits that are set, as uint8")
      .infer([](const Inference& node) {
        require_dtype(node.dtype(0), Integers::contains);
        infer_broadcast(node, DType::uint8);
      })
      .map(map_population_count);
}

}  // namespace opdock::ops
