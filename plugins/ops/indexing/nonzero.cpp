// Selection by a boolean mask.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <opdock/compose/axis_size.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>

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

/// It lists the positions in a chunk of a row without a branch, which a mask would mispredict.
void run_nonzero(const Call& call) {
  const Tensor truth = truth_of(call.input(0));
  const auto* flags = truth.data_as<std::uint8_t>();
  const Dims dims = truth.dims();
  const std::int64_t size = truth.size();
  const std::int64_t count = std::accumulate(flags, flags + size, std::int64_t{0});
  auto* indices = call.allocate(0, DType::int64, {std::ssize(dims), count}).data<std::int64_t>();
  if (dims.empty()) {
    return;
  }
  const Dims rows = dims.first(dims.size() - 1);
  Shape row = Shape::filled(rows.size(), 0);
  std::array<std::int64_t, chunk_length> columns;
  StopCheck stop;
  for (std::int64_t start = 0; start < size; start += dims.back(), next_index(row, rows)) {
    for (std::int64_t first = 0; first < dims.back(); first += chunk_length) {
      const std::int64_t last = std::min(first + chunk_length, dims.back());
      stop.after(last - first);
      std::int64_t found = 0;
      for (std::int64_t column = first; column < last; ++column) {
        columns[found] = column;
        found += flags[start + column];
      }
      for (std::size_t axis = 0; axis < rows.size(); ++axis) {
        std::fill_n(indices + (axis * count), found, row[axis]);
      }
      std::copy_n(columns.begin(), found, indices + (rows.size() * count));
      indices += found;
    }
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
