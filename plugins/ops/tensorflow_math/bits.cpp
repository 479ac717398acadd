// The ops on bits whose rules are TensorFlow's own.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <string_view>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

bool fills_whole_bytes(DType dtype) {
  return is_number(dtype) || dtype == DType::complex64 || dtype == DType::complex128;
}

void infer_reinterpret(const Inference& node) {
  const DType from = supported(node.dtype(0), fills_whole_bytes);
  const DType to = supported(node.property<DType>("to"), fills_whole_bytes);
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

Value decompose_shift(const Decomposition& node) {
  const Value count = node.input(1);
  const Value limited =
      node.add("clip", {count, count.like(0), count.like(bit_width(count.dtype()) - 1)});
  return node.add(message("shift_", node.property<std::string_view>("direction")),
                  {node.input(0), limited});
}

}  // namespace

void define_bits(Registry& registry) {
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
  registry.op("population_count", "The number of bits that are set, as uint8")
      .infer([](const Inference& node) {
        supported(node.dtype(0), Integers::contains);
        infer_broadcast(node, DType::uint8);
      })
      .map(map_population_count);
  registry.op("tensorflow.Shift", "shift_left or shift_right by a count limited to [0, bits - 1]")
      .inputs({"x", "count"})
      .required_property("direction", PropertyKind::string)
      .one_of({"left", "right"})
      .decompose(decompose_shift);
}

}  // namespace opdock::ops
