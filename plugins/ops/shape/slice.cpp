// The slice primitive, with steps.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/integer_list.hpp>
#include <opdock/shapes/sizes.hpp>

#include "strided_copy.hpp"

namespace opdock::ops {
namespace {

/// The positions first, first + step, ... along one axis.
struct Progression {
  std::int64_t first;
  std::int64_t step;
  std::int64_t count;
};

Progression clamp_to_axis(std::int64_t start, std::int64_t end, std::int64_t step,
                          std::int64_t extent) {
  if (extent == 0) {
    return {0, 1, 0};
  }
  const std::int64_t highest = step > 0 ? extent : extent - 1;
  start = std::clamp<std::int64_t>(start < 0 ? start + extent : start, 0, highest);
  end = std::clamp<std::int64_t>(end < 0 ? end + extent : end, step > 0 ? 0 : -1, highest);
  step = std::clamp(step, -extent, extent);
  const std::int64_t distance = std::max<std::int64_t>(step > 0 ? end - start : start - end, 0);
  return {start, step, divide_rounding_up(distance, step > 0 ? step : -step)};
}

/// Inputs 1 to 4, with their defaults. Entry i of each list applies to axis `axes[i]`.
struct SliceBounds {
  template <class Context>
  SliceBounds(const Context& node, std::size_t rank)
      : starts(IntegerList::of_input(node, 1, "starts")),
        ends(IntegerList::of_input(node, 2, "ends")),
        steps(node.has_input(4) ? IntegerList::of_input(node, 4, "steps")
                                : IntegerList(Shape::filled(starts.size(), 1))),
        axes(node.has_input(3) ? IntegerList::of_input(node, 3, "axes").numbers()
                               : axis_range(0, starts.size())) {
    require(ends.size() == starts.size() && steps.size() == starts.size() &&
                axes.size() == starts.size(),
            "starts, ends, axes and steps must have one length");
    axis_mask(axes, rank);
    for (std::size_t entry = 0; entry < axes.size(); ++entry) {
      axes[entry] = static_cast<std::int64_t>(normalize_axis(axes[entry], rank));
      require(!steps.is_number(entry) || steps.number(entry) != 0, "a step cannot be 0");
    }
  }

  bool are_numbers(std::size_t entry) const {
    return starts.is_number(entry) && ends.is_number(entry) && steps.is_number(entry);
  }
  Progression along(std::size_t entry, std::int64_t extent) const {
    return clamp_to_axis(starts.number(entry), ends.number(entry), steps.number(entry), extent);
  }
  /// Whether the entry takes a whole axis, whatever size `extent` stands for.
  bool takes_all(std::size_t entry, std::int64_t extent) const {
    const bool to_the_end = ends.is_number(entry)
                                ? ends.number(entry) == std::numeric_limits<std::int64_t>::max()
                                : ends.dim(entry) == extent;
    return to_the_end && starts.is_number(entry) && starts.number(entry) == 0 &&
           steps.is_number(entry) && steps.number(entry) == 1;
  }

  IntegerList starts;
  IntegerList ends;
  IntegerList steps;
  Shape axes;
};

void infer_slice(const Inference& node) {
  const DType dtype = infer_moved_dtype(node);
  const Shape input = node.shape(0);
  node.set_output(0, dtype, Shape::filled(input.size(), unknown_dim));
  const SliceBounds bounds(node, input.size());
  Type output(dtype, input);
  const auto elements = input.size() == 1 ? node.input(0).partial_elements() : std::nullopt;
  for (std::size_t entry = 0; entry < bounds.axes.size(); ++entry) {
    std::int64_t& dim = output.shape[bounds.axes[entry]];
    if (!is_known(dim) || !bounds.are_numbers(entry)) {
      dim = bounds.takes_all(entry, dim) ? dim : unknown_dim;
      continue;
    }
    const Progression taken = bounds.along(entry, dim);
    dim = taken.count;
    for (std::int64_t index = 0; elements && index < taken.count; ++index) {
      output.elements.push_back((*elements)[taken.first + (index * taken.step)]);
    }
  }
  node.set_output(0, output);
}

void run_slice(const Call& call) {
  const TensorView x = call.input(0);
  const SliceBounds bounds(call, x.rank());
  Strided source{x, strides_of(x.dims())};
  for (std::size_t entry = 0; entry < bounds.axes.size(); ++entry) {
    const auto axis = static_cast<std::size_t>(bounds.axes[entry]);
    const Progression taken = bounds.along(entry, x.dims()[axis]);
    source.first += taken.first * source.strides[axis];
    source.strides[axis] *= taken.step;
  }
  copy_to_output(call, call.output(0).dims(), source);
}

/// Entry `entry` of a list of bounds, as a list. It stays a value, so that a bound that a loop
/// counts needs no compilation for each step.
Value one_bound(Value bounds, std::int64_t entry) {
  if (!bounds) {
    return {};
  }
  return bounds.graph().add("gather", {flattened(bounds), bounds.graph().integers({entry})});
}

/// A constant if it can be, so that a loop does not count them in every step.
Value all_positions(Value x, std::size_t axis) {
  if (!is_known(x.shape()[axis])) {
    return arange(extent_along(x, axis));
  }
  const Tensor positions(DType::int64, {x.shape()[axis]});
  std::iota(positions.data<std::int64_t>(), positions.data<std::int64_t>() + positions.size(),
            std::int64_t{0});
  return x.graph().constant(positions);
}

Value slice_gradient(const Backward& node) {
  const Value x = node.input(0);
  const std::int64_t count = element_count(node.input(1).known_shape());
  check_limit(Limit::rank, count, "the number of sliced axes");
  const Shape axes = node.input(3) ? constant_integers(node.input(3)) : axis_range(0, count);
  Value gradient = node.grad(0);
  for (const std::int64_t entry : axis_range(0, axes.size())) {
    const std::size_t axis = normalize_axis(axes[entry], x.rank());
    const Value start = one_bound(node.input(1), entry);
    const Value end = one_bound(node.input(2), entry);
    const Value step = one_bound(node.input(4), entry);
    const auto number = [](Value bound) { return bound.constant().scalar<std::int64_t>(); };
    if (start.is_constant() && end.is_constant() &&
        (!step || (step.is_constant() && number(step) == 1))) {
      const std::int64_t size = x.dim(axes[entry]);
      const Progression taken = clamp_to_axis(number(start), number(end), 1, size);
      if (taken.count != size) {
        gradient = pad_along(gradient, axes[entry], taken.first, size - taken.first - taken.count);
      }
    } else {
      const Value taken = node.add("slice", {all_positions(x, axis), start, end, Value(), step});
      gradient = scatter_add_along(gradient, taken, axis, extent_along(x, axis));
    }
  }
  return gradient;
}

}  // namespace

OPDOCK_REGISTER(slice, registry) {
  registry
      .op("slice",
          "x[start:end:step] along each listed axis; bounds count from the end if negative, and "
          "are clamped")
      .inputs({"x", "starts", "ends", "axes?", "steps?"})
      .trait(Trait::infers_contents)
      .annotate("moves_elements", true)
      .infer(infer_slice)
      .kernel(run_slice)
      .gradient(slice_gradient);
}

}  // namespace opdock::ops
