// Unpacks int4, int2 or single bits from the bytes in which model files store quantised weights.
#include <array>
#include <bit>
#include <cstdint>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

std::int64_t values_per_byte(const PropertyReader& properties) {
  const auto bits = properties.property<std::int64_t>("bits");
  require(bits == 1 || bits == 2 || bits == 4 || bits == 8, ErrorCode::unsupported, "values of ",
          bits, " bits are not supported; expected 1, 2, 4 or 8");
  return 8 / bits;
}

void infer_unpack_bits(const Inference& node) {
  require(node.dtype(0) == DType::uint8, "expected uint8, but got ", node.dtype(0));
  node.set_output(0, DType::uint8);
  Shape shape = node.shape(0);
  require(!shape.empty(), "expected at least one axis");
  shape.back() = multiply_dims(shape.back(), values_per_byte(node));
  node.set_output(0, DType::uint8, shape);
}

template <int Bits>
void unpack_bytes(const std::uint8_t* __restrict from, std::int64_t count,
                  std::uint8_t* __restrict to) {
  constexpr int per_byte = 8 / Bits;
  for (std::int64_t byte = 0; byte < count; ++byte) {
#pragma GCC unroll 8
    for (int slot = 0; slot < per_byte; ++slot) {
      to[(byte * per_byte) + slot] = (from[byte] >> (slot * Bits)) & ((1 << Bits) - 1);
    }
  }
}

void run_unpack_bits(const Call& call) {
  constexpr std::array by_log_count{unpack_bytes<8>, unpack_bytes<4>, unpack_bytes<2>,
                                    unpack_bytes<1>};
  const std::int64_t per_byte = values_per_byte(call);
  const auto unpack = by_log_count[std::countr_zero(static_cast<std::uint64_t>(per_byte))];
  const std::uint8_t* from = call.input(0).data<std::uint8_t>();
  auto* to = call.output(0).data<std::uint8_t>();
  call.threads().parallel_for(call.input(0).size(), grain_for(1),
                              [=](std::int64_t begin, std::int64_t end) {
                                unpack(from + begin, end - begin, to + (begin * per_byte));
                              });
}

}  // namespace

OPDOCK_REGISTER(unpack_bits, registry) {
  registry
      .op("unpack_bits",
          "Splits each byte into unsigned integers, such as uint4, along the last axis, low bits "
          "first")
      .property("bits", 4)
      .infer(infer_unpack_bits)
      .kernel(run_unpack_bits);
}

}  // namespace opdock::ops
