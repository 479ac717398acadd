// Selection by a boolean mask.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <span>

namespace opdock::ops {
namespace {

void infer_nonzero(const Inference& node) {
  require(is_convertible(node.dtype(0)) || node.dtype(0) == DType::string, ErrorCode::unsupported,
          "dtype ", node.dtype(0), " is not supported");
  node.set_output(0, DType::int64, {unknown_dim, unknown_dim});
  node.set_output(0, DType::int64, {std::ssize(node.shape(0)), unknown_dim});
}

Tensor truth_of(TensorView x) {
  if (x.dtype() != DType::string) {
    return x.cast(DType::boolean);
  }
  Tensor truth(DType::boolean, x.shape());
  std::ranges::transform(x.values<opdock_string>(), truth.data<bool>(),
                         [](opdock_string text) { return text.size != 0; });
  return truth;
}

void run_nonzero(const Call& call) {
  const Tensor truth = truth_of(call.input(0));
  const std::span<const bool> flags = truth.values<bool>();
  const Dims dims = truth.dims();
  const std::int64_t count = std::ranges::count(flags, true);
  auto* column = call.allocate(0, DType::int64, {std::ssize(dims), count}).data<std::int64_t>();
  Shape index = Shape::filled(dims.size(), 0);
  std::int64_t found = 0;
  StopCheck stop;
  for (const bool flag : flags) {
    stop.after(1);
    for (std::size_t axis = 0; flag && axis < dims.size(); ++axis) {
      column[(axis * count) + found] = index[axis];
    }
    found += flag ? 1 : 0;
    next_index(index, dims);
  }
}

Value decompose_compress(const Decomposition& node) {
  const Type condition = node.input(1).type();
  require(condition.dtype == DType::boolean && (!condition.ranked || condition.shape.size() == 1),
          "the condition must be a list of bool, but is ", condition);
  const Value x = node.has("axis") ? node.input(0) : flattened(node.input(0));
  const auto axis = node.property_or<std::int64_t>("axis", 0);
  // Conditions beyond the end of the axis count for nothing.
  const Value within = node.add("slice", {node.input(1), node.graph().integers({0}),
                                          AxisSize::list(node.graph(), {AxisSize(x, axis)})});
  const Value kept = within.apply("nonzero").apply("squeeze", {{"axes", Shape{0}}});
  return gather(x, kept, axis);
}

}  // namespace

OPDOCK_REGISTER(nonzero, registry) {
  registry.op("nonzero", "The int64 indices, as [rank, count], of the elements that are not zero")
      .infer(infer_nonzero)
      .kernel(run_nonzero)
      .zero_gradient();
  registry
      .op("compress", "The slices along an axis, or elements if it is unset, whose condition holds")
      .inputs({"x", "condition"})
      .property("axis", PropertyKind::integer)
      .decompose(decompose_compress);
}

}  // namespace opdock::ops
