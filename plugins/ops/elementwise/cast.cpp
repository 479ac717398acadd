// Casts between dtypes.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/narrow_formats.hpp>
#include <opdock/registration.hpp>

#include "number_text.hpp"

namespace opdock::ops {
namespace {

bool holds_sizes(DType dtype) { return dtype == DType::int32 || dtype == DType::int64; }

Type converted_type(const Inference& node) {
  Type output = node.input(0).without_contents();
  output.dtype = node.property<DType>("to");
  return output;
}

void infer_cast(const Inference& node) {
  const Type input = node.input(0);
  Type output = converted_type(node);
  const bool is_copy = input.dtype == output.dtype && !is_container(input.dtype);
  require(is_copy || (is_real(input.dtype) && is_real(output.dtype)), ErrorCode::unsupported,
          "a cast from ", input.dtype, " to ", output.dtype, " is not supported");
  if (holds_sizes(input.dtype) && holds_sizes(output.dtype)) {
    output.elements = input.elements;
    for (std::int64_t& element : output.elements) {
      if (output.dtype == DType::int32 && !is_symbolic(element)) {
        element = static_cast<std::int32_t>(element);
      }
    }
  }
  node.set_output(0, output);
}

Narrowing narrowing_of(const PropertyReader& properties) {
  Narrowing narrowing{.saturate = properties.property<bool>("saturate")};
  if (const auto mode = properties.property<std::string_view>("round_mode"); mode != "up") {
    narrowing.rounding = mode == "down" ? PowerRounding::down : PowerRounding::nearest;
  }
  return narrowing;
}

/// Whether a float beyond the range of this dtype keeps its low bits, as in ONNX Runtime,
/// TensorFlow and PyTorch. To int32 and int64 their results depend on the processor.
bool wraps_floats(DType dtype) {
  return is_integer(dtype) && !is_narrow_integer(dtype) && !holds_sizes(dtype);
}

/// The frameworks pass through int32 to a narrower integer. What that cannot hold becomes 0.
std::uint64_t wrapped_bits(double value, bool is_below_32_bits) {
  if (is_below_32_bits ? !(std::abs(value) < 0x1p31) : !(value >= -0x1p63 && value < 0x1p64)) {
    return 0;
  }
  return value < 0x1p63 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                        : static_cast<std::uint64_t>(value);
}

void wrap_floats(const Tile& tile) {
  constexpr std::size_t chunk = 256;
  const DType from = tile.input_dtype(0);
  const DType to = tile.output_dtype();
  const bool is_below_32_bits = size_of(to) < sizeof(std::int32_t);
  std::array<double, chunk> reals;
  std::array<std::uint64_t, chunk> bits;
  for (std::size_t done = 0; done < tile.count(); done += chunk) {
    const std::size_t count = std::min(chunk, tile.count() - done);
    convert_real(static_cast<const std::byte*>(tile.input(0)) + (done * size_of(from)), from,
                 reals.data(), DType::float64, count);
    std::transform(reals.begin(), reals.begin() + count, bits.begin(),
                   [&](double value) { return wrapped_bits(value, is_below_32_bits); });
    convert(bits.data(), DType::uint64,
            static_cast<std::byte*>(tile.output()) + (done * size_of(to)), to, count);
  }
}

void map_cast(const Tile& tile) {
  const DType from = tile.input_dtype(0);
  const DType to = tile.output_dtype();
  if (from == to) {
    std::memmove(tile.output(), tile.input(0), tile.count() * size_of(from));
  } else if ((is_float(from) || is_narrow_float(from)) && wraps_floats(to)) {
    wrap_floats(tile);
  } else {
    convert_real(tile.input(0), from, tile.output(), to, tile.count(),
                 is_narrow_float(to) ? narrowing_of(tile) : Narrowing());
  }
}

void infer_cast_text(const Inference& node) {
  const Type output = converted_type(node);
  const DType from = node.dtype(0);
  require((from == DType::string && is_real(output.dtype)) ||
              (is_real(from) && output.dtype == DType::string),
          ErrorCode::unsupported, "a cast from ", from, " to ", output.dtype, " is not supported");
  node.set_output(0, output);
}

void run_cast_text(const Call& call) {
  if (call.input(0).dtype() == DType::string) {
    parse_numbers(call.input(0), call.output(0));
  } else {
    format_numbers(call.input(0), call.output(0));
  }
}

Value decompose_cast_like(const Decomposition& node) {
  const DType to = node.input(1).dtype();
  Value x = node.input(0);
  if (x.dtype() == DType::string && is_narrow_float(to)) {
    x = x.apply("cast_text", {{"to", DType::float64}});
  }
  if (x.dtype() == to) {
    return x;
  }
  if (x.dtype() == DType::string || to == DType::string) {
    return x.apply("cast_text", {{"to", to}});
  }
  return x.apply("cast", {{"to", to},
                          {"saturate", node.property<bool>("saturate")},
                          {"round_mode", node.property<std::string_view>("round_mode")}});
}

}  // namespace

OPDOCK_REGISTER(cast, registry) {
  with_narrowing(
      registry
          .op("cast",
              "x in another dtype; floats truncate to integers, and a result out of range wraps, "
              "except that floats saturate int32 and int64")
          .required_property("to", PropertyKind::dtype))
      .trait(Trait::infers_contents)
      .infer(infer_cast)
      .map(map_cast)
      .role(Role::cast)
      .gradient([](const Backward& node) { return cast_to(node.grad(0), node.input(0).dtype()); });
  registry.op("cast_text", "Numbers written as strings, or strings read as numbers")
      .required_property("to", PropertyKind::dtype)
      .trait(Trait::exact_dtypes)
      .infer(infer_cast_text)
      .kernel(run_cast_text);
  with_narrowing(registry.op("cast_like", "x in the dtype of another tensor"))
      .inputs({"x", "like"})
      .trait(Trait::exact_dtypes)
      .decompose(decompose_cast_like);
}

}  // namespace opdock::ops
