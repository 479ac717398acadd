// Ops that write updates into a copy of a tensor. Updates apply in order, so the last one wins.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <opdock/kernels/copy_runs.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/registration.hpp>
#include <string_view>
#include <utility>

#include "index_reader.hpp"
#include "index_tuples.hpp"
#include "scatter_gradient.hpp"

namespace opdock::ops {
namespace {

void infer_scattered(const Inference& node) {
  const DType dtype = infer_indexed_dtype(node);
  require(node.dtype(2) == dtype, "the updates must be ", dtype, ", but are ", node.dtype(2));
  const auto reduction = node.property<std::string_view>("reduction");
  require(reduction == "none" || is_convertible(dtype), ErrorCode::unsupported, "dtype ", dtype,
          " is not supported by '", reduction, "'");
  node.set_output(0, node.input(0).without_contents());
}

void check_updates(const Shape& updates, const Shape& expected) {
  require(std::ranges::equal(updates, expected, may_equal), "the updates must have shape ",
          expected, ", but have ", updates);
}

template <class T, class Combine>
void combine_slices(const Call& call, const Slices& slices, Combine combine) {
  const T* update = call.input(2).data_as<T>();
  T* output = call.output(0).data_as<T>();
  StopCheck stop;
  for (const std::int64_t offset : slices.offsets) {
    stop.after(slices.width);
    for (std::int64_t position = offset; position < offset + slices.width; ++position) {
      output[position] = static_cast<T>(combine(output[position], *update++));
    }
  }
}

template <class T>
void reduce_slices(const Call& call, const Slices& slices, std::string_view reduction) {
  if (reduction == "add") {
    combine_slices<T>(call, slices, std::plus<>{});
  } else if (reduction == "mul") {
    combine_slices<T>(call, slices, std::multiplies<>{});
  } else {
    combine_slices<T>(call, slices, reduction == "max" ? larger<T> : smaller<T>);
  }
}

void replace_slices(const Call& call, const Slices& slices) {
  const auto element_size = static_cast<std::int64_t>(size_of(call.input(0).dtype()));
  const std::int64_t slice_size = slices.width * element_size;
  with_run_copier(slice_size, [&call, slices, element_size, slice_size](const auto copy) {
    const std::byte* update = call.input(2).bytes();
    std::byte* output = call.output(0).bytes();
    StopCheck stop;
    for (const std::int64_t offset : slices.offsets) {
      stop.after(slices.width);
      copy(output + (offset * element_size), std::exchange(update, update + slice_size));
    }
  });
}

/// Makes the output hold the input. In place, it has the host save what will be overwritten.
void start_from_input(const Call& call, const Slices& slices) {
  const TensorView output = call.output(0);
  if (!call.is_in_place(0, 0)) {
    output.copy_from(call.input(0));
    return;
  }
  // Saving a range costs about as much as copying this many bytes.
  constexpr std::size_t range_cost = 256;
  const std::size_t element_size = size_of(output.dtype());
  const std::size_t slice_size = slices.width * element_size;
  std::size_t ranges = 0;
  const auto for_each_range = [&](const auto& visit) {
    for (auto first = slices.offsets.begin(); first != slices.offsets.end();) {
      const auto last = std::adjacent_find(first, slices.offsets.end(), [&](auto left, auto right) {
        return right != left + slices.width;
      });
      const auto end = last == slices.offsets.end() ? last : last + 1;
      visit(output.bytes() + (*first * element_size), (end - first) * slice_size);
      first = end;
    }
  };
  for_each_range([&](std::byte* /*address*/, std::size_t /*bytes*/) { ++ranges; });
  if ((ranges * range_cost) + (slices.offsets.size() * slice_size) > output.byte_size()) {
    call.will_overwrite(output.bytes(), output.byte_size());
  } else {
    for_each_range(
        [&](std::byte* address, std::size_t bytes) { call.will_overwrite(address, bytes); });
  }
}

void scatter_slices(const Call& call, const Slices& slices) {
  const auto reduction = call.property<std::string_view>("reduction");
  if (reduction == "none") {
    start_from_input(call, slices);
    replace_slices(call, slices);
    return;
  }
  if (is_half(call.input(0).dtype())) {
    call.will_overwrite(call.output(0).bytes(), call.output(0).byte_size());
  }
  widen_halves([&](const Call& wide) {
    start_from_input(wide, slices);
    if (wide.input(0).dtype() == DType::boolean) {
      const bool is_or = reduction == "add" || reduction == "max";
      reduce_slices<std::uint8_t>(wide, slices, is_or ? "max" : "min");
    } else {
      dispatch<Numbers>(wide.input(0).dtype(),
                        [&]<class T>() { reduce_slices<T>(wide, slices, reduction); });
    }
  })(call);
}

void infer_scatter_nd(const Inference& node) {
  infer_scattered(node);
  check_updates(node.shape(2), shape_of_slices(node.shape(0), node.shape(1), 0));
}

void infer_scatter_elements(const Inference& node) {
  infer_scattered(node);
  const Shape data = node.shape(0);
  check_element_indices(node.shape(1), data, indexed_axis(node, data.size()));
  check_updates(node.shape(2), node.shape(1));
}

Slices locate_elements(const Call& call) {
  const Slices elements{planned_offsets(call)};
  const auto locate = [&](std::int64_t begin, std::int64_t end) {
    for_each_indexed_element(
        call, begin, end,
        [offsets = elements.offsets](auto position, auto offset) { offsets[position] = offset; });
  };
  call.threads().parallel_for(std::ssize(elements.offsets), grain_for(1), locate);
  return elements;
}

Plan plan_scatter_elements(const Inference& node) {
  return plan_with_offsets(element_count(node.known_shape(1)),
                           [](const Call& call) { scatter_slices(call, locate_elements(call)); });
}

Plan plan_scatter_nd(const Inference& node) {
  return plan_slices(node, 0,
                     [](const Call& call) { scatter_slices(call, locate_slices(call, 0)); });
}

OpBuilder& declare_scatter(Registry& registry, const char* name, const char* summary) {
  return registry.op(name, summary)
      .inputs({"x", "indices", "updates"})
      .updates(0, 0)
      .annotate("moves_elements", "reduction")
      .property("reduction", "none")
      .one_of({"none", "add", "mul", "max", "min"});
}

}  // namespace

OPDOCK_REGISTER(scatter, registry) {
  declare_scatter(registry, "scatter_nd", "x with updates to the slices that gather_nd would read")
      .infer(infer_scatter_nd)
      .plan(plan_scatter_nd)
      .gradient(scatter_nd_gradient);
  declare_scatter(registry, "scatter_elements",
                  "x with updates to the elements that gather_elements would read")
      .property("axis", 0)
      .infer(infer_scatter_elements)
      .plan(plan_scatter_elements)
      .gradient(scatter_elements_gradient);
}

}  // namespace opdock::ops
