// Selecting slices by tuples of indices.
#include <cstddef>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/copy_runs.hpp>
#include <opdock/registration.hpp>

#include "index_tuples.hpp"

namespace opdock::ops {
namespace {

void infer_gather_nd(const Inference& node) {
  const DType dtype = infer_indexed_dtype(node);
  const auto batch_rank = node.property<std::size_t>("batch_dims");
  node.set_output(0, dtype, shape_of_slices(node.shape(0), node.shape(1), batch_rank));
}

void run_gather_nd(const Call& call) {
  const TensorView x = call.input(0);
  const Slices slices = locate_slices(call, call.property<std::size_t>("batch_dims"));
  const auto element_size = static_cast<std::int64_t>(size_of(x.dtype()));
  const std::int64_t slice_size = slices.width * element_size;
  const auto copy_slices = [&](std::int64_t begin, std::int64_t end) {
    with_run_copier(
        slice_size, [=, from = x.bytes(), to = call.output(0).bytes()](const auto copy) {
          for (std::int64_t slice = begin; slice < end; ++slice) {
            copy(to + (slice * slice_size), from + (slices.offsets[slice] * element_size));
          }
        });
  };
  call.threads().parallel_for(std::ssize(slices.offsets), grain_for(slices.width), copy_slices);
}

/// scatter_nd has no batch axes, so each tuple first gets the position of its batch item.
Value gather_nd_gradient(const Backward& node) {
  const Value indices = node.input(1);
  Values columns;
  for (std::int64_t axis = 0; axis < node.property<std::int64_t>("batch_dims"); ++axis) {
    Shape column = indices.known_shape();
    column.back() = 1;
    columns.push_back(cast_to(positions_along(indices, axis), indices.dtype())
                          .apply("broadcast", {{"shape", column}}));
  }
  columns.push_back(indices);
  const Value tuples = columns.size() == 1 ? indices : concat(columns, -1);
  return node.add("scatter_nd", {zero_gradient_like(node.input(0)), tuples, node.grad(0)},
                  {{"reduction", "add"}});
}

}  // namespace

OPDOCK_REGISTER(gather_nd, registry) {
  registry.op("gather_nd", "The slices of x that the tuples along the last axis of indices name")
      .inputs({"x", "indices"})
      .property("batch_dims", 0)
      .at_least(0)
      .annotate("moves_elements", true)
      .infer(infer_gather_nd)
      .plan([](const Inference& node) {
        return plan_slices(node, node.property<std::size_t>("batch_dims"), run_gather_nd);
      })
      .gradient(gather_nd_gradient);
}

}  // namespace opdock::ops
