// Kernels that plugins attach to their ops: see docs/gpu.md.
#include <algorithm>

#include "gpu/claims.hpp"

namespace opdock::gpu {
namespace {

void add_shape(Launch& launch, const std::string& tensor, const Shape& shape) {
  launch.number(tensor + "_rank", std::ssize(shape)).numbers(tensor + "_shape", shape);
}

void lower_supplied(Planner& plan, const std::string& body) {
  const Inference& node = plan.node;
  Launch launch;
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    const std::string name = message("x", index);
    add_shape(launch.reads(name, node.dtype(index), plan.input(index)), name, node.shape(index));
  }
  add_shape(launch.writes("y", node.output(0).dtype, Planner::output()), "y", plan.output_shape());
  for (const opdock_property& property : node.raw_properties()) {
    const TensorView value(property.value);
    if (value && value.rank() == 0 && is_convertible(value.dtype())) {
      launch.scalar(property.name,
                    value.cast(is_float(value.dtype()) ? DType::float32 : value.dtype()));
    }
  }
  plan.for_each(element_count(plan.output_shape()), launch, body);
}

}  // namespace

std::optional<DeviceNode> supplied_kernel(Node node) {
  const TensorView body = node.annotation("gpu.kernel");
  const auto computable = [](Value value) { return value && is_computable(value.dtype()); };
  if (!body || node.kernel() == nullptr || node.kernel()->infer == nullptr ||
      node.has(Trait::random) || node.outputs().size() != 1 || !computable(node.output()) ||
      node.inputs().size() >= Launch::max_buffers ||
      !std::ranges::all_of(node.inputs(), computable)) {
    return std::nullopt;
  }
  return DeviceNode(
      node, [text = property_as<std::string>(body)](Planner& plan) { lower_supplied(plan, text); });
}

}  // namespace opdock::gpu
