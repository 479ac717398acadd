// The cross product.
#include <cstddef>
#include <cstdint>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

Value decompose_cross(const Decomposition& node) {
  for (const Value operand : node.inputs()) {
    require(operand.dim(-1) == 3, "the last axis must have size 3, but the shape is ",
            operand.shape());
  }
  const auto rotated = [&](std::size_t input, std::int64_t by) {
    const Value order = node.graph().integers({by, (by + 1) % 3, (by + 2) % 3});
    return node.add("gather", {node.input(input), order}, {{"axis", -1}});
  };
  return (rotated(0, 1) * rotated(1, 2)) - (rotated(0, 2) * rotated(1, 1));
}

}  // namespace

OPDOCK_REGISTER(cross, registry) {
  registry.op("cross", "The cross product of vectors along the last axis")
      .inputs({"a", "b"})
      .decompose(decompose_cross);
}

}  // namespace opdock::ops
