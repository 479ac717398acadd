// TensorFlow's Reverse and MirrorPad.
#include <cstdint>
#include <limits>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/registration.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "operands.hpp"

namespace opdock::dialects {
namespace {

constexpr std::int64_t through_the_first = std::numeric_limits<std::int64_t>::min();

Value backwards(Value x, const Shape& axes, std::int64_t start, std::int64_t end) {
  const Graph graph = x.graph();
  const auto each = [&](std::int64_t number) {
    return graph.integers(Shape::filled(axes.size(), number));
  };
  return graph.add("slice", {x, each(start), each(end), graph.integers(axes), each(-1)});
}

Value decompose_reverse(const Decomposition& node) {
  Value x = node.input(0);
  Shape axes = constant_integers(node.input(1));
  if (node.input(1).dtype() == DType::boolean) {
    const Shape flags = std::exchange(axes, {});
    x = of_rank(x, flags.size(), "the input");
    for (const std::int64_t axis : axis_range(0, flags.size())) {
      if (flags[axis] != 0) {
        axes.push_back(axis);
      }
    }
  }
  return backwards(x, axes, -1, through_the_first);
}

/// The closing reshape refuses a border that is wider than x.
Value mirrored(Value x, std::int64_t axis, std::int64_t before, std::int64_t after) {
  require(before >= 0 && after >= 0, "a pad cannot be negative");
  const auto border = [&](std::int64_t width, std::int64_t start, std::int64_t end) {
    std::vector<AxisSize> sizes;
    for (const std::int64_t other : axis_range(0, x.rank())) {
      sizes.push_back(other == axis ? AxisSize(width) : AxisSize(x, other));
    }
    return reshape_to(backwards(x, {axis}, start, width == 0 ? start : end), sizes);
  };
  return concat({border(before, before - 1, through_the_first), x, border(after, -1, -1 - after)},
                axis);
}

/// `pad` would mirror again and again. An axis with no border is left out, since its size may be
/// the only one that is not known.
Value if_reflection_fits(Value result, Value x, Value paddings) {
  const Value widths = reduce_along("max", cast_to(paddings, DType::int64), {1});
  Shape axes;
  std::vector<AxisSize> sizes;
  for (const std::int64_t axis : axis_range(0, static_cast<std::size_t>(paddings.dim(0)))) {
    if (!widths.is_constant() || constant_integers(widths)[axis] != 0) {
      axes.push_back(axis);
      sizes.emplace_back(x, axis);
    }
  }
  const Graph graph = x.graph();
  const Value borders = gather(widths, graph.integers(axes));
  const Value limits = graph.add("maximum", {AxisSize::list(graph, sizes), borders.like(1)});
  return with_assertion(result, graph.add("less", {borders, limits}),
                        "a reflected border must be narrower than its axis");
}

Value decompose_mirror_pad(const Decomposition& node) {
  const Value paddings = node.input(1);
  require(paddings.rank() == 2 && paddings.dim(1) == 2,
          "the paddings must be a pair for each axis, but are ", paddings.type());
  Value x = of_rank(node.input(0), static_cast<std::size_t>(paddings.dim(0)), "the input");
  if (node.property<std::string_view>("mode") == "REFLECT") {
    const Value sides = flattened(permute(checked_non_negative(paddings, "a pad"), {1, 0}));
    return if_reflection_fits(node.add("pad", {x, sides}, {{"mode", "reflect"}}), x, paddings);
  }
  const Shape pads = constant_integers(paddings);
  for (const std::int64_t axis : axis_range(0, pads.size() / 2)) {
    if (pads[2 * axis] != 0 || pads[(2 * axis) + 1] != 0) {
      x = mirrored(x, axis, pads[2 * axis], pads[(2 * axis) + 1]);
    }
  }
  return x.apply("identity");
}

}  // namespace

OPDOCK_REGISTER(reverse_and_mirror_pad, registry) {
  registry.op("tensorflow.Reverse", "x backwards along axes that are listed, or flagged with bools")
      .inputs({"x", "axes"})
      .decompose(decompose_reverse);
  registry.op("tensorflow.MirrorPad", "Adds mirrored borders; SYMMETRIC repeats the outermost cell")
      .inputs({"x", "paddings"})
      .required_property("mode", PropertyKind::string)
      .one_of({"REFLECT", "SYMMETRIC"})
      .decompose(decompose_mirror_pad);
}

}  // namespace opdock::dialects
