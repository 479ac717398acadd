// Ops that select elements by indices from data.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/copy_runs.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>

#include "index_reader.hpp"

namespace opdock::ops {
namespace {

void infer_gather(const Inference& node) {
  const DType dtype = infer_indexed_dtype(node);
  const Shape input = node.shape(0);
  const std::size_t axis = indexed_axis(node, input.size());
  Type output(dtype, input.slice(0, axis));
  output.shape.append(node.shape(1));
  output.shape.append(input.slice(axis + 1, input.size()));

  const Type selection = node.input(1);
  const auto elements = node.input(0).partial_elements();
  if (input.size() == 1 && elements && selection.value && selection.partial_elements()) {
    for (const std::int64_t index : selection.value.to_vector<std::int64_t>()) {
      output.elements.push_back((*elements)[checked_index(index, input[0])]);
    }
  }
  node.set_output(0, output);
}

/// The output is [outer, indices, inner], and a task is a range of its slices.
void run_gather(const Call& call) {
  const TensorView x = call.input(0);
  const AxisSplit split(x.dims(), indexed_axis(call, x.rank()));
  const std::int64_t count = call.input(1).size();
  if (call.output(0).size() == 0) {
    IndexReader(call.input(1), split.extent).check_all();
    return;
  }
  const auto bytes = split.inner * static_cast<std::int64_t>(size_of(x.dtype()));
  const auto gather_slices = [&](std::int64_t begin, std::int64_t end) {
    IndexReader reader(call.input(1), split.extent);
    const std::byte* block = x.bytes() + (begin / count * split.extent * bytes);
    std::byte* target = call.output(0).bytes() + (begin * bytes);
    with_run_copier(bytes, [&, bytes, count, step = split.extent * bytes](const auto copy) {
      const std::byte* from = block;
      std::byte* to = target;
      std::span<const std::int64_t> indices;
      for (std::int64_t left = end - begin, position = begin % count; left > 0;) {
        // A short list is read only once.
        if (std::ssize(indices) != count || left < count) {
          indices = reader.read(position, std::min(left, count - position));
        }
        for (const std::int64_t index : indices) {
          copy(std::exchange(to, to + bytes), from + (index * bytes));
        }
        left -= std::ssize(indices);
        position += std::ssize(indices);
        from += position == count ? step : 0;
        position = position == count ? 0 : position;
      }
    });
  };
  call.threads().parallel_for(split.outer * count, grain_for(2 + split.inner), gather_slices);
}

void infer_gather_elements(const Inference& node) {
  const DType dtype = infer_indexed_dtype(node);
  const Shape indices = node.shape(1);
  node.set_output(0, dtype, indices);
  const Shape input = node.shape(0);
  check_element_indices(indices, input, indexed_axis(node, input.size()));
}

void run_gather_elements(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  const auto gather_range = [&](std::int64_t begin, std::int64_t end) {
    dispatch_size(x.dtype(), [&]<class T>() {
      for_each_indexed_element(
          call, begin, end,
          [from = x.data_as<T>(), to = output.data_as<T>()](
              std::int64_t position, std::int64_t offset) { to[position] = from[offset]; });
    });
  };
  call.threads().parallel_for(output.size(), grain_for(3), gather_range);
}

Value gather_gradient(const Backward& node) {
  const std::size_t axis = indexed_axis(node, node.input(0).rank());
  return scatter_add_along(node.grad(0), node.input(1), axis, extent_along(node.input(0), axis));
}

Value gather_elements_gradient(const Backward& node) {
  return scatter_add_elements(node.grad(0), node.input(1), node.property<std::int64_t>("axis"),
                              node.input(0));
}

}  // namespace

OPDOCK_REGISTER(gather, registry) {
  registry.op("gather", "The slices of x along an axis that the indices name, as numpy.take")
      .inputs({"x", "indices"})
      .property("axis", 0)
      .trait(Trait::infers_contents)
      .annotate("moves_elements", true)
      .infer(infer_gather)
      .kernel(run_gather)
      .gradient(gather_gradient);
  registry.op("gather_elements", "For each index, the element of x that it names along an axis")
      .inputs({"x", "indices"})
      .property("axis", 0)
      .annotate("moves_elements", true)
      .infer(infer_gather_elements)
      .kernel(run_gather_elements)
      .gradient(gather_elements_gradient);
}

}  // namespace opdock::ops
