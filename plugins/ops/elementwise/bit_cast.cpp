// Reading the bits of a tensor as another dtype.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/narrow_formats.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

bool fills_whole_bytes(DType dtype) {
  return is_number(dtype) || dtype == DType::complex64 || dtype == DType::complex128;
}

void infer_reinterpret(const Inference& node) {
  const DType from = require_dtype(node.dtype(0), fills_whole_bytes);
  const DType to = require_dtype(node.property<DType>("to"), fills_whole_bytes);
  node.set_output(0, to);
  Shape shape = node.shape(0);
  const auto from_size = static_cast<std::int64_t>(size_of(from));
  const auto to_size = static_cast<std::int64_t>(size_of(to));
  if (from_size > to_size) {
    shape.push_back(from_size / to_size);
  } else if (from_size < to_size) {
    require(!shape.empty() && may_equal(shape.back(), to_size / from_size), "to read ", from,
            " as ", to, " the last axis must have size ", to_size / from_size,
            ", but the shape is ", shape);
    shape.erase(shape.size() - 1);
  }
  node.set_output(0, to, shape);
}

bool has_bit_pattern(DType dtype) {
  return is_real(dtype) || dtype == DType::complex64 || dtype == DType::complex128;
}

void infer_bit_cast(const Inference& node) {
  const DType from = require_dtype(node.dtype(0), has_bit_pattern);
  Type output = node.input(0).without_contents();
  output.dtype = node.property<DType>("to");
  require(bit_width(from) == bit_width(require_dtype(output.dtype, has_bit_pattern)), from, " and ",
          output.dtype, " differ in width");
  node.set_output(0, output);
}

void map_bit_cast(const Tile& tile) {
  const DType to = tile.output_dtype();
  const auto* bytes = tile.input<std::uint8_t>(0);
  if (to == DType::boolean) {
    convert(bytes, DType::uint8, tile.output(), to, tile.count());
  } else if (bit_width(to) < 8) {
    std::transform(bytes, bytes + tile.count(), tile.output<std::uint8_t>(),
                   [&](std::uint8_t bits) { return stored_byte(bits, to); });
  } else {
    std::memmove(tile.output(), bytes, tile.count() * size_of(to));
  }
}

}  // namespace

OPDOCK_REGISTER(bit_cast, registry) {
  registry
      .op("reinterpret",
          "The bytes of x as another dtype; a narrower one adds a last axis, and a wider one "
          "consumes it")
      .required_property("to", PropertyKind::dtype)
      .trait(Trait::exact_dtypes)
      .infer(infer_reinterpret)
      .kernel([](const Call& call) {
        std::copy_n(call.input(0).bytes(), call.input(0).byte_size(), call.output(0).bytes());
      });
  registry.op("bit_cast", "The bits of x, read as another dtype of the same width")
      .required_property("to", PropertyKind::dtype)
      .trait(Trait::exact_dtypes)
      .infer(infer_bit_cast)
      .map(map_bit_cast);
}

}  // namespace opdock::ops
